//! The levels of minima, and the way down them. Pure arithmetic.

use std::{iter, ops::RangeInclusive};

use warpline_device::{Gpu, Grid};

use crate::top_k::{Selection, Shape};

/// `kFan` in `levels.cuh`.
pub(super) const FAN: usize = 32;
/// Each launch takes the segments up to one of these lengths, with blocks to suit.
const TIERS: [usize; 3] = [1 << 10, 1 << 14, usize::MAX];
/// `kMostCounted` in `top_k_block.cu`.
const MOST_COUNTED: usize = 256;
/// Room for the `Storage` of `top_k_block.cu`.
const STATIC_SHARED_BYTES: usize = 4 << 10;
/// A block takes about as long over a candidate as the whole GPU takes to sort this many rows.
const CANDIDATE_COST: usize = 16;
/// And as long over this many as a sort of long segments takes to launch.
const FREE_CANDIDATES: usize = 1 << 17;
/// A warp for each segment is slower than a sort where their mean length is below this.
const SHORTEST_MEAN: usize = 64;
/// The capacities at which blocks share a segment. Below, one block is quicker than the launches, and sorts a small k.
/// Above, the candidates could not be counted in 32 bits.
const SHARED_CAPACITIES: RangeInclusive<usize> = 1 << 15..=1 << 31;

pub(super) struct Plan {
    /// The nodes of each level above the keys, with their padding.
    pub level_lens: Vec<usize>,
    pub descent: Descent,
}

pub(super) enum Descent {
    /// A launch for each tier, in which a block takes a segment.
    Blocks(Vec<Tier>),
    /// Many blocks share each segment.
    Grid { capacity: usize },
}

pub(super) struct Tier {
    pub lengths: RangeInclusive<usize>,
    /// The most nodes that a block chooses among at once.
    pub capacity: usize,
    pub threads: usize,
    pub grid: Grid,
    /// Where shared memory is too small, the words of one block's workspace, and of them all.
    pub workspace_words: usize,
    pub total_words: usize,
}

impl Plan {
    /// `None` where sorting is quicker.
    pub fn new(gpu: &Gpu, selection: &Selection<'_>) -> Option<Self> {
        let Selection { shape, k, .. } = *selection;
        let (rows, longest) = (shape.rows().len(), shape.longest());
        // A few segments are quicker to read directly than through another launch.
        let capacity = (FAN * (k + 2)).max(TIERS[usize::from(shape.segments() <= gpu.multiprocessors())]).min(longest);
        let levels = iter::successors(Some(longest), |len| Some(len / FAN)).take_while(|&len| len > capacity).count();
        let level_lens = iter::successors(Some(rows + FAN), |len| Some(len.div_ceil(FAN * FAN) * FAN));
        let level_lens = level_lens.skip(1).take(levels).collect();
        if SHARED_CAPACITIES.contains(&capacity) && 2 * shape.segments() <= gpu.multiprocessors() && k <= longest / 2 {
            return Some(Self { level_lens, descent: Descent::Grid { capacity } });
        }
        if rows < SHORTEST_MEAN * shape.segments()
            || capacity * (levels + 1) > FREE_CANDIDATES.max(rows / CANDIDATE_COST)
        {
            return None;
        }

        let mut tiers = Vec::new();
        let mut shortest = 1;
        if let Shape::Segments(..) = shape {
            for end in TIERS.into_iter().filter(|&end| end < capacity) {
                tiers.push(Tier::new(gpu, selection, shortest..=end, end));
                shortest = end + 1;
            }
        }
        tiers.push(Tier::new(gpu, selection, shortest..=longest, capacity));
        Some(Self { level_lens, descent: Descent::Blocks(tiers) })
    }
}

impl Descent {
    /// Whether the blocks that find the results can also sort them.
    pub fn can_sort(&self, k: usize) -> bool {
        let can_sort = |tier: &Tier| k.min(tier.capacity) <= tier.threads.max(MOST_COUNTED);
        matches!(self, Self::Blocks(tiers) if tiers.iter().all(can_sort))
    }
}

impl Tier {
    fn new(gpu: &Gpu, selection: &Selection<'_>, lengths: RangeInclusive<usize>, capacity: usize) -> Self {
        let (rows, processors) = (selection.shape.rows().len(), gpu.multiprocessors());
        let segments = selection.shape.segments().min(rows / lengths.start());
        // Wide blocks only where narrow ones would leave the GPU idle, or its shared memory would hold few.
        let threads = (1024 * processors / segments).clamp(capacity / 32, capacity / 4).clamp(32, 1024) / 32 * 32;
        let words = (capacity * selection.keys.element_type.width().max(4)).div_ceil(8) + selection.k.min(capacity);
        let fits = 8 * words + STATIC_SHARED_BYTES <= gpu.max_shared_bytes();
        let most_blocks = if fits { 16_384 * processors / threads } else { (2 * processors).min(rows / capacity) };
        let blocks = segments.min(most_blocks);
        let grid = Grid::new(blocks, threads as u32).shared(if fits { 8 * words } else { 0 });
        let total_words = if fits { 0 } else { blocks * words };
        Self { lengths, capacity, threads, grid, workspace_words: words, total_words }
    }
}
