//! Taking each query out of its own nearest rows.

use warpline_device::{Backend, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::distance as source;

use super::{check_cells, cuda::warp_for_each};
use crate::{Index, Real, Resources, Result, View, ViewMut};

kernel_params! {
    pub(crate) struct DropSelfParams<'a> {
        ids: In<'a, u8>,
        distances: In<'a, u8>,
        ids_out: Out<'a, u32>,
        distances_out: Out<'a, u8>,
        first_query: u64,
        batch: u64,
        k: u64,
        wide_ids: u32,
        wide_distances: u32,
    }
}

pub(super) static DROP_SELF: Kernel<DropSelfParams<'static>> = Kernel::new(&source::DROP_SELF, "drop_self");

/// From each query's k + 1 nearest rows, keeps the k that are not the query, or else the first k.
///
/// The queries are the rows from `first_query` on. An id keeps its low 32 bits, so the largest stays the largest.
#[doc(hidden)]
pub fn drop_self<T: Real, I: Index>(
    res: &Resources,
    first_query: usize,
    k: usize,
    ids: View<'_, I>,
    distances: View<'_, T>,
    ids_out: ViewMut<'_, u32>,
    distances_out: ViewMut<'_, T>,
) -> Result<()> {
    let found = k.saturating_add(1);
    let batch = ids.len() / found;
    check_cells("ids", ids.len(), batch, found)?;
    check_cells("distances", distances.len(), batch, found)?;
    check_cells("ids_out", ids_out.len(), batch, k)?;
    check_cells("distances_out", distances_out.len(), batch, k)?;
    if ids_out.is_empty() {
        return Ok(());
    }
    match res.backend() {
        Backend::Cpu(cpu) => {
            let lines = ids.host(cpu)?.chunks(found).zip(distances.host(cpu)?.chunks(found));
            let lines_out = ids_out.host_mut(cpu)?.chunks_mut(k).zip(distances_out.host_mut(cpu)?.chunks_mut(k));
            for (query, ((ids, distances), (ids_out, distances_out))) in (first_query..).zip(lines.zip(lines_out)) {
                let own_rank = ids.iter().position(|id| id.to_usize() == query).unwrap_or(k);
                for rank in 0..k {
                    let source = rank + usize::from(rank >= own_rank);
                    (ids_out[rank], distances_out[rank]) = (ids[source].to_usize() as u32, distances[source]);
                }
            }
            Ok(())
        }
        Backend::Cuda(gpu) => {
            let params = DropSelfParams {
                ids: ids.cast().read(gpu)?,
                distances: distances.cast().read(gpu)?,
                ids_out: ids_out.write(gpu)?,
                distances_out: distances_out.cast().write(gpu)?,
                first_query: first_query as u64,
                batch: batch as u64,
                k: k as u64,
                wide_ids: I::WIDE as u32,
                wide_distances: T::WIDE as u32,
            };
            // SAFETY: For each of `batch` queries, the inputs hold k + 1 hits and the outputs k, which only its warp writes.
            unsafe { gpu.launch(&DROP_SELF, 0, warp_for_each(batch), params) }
        }
    }
}
