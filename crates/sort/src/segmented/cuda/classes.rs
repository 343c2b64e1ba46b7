//! Which kernel takes which segments, and how long the lists of work can grow. Pure arithmetic.

use std::{array, ops::RangeInclusive};

use warpline_device::Grid;

use crate::{Offsets, SIZE_CLASSES, size_class};

/// The size class of `kLongest` in `sort_small.cu`.
pub(super) const SMALL_CLASS: usize = 4;
/// The size class that one warp sorts, and `kJoinedClass` in `work.cuh`.
pub(super) const WARP_CLASS: usize = 10;
/// That of a block of 512 threads.
const BLOCK_CLASS: usize = 14;
/// As many warps of `sort_medium` as a multiprocessor has registers for.
const RESIDENT_WARPS: usize = 20;
/// `kTile` in `work.cuh`.
pub(super) const TILE: usize = 1 << 12;
const SHORTEST_CHUNK: usize = 4 * TILE;
/// One thread adds up a digit's counts over all the chunks of a partition.
const MOST_CHUNKS_IN_A_PARTITION: usize = 4096;

#[derive(Clone, Copy)]
pub(super) struct Widths {
    pub key: usize,
    /// No part of a value is wider.
    pub part: usize,
    shared_limit: usize,
}

impl Widths {
    pub fn new(key: usize, value: usize, shared_limit: usize) -> Self {
        Self { key, part: if value == 0 { 0 } else { 1 << value.trailing_zeros().min(3) }, shared_limit }
    }

    pub fn greatest(self) -> usize {
        self.key.max(self.part)
    }

    /// Whether the buffer of `sort_medium` shares the keys' memory. That is 3% slower, unless it lets more warps run.
    pub fn overlays_keys(self, class: usize) -> bool {
        RESIDENT_WARPS * self.warp_bytes(class, false) > self.shared_limit
    }

    fn shared_bytes(self, class: usize, warps: usize) -> usize {
        warps * self.warp_bytes(class, self.overlays_keys(class))
    }

    /// The layout at the top of `sort_medium`.
    fn warp_bytes(self, class: usize, overlays_keys: bool) -> usize {
        let (keys, buffer) = (33 * self.key, 32 * if class > WARP_CLASS { self.part.max(4) } else { self.part });
        32 * (8 + 34 * 2 + if overlays_keys { keys.max(buffer) } else { keys + buffer })
    }
}

pub(super) struct Classes {
    pub widths: Widths,
    longest: usize,
    /// The greatest class that a block sorts. A longer segment is a partition, which is split first.
    pub last: usize,
    /// Whether one launch takes every segment, with no list.
    pub is_uniform: bool,
    pub has_small: bool,
    /// No list of subarrays grows longer.
    pub most_subarrays: [usize; SIZE_CLASSES],
    /// No round has more partitions, or more chunks.
    pub most_partitions: usize,
    pub chunk_rows: usize,
    /// The bytes of a digit's count in a partition.
    pub count_width: usize,
    /// A block that takes tile after tile ends many cache lines that have been evicted since it began them, which on an
    /// H100 doubles the traffic for rows of 8 bytes. Narrow rows stay in the cache, and cannot afford each tile's counts.
    pub scatter_blocks: usize,
    pub rounds: usize,
}

impl Classes {
    pub fn new(offsets: &Offsets<'_>, widths: Widths, has_nulls: bool) -> Self {
        let fits = |&class: &usize| widths.shared_bytes(class, warps(offsets.longest(), class)) <= widths.shared_limit;
        let last = (WARP_CLASS..=BLOCK_CLASS).rfind(fits).unwrap_or(WARP_CLASS);
        let (longest, top) = (offsets.longest(), size_class(offsets.longest()));
        let most_in = |classes: RangeInclusive<usize>| classes.map(|class| offsets.most_in_class(class)).sum::<usize>();
        let is_mostly_top = offsets.rows().len() as u128 * 2 >= offsets.segments() as u128 * (1 << top);

        let long_segments = most_in(last + 1..=SIZE_CLASSES - 1);
        let long_rows = long_segments.saturating_mul(longest).min(offsets.rows().len());
        // One round for each digit, and one to carry rows from the spare copy to the output.
        let rounds = if long_rows == 0 { 0 } else { widths.key + usize::from(has_nulls) + 1 };
        let most_partitions = (long_rows >> last) + if has_nulls { long_segments } else { 0 };
        // A single digit leaves nothing to sort after its split.
        let (split_rows, splits) = if rounds > 2 { (long_rows, rounds * most_partitions) } else { (0, 0) };
        let most_subarrays = array::from_fn(|class| match class {
            _ if class <= SMALL_CLASS || class > last => 0,
            ..WARP_CLASS => offsets.most_in_class(class),
            // Between two long buckets, or the ends of a partition, there may be one subarray of any length.
            WARP_CLASS => offsets.most_in_class(class) + (split_rows >> (class - 1)) + 2 * splits,
            _ => offsets.most_in_class(class) + (split_rows >> (class - 1)),
        });
        Self {
            widths,
            longest,
            last,
            is_uniform: (SMALL_CLASS + 1..=last).contains(&top) && is_mostly_top,
            has_small: most_in(0..=SMALL_CLASS) > 0,
            most_subarrays,
            most_partitions,
            chunk_rows: (longest / MOST_CHUNKS_IN_A_PARTITION).next_multiple_of(SHORTEST_CHUNK).max(SHORTEST_CHUNK),
            count_width: if u32::try_from(longest).is_ok() { 4 } else { 8 },
            scatter_blocks: if widths.key + widths.part > 4 { SHORTEST_CHUNK / TILE } else { 1 },
            rounds,
        }
    }

    /// For `sort_medium` on up to `subarrays` of a class, in no more than about `most_warps`.
    pub fn grid(&self, class: usize, subarrays: usize, most_warps: usize) -> Grid {
        let warps = warps(self.longest, class);
        let blocks = subarrays.div_ceil(1 << WARP_CLASS.saturating_sub(class)).min(most_warps.div_ceil(warps));
        Grid::new(blocks, 32 * warps as u32).shared(self.widths.shared_bytes(class, warps))
    }
}

/// Of a block that sorts a class, where no segment is longer than `longest`.
fn warps(longest: usize, class: usize) -> usize {
    longest.min(1 << class).div_ceil(1 << WARP_CLASS)
}
