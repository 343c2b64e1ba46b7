//! The size of a tile, and its layout in shared memory.

use warpline_device::{Gpu, Grid};

use crate::compact::array::BITS;

/// As in `sort/compact/tile.cuh`.
const THREADS: usize = 256;

/// Five blocks fit on a multiprocessor of an H100.
const SHARED_BYTES: usize = 44_544;

/// A thread has a word of flags. Its number of items is odd, for the sake of the banks.
const MAX_ITEMS: usize = 31;

/// A tile has at least this much data, so that its word of state is under 1% of that.
const MIN_TILE_BYTES: usize = 2048;

/// Small inputs get smaller tiles, until there are this many for each multiprocessor.
const MIN_TILES_EACH: usize = 4;

/// An array is as misaligned in shared memory as in global memory, and a bitmap may start within a byte.
const ARRAY_SLACK: usize = 16;

pub(super) struct Tiles {
    pub rows_each: usize,
    pub count: usize,
    /// Where each array starts. A list of 16-bit rows comes first, if there is one.
    pub offsets: Vec<u32>,
    shared_bytes: usize,
}

impl Tiles {
    /// The arrays' widths must add up to at most 1 KiB.
    pub fn new(gpu: &Gpu, rows: usize, widths: &[usize], has_list: bool) -> Self {
        let list_width = if has_list { size_of::<u16>() } else { 0 };
        let row_bits = widths.iter().map(|&width| if width == BITS { 1 } else { 8 * width }).sum::<usize>().max(1);
        let fitting = 8 * SHARED_BYTES / (row_bits + 8 * list_width);
        let spread = (rows / (MIN_TILES_EACH * gpu.multiprocessors())).max(8 * MIN_TILE_BYTES / row_bits);
        let rows_each = match (fitting / THREADS).min(spread.div_ceil(THREADS) | 1).min(MAX_ITEMS) {
            0 => (fitting / 32).max(1) * 32,
            items => ((items - 1) | 1) * THREADS,
        };

        let mut shared_bytes = rows_each * list_width;
        let offsets = Vec::from_iter(widths.iter().map(|&width| {
            let bytes = if width == BITS { rows_each / 8 } else { rows_each * width };
            let offset = shared_bytes;
            shared_bytes += bytes.next_multiple_of(16) + ARRAY_SLACK;
            offset as u32
        }));
        Self { rows_each, count: rows.div_ceil(rows_each), offsets, shared_bytes }
    }

    pub fn grid(&self) -> Grid {
        Grid::new(self.count, THREADS as u32).shared(self.shared_bytes)
    }
}
