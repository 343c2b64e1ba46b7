//! A thread sorts a tiny segment, and a team of up to a block a middling one. Long ones are split by their top digits
//! until teams can sort the pieces. The GPU keeps the lists of that work, so the host never waits.

mod classes;
mod launch;
mod outside;

use std::ops::Range;

use warpline_device::{Defines, Gpu, Grid, Kernel};
use warpline_kernels::sort::segmented as source;

use self::classes::{Classes, TILE, TINY_CLASS, WARP_CLASS, Widths};
use self::launch::{DIGITS, Launcher, SegmentedKernel, Step};
use super::Task;
use crate::{Resources, Result, SIZE_CLASSES, size_class, tiling::thread_for_each};

pub(super) static KERNELS: crate::Kernels =
    &[&SORT_TINY, &SORT_PIECES, &LIST_SEGMENTS, &COUNT_CHUNKS, &PLAN_RUNS, &SCATTER_CHUNKS, &outside::NUMBER_ROWS];

const KEYS: &[Defines] = &[&[("KEY", "u8")], &[("KEY", "u16")], &[("KEY", "u32")], &[("KEY", "u64")]];
static SORT_TINY: SegmentedKernel = Kernel::new(&source::SORT_TINY, "sort_tiny").with_variants(KEYS);
static SORT_PIECES: SegmentedKernel = Kernel::new(&source::SORT_PIECES, "sort_pieces").with_variants(KEYS);
static LIST_SEGMENTS: SegmentedKernel = Kernel::new(&source::LIST_SEGMENTS, "list_segments");
static COUNT_CHUNKS: SegmentedKernel = Kernel::new(&source::COUNT_CHUNKS, "count_chunks").with_variants(KEYS);
static PLAN_RUNS: SegmentedKernel = Kernel::new(&source::PLAN_RUNS, "plan_runs");
static SCATTER_CHUNKS: SegmentedKernel = Kernel::new(&source::SCATTER_CHUNKS, "scatter_chunks").with_variants(KEYS);

/// A block of `sort_tiny.cu`, and the results that it holds, with their padding.
const TINY_THREADS: u32 = 128;
const TINY_SLOTS: usize = (TINY_THREADS as usize / 32 * 33) << TINY_CLASS;
/// A list may be far shorter than its bound, and every block that is launched for it costs time.
const LISTED_WARPS_PER_MULTIPROCESSOR: usize = 256;

pub(super) fn sort(res: &Resources, gpu: &Gpu, mut task: Task<'_>) -> Result<()> {
    outside::keep_in_place(res, gpu, &mut task)?;
    let (offsets, widths) = (task.offsets, Widths::new(task.key_type.width(), task.value_bytes));
    let classes = Classes::new(&offsets, widths, task.validity.is_some(), gpu.max_shared_bytes());
    let mut launcher = Launcher::new(res, gpu, task, &classes)?;
    // SAFETY: Each grid below is the one that its kernel asks for, and a list is read after it is filled and before
    // a round reuses its memory.
    let mut launch = |kernel, variant, grid, step| unsafe { launcher.launch(kernel, variant, grid, step) };
    let (key, segments, top) = (widths.key.ilog2() as usize, offsets.segments(), size_class(offsets.longest()));

    if classes.is_uniform {
        return launch(&SORT_PIECES, key, classes.grid(top, segments, 1 << 30), Step::Class(top));
    }
    if classes.has_tiny {
        let grid = Grid::covering(segments, TINY_THREADS as usize, TINY_THREADS).shared(TINY_SLOTS * widths.greatest());
        launch(&SORT_TINY, key, grid, Step::Segments)?;
    }
    if top > TINY_CLASS {
        launch(&LIST_SEGMENTS, 0, thread_for_each(segments), Step::Segments)?;
    }
    let most_warps = LISTED_WARPS_PER_MULTIPROCESSOR * gpu.multiprocessors();
    let listed = |range: Range<usize>| {
        let in_use = range.filter(|&class| classes.most_pieces[class] > 0);
        in_use.map(|class| (classes.grid(class, classes.most_pieces[class], most_warps), Step::Class(class)))
    };
    for (grid, class) in listed(0..WARP_CLASS) {
        launch(&SORT_PIECES, key, grid, class)?;
    }
    let by_digit = Grid::new(classes.most_runs, DIGITS as u32);
    let by_tile = Grid::new(classes.most_runs * classes.scatter_blocks, DIGITS as u32);
    let by_tile = by_tile.shared(TILE * (widths.key + widths.part));
    for round in (0..classes.rounds).map(Step::Round) {
        launch(&COUNT_CHUNKS, key, by_digit, round)?;
        launch(&PLAN_RUNS, 0, by_digit, round)?;
        launch(&SCATTER_CHUNKS, key, by_tile, round)?;
    }
    for (grid, class) in listed(WARP_CLASS..SIZE_CLASSES) {
        launch(&SORT_PIECES, key, grid, class)?;
    }
    Ok(())
}
