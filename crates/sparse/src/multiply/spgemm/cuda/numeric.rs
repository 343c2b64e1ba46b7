//! The numeric phase.

use warpline_device::{Grid, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::multiply as source;

use super::expand::SortedRows;
use super::{Lists, Operands, Terms, Values};
use crate::matrix::BY_REAL;
use crate::multiply::spgemm::pattern::RawPattern;
use crate::{Buffer, Real, Result, ViewMut, thread_for_each};

kernel_params! {
    pub(crate) struct ListTilesParams<'a> {
        a_offsets: In<'a, u8>,
        terms_before: In<'a, u64>,
        offsets: In<'a, u64>,
        narrow: Out<'a, u64>,
        wide_tiles: Out<'a, u64>,
        sorted: Out<'a, u64>,
        lengths: Out<'a, u64>,
        rows: u64,
        most_work: u64,
        narrow_cells: u32,
        wide_cells: u32,
        wide: u32,
    }
}

kernel_params! {
    pub(crate) struct SumTilesParams<'a> {
        a_offsets: In<'a, u8>,
        a_columns: In<'a, u8>,
        a_values: In<'a, u8>,
        b_offsets: In<'a, u8>,
        b_columns: In<'a, u32>,
        b_values: In<'a, u8>,
        offsets: In<'a, u8>,
        columns: In<'a, u32>,
        list: In<'a, u64>,
        values: Out<'a, u8>,
        listed: u64,
        cells: u32,
        wide: u32,
    }
}

pub(crate) static LIST_TILES: Kernel<ListTilesParams<'static>> = Kernel::new(&source::LIST_TILES, "list_tiles");
pub(crate) static SUM_TILES: Kernel<SumTilesParams<'static>> =
    Kernel::new(&source::SUM_TILES, "sum_tiles").with_variants(BY_REAL);

/// The most cells of a tile, a power of two, and the warps of a block.
#[derive(Clone, Copy)]
struct Size {
    cells: u32,
    warps: u32,
}

const NARROW: Size = Size { cells: 256, warps: 4 };
const WIDE: Size = Size { cells: 1024, warps: 1 };
/// A warp sums a tile's terms about this many times more slowly than the whole GPU sorts them.
const WARP_SLOWDOWN: u64 = 32;

/// How each row of a product is summed.
#[derive(Debug)]
pub(in super::super) struct NumericPlan {
    narrow: Buffer<u64>,
    wide: Buffer<u64>,
    sorted: Option<(SortedRows, Terms)>,
}

impl NumericPlan {
    /// Waits.
    pub fn list(operands: Operands<'_>, terms: Terms, raw: &RawPattern) -> Result<Self> {
        // One warp may take a tile that is quick anyway, or a small part of the whole.
        let share = (terms.total as u64 / 2048).max(1 << 18);
        let list = |most_work| list_tiles(operands, &terms, raw, most_work);
        let (lists, lengths, sorted) = Lists::with_few_sorted(operands, &terms, share, WARP_SLOWDOWN, list)?;
        let [narrow, wide] = [0, 1].map(|list| lists.lists[list].slice(..lengths[list]).to_buffer(operands.res));
        Ok(Self { narrow: narrow?, wide: wide?, sorted: sorted.map(|rows| (rows, terms)) })
    }

    pub fn sum<T: Real>(&self, operands: Operands<'_>, values: &Values<'_>, mut out: ViewMut<'_, T>) -> Result<()> {
        let Operands { gpu, a_offsets, a_columns, b_offsets, b_columns, wide, .. } = operands;
        if let Some((rows, terms)) = &self.sorted {
            rows.sum(operands, terms, values, out.reborrow())?;
        }
        for (list, Size { cells, warps }) in [(&self.wide, WIDE), (&self.narrow, NARROW)] {
            let params = SumTilesParams {
                a_offsets,
                a_columns,
                a_values: values.a,
                b_offsets,
                b_columns,
                b_values: values.b,
                offsets: values.offsets,
                columns: values.columns,
                list: list.read(gpu)?,
                values: out.reborrow().cast().write(gpu)?,
                listed: list.len() as u64,
                cells,
                wide,
            };
            let warp_bytes = 32 * (8 + size_of::<T>()) + cells as usize * (4 + size_of::<T>());
            let grid = Grid::covering(list.len(), warps as usize, 32 * warps).shared(warps as usize * warp_bytes);
            // SAFETY: The tiles were listed for these patterns, so no two share a cell, and every term has one. Each
            // warp has the shared memory that the kernel lays out.
            unsafe { gpu.launch(&SUM_TILES, T::WIDE, grid, params) }?;
        }
        Ok(())
    }
}

/// The narrow tiles, the wide ones, and the rows to sort.
fn list_tiles(operands: Operands<'_>, terms: &Terms, raw: &RawPattern, most_work: u64) -> Result<Lists> {
    let Operands { res, gpu, a_offsets, wide, rows, entries, .. } = operands;
    let filled_rows = rows.min(entries);
    let most_wide = filled_rows + raw.columns.len() / WIDE.cells as usize;
    let mut lists = Lists::new(res, [filled_rows, most_wide, filled_rows])?;
    let [narrow, wide_tiles, sorted, lengths] = lists.write(gpu)?;
    let params = ListTilesParams {
        a_offsets,
        terms_before: terms.before.read(gpu)?,
        offsets: raw.offsets.read(gpu)?,
        narrow,
        wide_tiles,
        sorted,
        lengths,
        rows: rows as u64,
        most_work,
        narrow_cells: NARROW.cells,
        wide_cells: WIDE.cells,
        wide,
    };
    // SAFETY: Each list has a place for all that the rows with entries can add, and its length starts at zero.
    unsafe { gpu.launch(&LIST_TILES, 0, thread_for_each(rows), params) }?;
    Ok(lists)
}
