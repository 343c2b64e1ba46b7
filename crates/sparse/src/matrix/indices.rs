//! Arithmetic on arrays of indices.

use rayon::prelude::*;
use warpline_device::{Backend, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::matrix as source;
use warpline_sort::{SortParams, gather_unchecked_into, lower_bounds};

use super::CHUNK;
use crate::{Buffer, Index, Plain, Resources, Result, Scratch, View, thread_for_each};

/// Numbered as in `map_indices.cu`.
#[derive(Clone, Copy)]
pub(crate) enum IndexOp {
    Minus = 0,
    Quotient = 1,
    Remainder = 2,
}

kernel_params! {
    pub(crate) struct MapIndicesParams<'a> {
        input: In<'a, u8>,
        out: Out<'a, u8>,
        n: u64,
        by: u64,
        op: u32,
        input_wide: u32,
        out_wide: u32,
    }
}

pub(super) static MAP_INDICES: Kernel<MapIndicesParams<'static>> = Kernel::new(&source::MAP_INDICES, "map_indices");

/// 0, 1, 2 and so on.
pub(super) fn sequence<I: Index>(res: &Resources, len: usize) -> Result<Buffer<I>> {
    generate::<I, I>(res, None, len, IndexOp::Minus, 0)
}

/// Each index minus `by`, or divided by it. Every result must fit `J`.
pub(crate) fn map<I: Index, J: Index>(
    res: &Resources,
    input: View<'_, I>,
    op: IndexOp,
    by: usize,
) -> Result<Buffer<J>> {
    generate(res, Some(input), input.len(), op, by)
}

fn generate<I: Index, J: Index>(
    res: &Resources,
    input: Option<View<'_, I>>,
    len: usize,
    op: IndexOp,
    by: usize,
) -> Result<Buffer<J>> {
    let mut out = Buffer::scratch(res, len)?;
    match res.backend() {
        Backend::Cpu(cpu) => {
            let (input, each) = (input.map(|input| input.host(cpu)).transpose()?, out.host_mut(cpu)?.par_iter_mut());
            cpu.install(|| {
                each.enumerate().with_min_len(CHUNK).for_each(|(i, out)| {
                    let index = input.map_or(i, |input| input[i].to_usize());
                    *out = J::from_usize(match op {
                        IndexOp::Minus => index - by,
                        IndexOp::Quotient => index / by,
                        IndexOp::Remainder => index % by,
                    });
                });
            });
        }
        Backend::Cuda(gpu) => {
            let params = MapIndicesParams {
                input: input.map_or(Ok(In::null()), |input| input.cast().read(gpu))?,
                out: out.view_mut().cast().write(gpu)?,
                n: len as u64,
                by: by as u64,
                op: op as u32,
                input_wide: I::WIDE as u32,
                out_wide: J::WIDE as u32,
            };
            // SAFETY: Both arrays hold `n` indices of the stated widths, and each thread has its own.
            unsafe { gpu.launch(&MAP_INDICES, 0, thread_for_each(len), params) }?;
        }
    }
    Ok(out)
}

/// # Safety
/// Every position must be one of `values`.
pub(crate) unsafe fn gather<T: Plain, P: Index>(
    res: &Resources,
    values: View<'_, T>,
    positions: View<'_, P>,
) -> Result<Buffer<T>> {
    let mut out = Buffer::scratch(res, positions.len())?;
    // SAFETY: The caller vouches for the positions.
    unsafe { gather_unchecked_into(res, values, positions, out.view_mut()) }?;
    Ok(out)
}

/// The offsets of `rows` rows, from the rising rows of their entries.
pub(super) fn offsets_of<I: Index>(res: &Resources, entry_rows: View<'_, I>, rows: usize) -> Result<Buffer<I>> {
    lower_bounds(res, entry_rows, sequence::<I>(res, rows.saturating_add(1))?.view(), &SortParams::new())
}
