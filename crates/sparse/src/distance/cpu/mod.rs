//! Distances on a CPU, by the same steps as on a GPU.

mod compensated_sum;
mod direct;
mod epilogue;
mod index;
mod pairwise;
mod rows;
mod statistics;
pub(super) mod within;

pub(super) use index::build_index;
pub(super) use pairwise::pairwise;
pub(super) use statistics::row_statistics;

use super::index::RANK_SHIFT;

/// The rows of a chunk. Their cells fit the first cache.
pub(super) const CHUNK: usize = 1 << RANK_SHIFT;
