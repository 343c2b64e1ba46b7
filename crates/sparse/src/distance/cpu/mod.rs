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

use super::index::RANK_SHIFT;

/// The rows of a chunk. Their cells fit the first cache.
pub(super) const CHUNK: usize = 1 << RANK_SHIFT;
