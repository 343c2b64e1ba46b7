//! Top-k by a tournament tree, with a radix select at each level. A warp sorts a short row. For longer ones, one pass
//! over the keys leaves levels of minima, down which a block, or for a large k the whole GPU, finds the few keys that
//! it must look at. Where that saves nothing, the segments are sorted.

mod grid;
mod launch;
mod plan;

use warpline_device::{Defines, Gpu, Grid, Kernel};
use warpline_kernels::sort::top_k as source;

use self::launch::SelectionParams;
use self::plan::{Descent, FAN, Plan, Tier};
use super::{Outputs, Selection, Shape, offsets};
use crate::optional::{scratch, write};
use crate::tiling::thread_for_each;
use crate::{BitmapBuffer, Buffer, Offsets, Resources, Result, Scratch, SortParams, Task, segmented_sort_keys};

const LONGEST_WARP_ROW: usize = 128;
const WARP_ROWS_PER_BLOCK: u32 = 4;

type TopKKernel = Kernel<SelectionParams<'static>>;

const KEYS: &[Defines] = &[&[("KEY", "u32")], &[("KEY", "u64")]];
pub(super) static TOP_K_MINIMA: TopKKernel = Kernel::new(&source::TOP_K_MINIMA, "top_k_minima").with_variants(KEYS);
pub(super) static TOP_K_BLOCK: TopKKernel = Kernel::new(&source::TOP_K_BLOCK, "top_k_block").with_variants(KEYS);
pub(super) static TOP_K_GRID: TopKKernel = Kernel::new(&source::TOP_K_GRID, "top_k_grid").with_variants(KEYS);
pub(super) static TOP_K_OF_ORDER: TopKKernel =
    Kernel::new(&source::TOP_K_OF_ORDER, "top_k_of_order").with_variants(KEYS);
pub(super) static TOP_K_WARP: TopKKernel = Kernel::new(&source::TOP_K_WARP, "top_k_warp").with_variants(&[
    &[("KEY", "u32"), ("POSITIONS", "true")],
    &[("KEY", "u64"), ("POSITIONS", "true")],
    &[("KEY", "u64"), ("POSITIONS", "false")],
]);

fn variant(selection: &Selection<'_>) -> usize {
    usize::from(selection.keys.element_type.width() == 8)
}

pub(super) fn top_k(res: &Resources, gpu: &Gpu, selection: Selection<'_>, mut out: Outputs<'_>) -> Result<()> {
    if let (Shape::Rows { count, len: ..=LONGEST_WARP_ROW }, None) = (selection.shape, &out.valid) {
        let only_ranks = variant(&selection) == 1 && out.positions.is_none() && selection.ranks_are_reversible();
        let grid = Grid::covering(count, WARP_ROWS_PER_BLOCK as usize, 32 * WARP_ROWS_PER_BLOCK);
        let params = SelectionParams::new(gpu, selection, &mut out)?;
        // SAFETY: The keys are `count` rows of at most 128, and each output has room for `k <= len` of each.
        return unsafe { gpu.launch(&TOP_K_WARP, variant(&selection) + usize::from(only_ranks), grid, params) };
    }
    let Some(plan) = Plan::new(gpu, &selection) else { return by_sorting(res, gpu, selection, out) };
    let blocks_sort = plan.descent.can_sort(selection.k) && out.valid.is_none();
    let mut minima = Minima::new(res, gpu, selection, &mut out, &plan.level_lens)?;
    match plan.descent {
        Descent::Blocks(tiers) => by_blocks(res, gpu, selection, &mut out, &mut minima, &tiers, blocks_sort)?,
        Descent::Grid { capacity } => grid::descend(res, gpu, selection, &mut out, &mut minima, capacity)?,
    }
    drop(minima);
    match selection.shape {
        _ if blocks_sort => Ok(()),
        Shape::Rows { count, .. } => {
            offsets::with_rows(res, gpu, (count, selection.k), |rows| sort_results(res, selection, rows, out))
        }
        Shape::Segments(_, results) => sort_results(res, selection, *results, out),
    }
}

/// The levels above the keys.
struct Minima {
    levels: usize,
    ranks: Option<Buffer<u8>>,
    validity: Option<Buffer<u32>>,
}

impl Minima {
    fn new(
        res: &Resources,
        gpu: &Gpu,
        selection: Selection<'_>,
        out: &mut Outputs<'_>,
        lens: &[usize],
    ) -> Result<Self> {
        let nodes: usize = lens.iter().sum();
        let mut minima = Self {
            levels: lens.len(),
            ranks: scratch(res, nodes * selection.keys.element_type.width().max(4))?,
            validity: scratch(res, if out.valid.is_some() { nodes / 32 } else { 0 })?,
        };
        // A warp makes one node of a second level, and so could not write a whole word of its validity.
        let at_once = if out.valid.is_some() { 1 } else { 2 };
        for (level, lens) in (0..).step_by(at_once).zip(lens.chunks(at_once)) {
            let params =
                SelectionParams { level, makes_two: lens.len() as u32 - 1, ..minima.params(gpu, selection, out)? };
            let grid = thread_for_each(lens.get(1).map_or(lens[0], |second| FAN * second));
            // SAFETY: The minima have room for each level, and the kernel reads only the keys that the segments cover.
            unsafe { gpu.launch(&TOP_K_MINIMA, variant(&selection), grid, params) }?;
        }
        Ok(minima)
    }

    fn params<'a>(
        &'a mut self,
        gpu: &Gpu,
        selection: Selection<'a>,
        out: &'a mut Outputs<'_>,
    ) -> Result<SelectionParams<'a>> {
        let (minima, minima_validity) = (
            write(self.ranks.as_mut().map(Buffer::view_mut), gpu)?,
            write(self.validity.as_mut().map(Buffer::view_mut), gpu)?,
        );
        Ok(SelectionParams { minima, minima_validity, ..SelectionParams::new(gpu, selection, out)? })
    }
}

fn by_blocks(
    res: &Resources,
    gpu: &Gpu,
    selection: Selection<'_>,
    out: &mut Outputs<'_>,
    minima: &mut Minima,
    tiers: &[Tier],
    sorts: bool,
) -> Result<()> {
    for tier in tiers {
        let mut workspaces = scratch(res, tier.total_words)?;
        let params = SelectionParams {
            workspaces: write(workspaces.as_mut().map(Buffer::view_mut), gpu)?,
            workspace_words: tier.workspace_words as u64,
            shortest: *tier.lengths.start() as u64,
            longest: *tier.lengths.end() as u64,
            capacity: tier.capacity as u32,
            sorts: sorts.into(),
            ..minima.params(gpu, selection, out)?
        };
        // SAFETY: The offsets fit the keys and the outputs. A segment of this tier either fits the capacity, or does so at
        // a level that was made above, and then the capacity also holds the nodes under `k` winners and at both ends.
        unsafe { gpu.launch(&TOP_K_BLOCK, variant(&selection), tier.grid, params) }?;
    }
    Ok(())
}

/// The results are in order of position, so a stable sort leaves ties to the lower.
fn sort_results(res: &Resources, selection: Selection<'_>, results: Offsets<'_>, out: Outputs<'_>) -> Result<()> {
    let validity = out.valid.as_ref().map(|valid| BitmapBuffer::pack(res, valid.view())).transpose()?;
    let task = Task::new(selection.keys.element_type, results, &selection.order);
    let task = Task { validity: validity.as_ref().map(BitmapBuffer::view), keys_out: Some(out.keys), ..task };
    if let Some(positions) = out.positions { task.with_values_out(positions) } else { task }.run(res)?;
    out.valid.map_or(Ok(()), |valid| segmented_sort_keys(res, valid, results, &SortParams::new().descending()))
}

fn by_sorting(res: &Resources, gpu: &Gpu, selection: Selection<'_>, mut out: Outputs<'_>) -> Result<()> {
    let keys = selection.keys;
    let width = if keys.len() as u64 <= 1 << 32 { 4 } else { 8 };
    let mut order = Buffer::scratch(res, keys.len() * width)?;
    let mut sort = |offsets: Offsets<'_>| {
        let task = Task { value_bytes: width, ..Task::new(keys.element_type, offsets, &selection.order) };
        Task { keys: Some(keys.bytes), validity: keys.validity, values_out: Some(order.view_mut()), ..task }.run(res)
    };
    match selection.shape {
        Shape::Rows { count, len } => offsets::with_rows(res, gpu, (count, len), sort)?,
        Shape::Segments(offsets, _) => sort(*offsets)?,
    }
    let params = SelectionParams::new(gpu, selection, &mut out)?;
    let params = SelectionParams { sorted_rows: order.read(gpu)?, sorted_row_width: width as u32, ..params };
    // SAFETY: The order holds the rows of each segment, which has at least as many as it has results.
    unsafe { gpu.launch(&TOP_K_OF_ORDER, variant(&selection), thread_for_each(selection.results()), params) }
}
