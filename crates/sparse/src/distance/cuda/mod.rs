//! The launches.

pub(super) mod pairwise;
pub(super) mod prepare;
pub(super) mod within;

use warpline_device::{Defines, Grid};

/// The rows of a chunk: `kChunk` in `index.cuh`.
pub(super) const CHUNK: usize = 512;

/// A variant for each `Real::WIDE`.
const BY_TYPE: &[Defines] = &[&[("T", "f32")], &[("T", "f64")]];

pub(super) fn warp_for_each(items: usize) -> Grid {
    Grid::covering(items, 4, 128)
}
