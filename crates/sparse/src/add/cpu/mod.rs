//! The same tiles as on a GPU, shared among threads.

mod merge;
mod sum;

pub(super) use merge::merge;
pub(super) use sum::{columns, values};

use std::ops::Range;

/// Fewer tiles are not worth a thread.
const TASK_TILES: usize = 32;

/// Runs `work` on each of `tiles`, with its part of `out`, where tile `t` starts at `start(t)`. Allocates nothing.
fn share_tiles<T: Send>(
    tiles: Range<usize>,
    out: &mut [T],
    start: &(dyn Fn(usize) -> usize + Sync),
    work: &(dyn Fn(usize, &mut [T]) + Sync),
) {
    let first = start(tiles.start);
    if tiles.len() <= TASK_TILES {
        return tiles.for_each(|tile| work(tile, &mut out[start(tile) - first..start(tile + 1) - first]));
    }
    let middle = tiles.start + tiles.len() / 2;
    let (low, high) = out.split_at_mut(start(middle) - first);
    rayon::join(
        || share_tiles(tiles.start..middle, low, start, work),
        || share_tiles(middle..tiles.end, high, start, work),
    );
}
