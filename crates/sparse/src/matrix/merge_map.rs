//! The numeric phase of sorting and merging.

use rayon::prelude::*;
use warpline_device::{Backend, Cpu, Gpu, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::matrix as source;

use super::{BY_REAL, CHUNK};
use crate::{Buffer, Index, Real, Resources, Result, Scratch, View, ViewMut, thread_for_each};

/// Which stored values make each entry of a canonical matrix: entry `i` is the sum of `values[order[k]]` for `k` in
/// `starts[i]..starts[i + 1]`, in that order. It must be given only the values of the pattern that it was made from.
#[derive(Debug)]
pub(crate) struct MergeMap<I: Index> {
    /// `None` if the values are in order, and then `starts` is too.
    order: Option<Buffer<I>>,
    /// `None` if no value is a duplicate.
    starts: Option<Buffer<I>>,
}

kernel_params! {
    pub(crate) struct SumDuplicatesParams<'a> {
        values: In<'a, u8>,
        order: In<'a, u8>,
        starts: In<'a, u8>,
        out: Out<'a, u8>,
        entries: u64,
        wide: u32,
    }
}

pub(super) static SUM_DUPLICATES: Kernel<SumDuplicatesParams<'static>> =
    Kernel::new(&source::SUM_DUPLICATES, "sum_duplicates").with_variants(BY_REAL);

impl<I: Index> MergeMap<I> {
    pub const IDENTITY: Self = Self { order: None, starts: None };

    pub fn new(order: Buffer<I>, starts: Option<Buffer<I>>) -> Self {
        Self { order: Some(order), starts }
    }

    pub fn is_identity(&self) -> bool {
        self.order.is_none()
    }

    pub fn sum<T: Real>(&self, res: &Resources, values: View<'_, T>) -> Result<Buffer<T>> {
        let mut out = Buffer::scratch(res, self.starts.as_ref().map_or(values.len(), |starts| starts.len() - 1))?;
        self.sum_into(res, values, out.view_mut())?;
        Ok(out)
    }

    /// `out` must have a place for each merged entry. Neither allocates nor waits.
    pub fn sum_into<T: Real>(&self, res: &Resources, values: View<'_, T>, mut out: ViewMut<'_, T>) -> Result<()> {
        match res.backend() {
            _ if self.is_identity() => out.copy_from(res, values),
            Backend::Cpu(cpu) => {
                let (merge_map, chunks) = (self.host(cpu, values)?, out.host_mut(cpu)?.par_chunks_mut(CHUNK));
                cpu.install(|| chunks.enumerate().for_each(|(chunk, out)| merge_map.sum_into(chunk * CHUNK, out)));
                Ok(())
            }
            Backend::Cuda(gpu) => {
                let ([order, starts], entries) = (self.read(gpu)?, out.len());
                let (values, out) = (values.cast().read(gpu)?, out.cast().write(gpu)?);
                let params =
                    SumDuplicatesParams { values, order, starts, out, entries: entries as u64, wide: I::WIDE as u32 };
                // SAFETY: `order` is a permutation of the values, and `starts` cuts it into a run for each place of `out`.
                unsafe { gpu.launch(&SUM_DUPLICATES, T::WIDE, thread_for_each(entries), params) }
            }
        }
    }

    /// `order` and `starts`, for `merge_map.cuh`.
    pub fn read(&self, gpu: &Gpu) -> Result<[In<'_, u8>; 2]> {
        let [order, starts] = [&self.order, &self.starts]
            .map(|array| array.as_ref().map_or(Ok(In::null()), |array| array.view().cast().read(gpu)));
        Ok([order?, starts?])
    }

    pub fn host<'a, T: Real>(&'a self, cpu: &Cpu, values: View<'a, T>) -> Result<HostMergeMap<'a, T, I>> {
        let [order, starts] = [&self.order, &self.starts].map(|array| array.as_ref().map(|array| array.host(cpu)));
        Ok(HostMergeMap { values: values.host(cpu)?, order: order.transpose()?, starts: starts.transpose()? })
    }
}

/// [`MergeMap`] and their values, on the CPU.
pub(crate) struct HostMergeMap<'a, T, I> {
    values: &'a [T],
    order: Option<&'a [I]>,
    starts: Option<&'a [I]>,
}

impl<T: Real, I: Index> HostMergeMap<'_, T, I> {
    /// The values, if they need no sorting or merging.
    pub fn in_order(&self) -> Option<&[T]> {
        self.order.is_none().then_some(self.values)
    }

    /// The merged entries from `first` on.
    pub fn sum_into(&self, first: usize, out: &mut [T]) {
        let value = |position: &I| self.values[position.to_usize()];
        match (self.order, self.starts) {
            (None, _) => out.copy_from_slice(&self.values[first..][..out.len()]),
            (Some(order), None) => out.iter_mut().zip(&order[first..]).for_each(|(out, at)| *out = value(at)),
            (Some(order), Some(starts)) => {
                for (out, ends) in out.iter_mut().zip(starts[first..].windows(2)) {
                    let run = &order[ends[0].to_usize()..ends[1].to_usize()];
                    *out = run[1..].iter().fold(value(&run[0]), |sum, at| sum + value(at));
                }
            }
        }
    }
}
