//! A thread sorts a small segment, and a team of threads, up to a block, a medium one. Long ones are partitioned by MSD
//! radix sort, until teams can sort the subarrays. The GPU keeps the lists of that work, so the host never waits.

mod classes;
mod launch;
mod outside;

use std::ops::Range;

use warpline_device::{Gpu, Grid, Kernel};
use warpline_kernels::sort::segmented as source;

use self::classes::{Classes, SMALL_CLASS, TILE, WARP_CLASS, Widths};
use self::launch::{DIGITS, Launcher, SegmentedKernel, Step};
use super::Task;
use crate::{
    Resources, Result, SIZE_CLASSES, size_class,
    tiling::{BY_KEY, thread_for_each},
};

pub(super) static KERNELS: crate::Kernels = &[
    &SORT_SMALL,
    &SORT_MEDIUM,
    &LIST_SEGMENTS,
    &COUNT_CHUNKS,
    &PLAN_PARTITIONS,
    &SCATTER_CHUNKS,
    &outside::NUMBER_ROWS,
];

static SORT_SMALL: SegmentedKernel = Kernel::new(&source::SORT_SMALL, "sort_small").with_variants(BY_KEY);
static SORT_MEDIUM: SegmentedKernel = Kernel::new(&source::SORT_MEDIUM, "sort_medium").with_variants(BY_KEY);
static LIST_SEGMENTS: SegmentedKernel = Kernel::new(&source::LIST_SEGMENTS, "list_segments");
static COUNT_CHUNKS: SegmentedKernel = Kernel::new(&source::COUNT_CHUNKS, "count_chunks").with_variants(BY_KEY);
static PLAN_PARTITIONS: SegmentedKernel = Kernel::new(&source::PLAN_PARTITIONS, "plan_partitions");
static SCATTER_CHUNKS: SegmentedKernel = Kernel::new(&source::SCATTER_CHUNKS, "scatter_chunks").with_variants(BY_KEY);

/// A block of `sort_small.cu`, and the results that it holds, with their padding.
const SMALL_THREADS: u32 = 128;
const SMALL_SLOTS: usize = (SMALL_THREADS as usize / 32 * 33) << SMALL_CLASS;
/// A list may be far shorter than its bound, and every block that is launched for it costs time.
const LISTED_WARPS_PER_MULTIPROCESSOR: usize = 256;

pub(super) fn sort(res: &Resources, gpu: &Gpu, mut task: Task<'_>) -> Result<()> {
    outside::keep_in_location(res, gpu, &mut task)?;
    let (offsets, widths) =
        (task.offsets, Widths::new(task.key_type.width(), task.value_bytes, gpu.max_shared_bytes()));
    let classes = Classes::new(&offsets, widths, task.validity.is_some());
    let mut launcher = Launcher::new(res, gpu, task, &classes)?;
    // SAFETY: Each grid below is the one that its kernel asks for, and a list is read after it is filled and before
    // a round reuses its memory.
    let mut launch = |kernel, variant, grid, step| unsafe { launcher.launch(kernel, variant, grid, step) };
    let (key, segments, top) = (widths.key.ilog2() as usize, offsets.segments(), size_class(offsets.longest()));

    if classes.is_uniform {
        return launch(&SORT_MEDIUM, key, classes.grid(top, segments, 1 << 30), Step::Class(top));
    }
    if classes.has_small {
        let grid =
            Grid::covering(segments, SMALL_THREADS as usize, SMALL_THREADS).shared(SMALL_SLOTS * widths.greatest());
        launch(&SORT_SMALL, key, grid, Step::Segments)?;
    }
    if top > SMALL_CLASS {
        launch(&LIST_SEGMENTS, 0, thread_for_each(segments), Step::Segments)?;
    }
    let most_warps = LISTED_WARPS_PER_MULTIPROCESSOR * gpu.multiprocessors();
    let listed = |range: Range<usize>| {
        let in_use = range.filter(|&class| classes.most_subarrays[class] > 0);
        in_use.map(|class| (classes.grid(class, classes.most_subarrays[class], most_warps), Step::Class(class)))
    };
    for (grid, class) in listed(0..WARP_CLASS) {
        launch(&SORT_MEDIUM, key, grid, class)?;
    }
    let by_digit = Grid::new(classes.most_partitions, DIGITS as u32);
    let by_tile = Grid::new(classes.most_partitions * classes.scatter_blocks, DIGITS as u32);
    let by_tile = by_tile.shared(TILE * (widths.key + widths.part));
    for round in (0..classes.rounds).map(Step::Round) {
        launch(&COUNT_CHUNKS, key, by_digit, round)?;
        launch(&PLAN_PARTITIONS, 0, by_digit, round)?;
        launch(&SCATTER_CHUNKS, key, by_tile, round)?;
    }
    for (grid, class) in listed(WARP_CLASS..SIZE_CLASSES) {
        launch(&SORT_MEDIUM, key, grid, class)?;
    }
    Ok(())
}
