//! Distances on a CPU, by the same steps as on a GPU.

mod direct;
mod finish;
mod index;
mod measure;
mod rows;
mod sum;
mod summarize;
pub(super) mod within;

pub(super) use index::build_index;
pub(super) use measure::measure;
pub(super) use summarize::summarize;
use warpline_device::Cpu;

use super::index::RANK_SHIFT;
use super::nearest::Hits;
use crate::{Real, Result};

/// The rows of a chunk. Their cells fit the first cache.
pub(super) const CHUNK: usize = 1 << RANK_SHIFT;

/// From each query's k + 1 nearest rows, keeps the k that are not the query, or else the first k.
pub(super) fn drop_self<T: Real>(cpu: &Cpu, first_query: usize, found: Hits<'_, T>, out: Hits<'_, T>) -> Result<()> {
    let found = found.ids.host(cpu)?.chunks(found.k).zip(found.distances.host(cpu)?.chunks(found.k));
    let out = out.ids.host_mut(cpu)?.chunks_mut(out.k).zip(out.distances.host_mut(cpu)?.chunks_mut(out.k));
    for (query, ((ids, distances), (ids_out, distances_out))) in (first_query..).zip(found.zip(out)) {
        let others = ids.iter().zip(distances).filter(|&(&id, _)| id as usize != query);
        for ((id_out, distance_out), (&id, &distance)) in ids_out.iter_mut().zip(distances_out).zip(others) {
            (*id_out, *distance_out) = (id, distance);
        }
    }
    Ok(())
}
