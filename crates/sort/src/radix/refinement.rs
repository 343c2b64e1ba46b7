//! Sorting an order by one more column.

use rayon::prelude::*;
use warpline_device::{Backend, Cpu, Gpu, In, Kernel, Out, kernel_params};
use warpline_kernels::sort::radix as source;

use super::job::{Job, Ranks};
use super::order::Positions;
use crate::{
    Bitmap, Bits, Buffer, Resources, Result, Scratch, View, ViewMut, by_width, optional, tiling::thread_for_each,
};

/// A stable sort of an order by the keys of the rows that it names.
#[derive(Clone, Copy)]
pub(super) struct Refinement<'a> {
    pub ranks: Ranks,
    /// `None` stands for a byte of 1 in each row. A null row's key is 0.
    pub keys: Option<View<'a, u8>>,
    pub validity: Option<Bitmap<'a>>,
    /// The order is not yet written, and starts as that of the rows.
    pub is_first: bool,
}

kernel_params! {
    pub(super) struct GatherKeysParams<'a> {
        keys: In<'a, u8>,
        validity: In<'a, u8>,
        order: Out<'a, u8>,
        out: Out<'a, u8>,
        len: u64,
        first_bit: u32,
        key_width: u32,
        position_width: u32,
        starts_order: u32,
    }
}

pub(super) static GATHER_KEYS: Kernel<GatherKeysParams<'static>> = Kernel::new(&source::GATHER_KEYS, "gather_keys");

impl Refinement<'_> {
    pub fn run(self, res: &Resources, mut order: Positions) -> Result<()> {
        let mut keys = Buffer::scratch(res, order.len() * self.ranks.width)?;
        let (positions, out) = (order.reborrow(), keys.view_mut());
        match res.backend() {
            Backend::Cpu(cpu) => by_width!(self.ranks.width, K => match positions.width {
                4 => self.gather_on_cpu::<K, u32>(cpu, positions.bytes.cast(), out.cast()),
                _ => self.gather_on_cpu::<K, u64>(cpu, positions.bytes.cast(), out.cast()),
            }),
            Backend::Cuda(gpu) => self.gather_on_gpu(gpu, positions, out),
        }?;
        Job { ranks: self.ranks, keys: None, keys_out: Some(keys.view_mut()), values: Some(order.into()) }.run(res)
    }

    fn gather_on_cpu<K: Bits, P: Bits>(self, cpu: &Cpu, order: ViewMut<'_, P>, out: ViewMut<'_, K>) -> Result<()> {
        const CHUNK: usize = 1 << 14;
        let keys = self.keys.map(|keys| keys.cast::<K>().host(cpu)).transpose()?;
        let (validity, order, out) = (Bitmap::host(self.validity, cpu)?, order.host_mut(cpu)?, out.host_mut(cpu)?);
        let is_first = self.is_first;
        let fetch = |(chunk, (order, out)): (usize, (&mut [P], &mut [K]))| {
            for (i, (position, out)) in (chunk * CHUNK..).zip(order.iter_mut().zip(out)) {
                if is_first {
                    *position = P::truncate(i as u64);
                }
                let row = (*position).into() as usize;
                *out = if validity.get(row) { keys.map_or(K::truncate(1), |keys| keys[row]) } else { K::default() };
            }
        };
        cpu.install(|| order.par_chunks_mut(CHUNK).zip(out.par_chunks_mut(CHUNK)).enumerate().for_each(fetch));
        Ok(())
    }

    fn gather_on_gpu(self, gpu: &Gpu, order: Positions, out: ViewMut<'_, u8>) -> Result<()> {
        let (len, (validity, first_bit)) = (order.len(), Bitmap::read(self.validity, gpu)?);
        let params = GatherKeysParams {
            keys: optional::read(self.keys, gpu)?,
            validity,
            order: order.bytes.write(gpu)?,
            out: out.write(gpu)?,
            len: len as u64,
            first_bit,
            key_width: self.ranks.width as u32,
            position_width: order.width as u32,
            starts_order: self.is_first.into(),
        };
        // SAFETY: Every array has `len` rows. Unless the kernel starts the order, a sort has made it a permutation.
        unsafe { gpu.launch(&GATHER_KEYS, 0, thread_for_each(len), params) }
    }
}
