//! Taking each query out of its own nearest rows.

use warpline_device::{Gpu, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::distance as source;

use super::warp_for_each;
use crate::distance::nearest::Hits;
use crate::{Real, Result};

kernel_params! {
    pub(crate) struct DropSelfParams<'a> {
        ids: In<'a, u32>,
        distances: In<'a, u8>,
        ids_out: Out<'a, u32>,
        distances_out: Out<'a, u8>,
        first_query: u64,
        batch: u64,
        k: u64,
        wide: u32,
    }
}

pub(crate) static DROP_SELF: Kernel<DropSelfParams<'static>> = Kernel::new(&source::DROP_SELF, "drop_self");

pub(in crate::distance) fn drop_self<T: Real>(
    gpu: &Gpu,
    first_query: usize,
    found: Hits<'_, T>,
    out: Hits<'_, T>,
) -> Result<()> {
    let batch = out.ids.len() / out.k;
    let params = DropSelfParams {
        ids: found.ids.read(gpu)?,
        distances: found.distances.cast().read(gpu)?,
        ids_out: out.ids.write(gpu)?,
        distances_out: out.distances.cast().write(gpu)?,
        first_query: first_query as u64,
        batch: batch as u64,
        k: out.k as u64,
        wide: T::WIDE as u32,
    };
    // SAFETY: For each of `batch` queries, the inputs hold k + 1 hits and the outputs k, which only its warp writes.
    unsafe { gpu.launch(&DROP_SELF, 0, warp_for_each(batch), params) }
}
