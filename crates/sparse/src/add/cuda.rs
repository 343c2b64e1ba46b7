//! A warp for each tile of the path. No block waits for another.

use warpline_device::{Gpu, Grid, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::add as source;

use super::{merge_path::MergePath, plan::Term};
use crate::matrix::BY_INDEX;
use crate::{Index, Pattern, Real, Result, ViewMut};

/// `kWarps` in `spadd_symbolic.cu`.
const WARPS: usize = 4;

kernel_params! {
    pub(crate) struct SpaddPartitionParams<'a> {
        a_offsets: In<'a, u8>,
        a_columns: In<'a, u8>,
        b_offsets: In<'a, u8>,
        b_columns: In<'a, u8>,
        cuts: Out<'a, u64>,
        rows: u64,
        tiles: u64,
    }
}

kernel_params! {
    pub(crate) struct SpaddSymbolicParams<'a> {
        a_offsets: In<'a, u8>,
        a_columns: In<'a, u8>,
        b_offsets: In<'a, u8>,
        b_columns: In<'a, u8>,
        cuts: In<'a, u64>,
        masks: Out<'a, u64>,
        counts: Out<'a, u64>,
        ends: Out<'a, u8>,
        tiles: u64,
    }
}

kernel_params! {
    pub(crate) struct SpaddColumnsParams<'a> {
        a_columns: In<'a, u8>,
        b_columns: In<'a, u8>,
        cuts: In<'a, u64>,
        masks: In<'a, u64>,
        starts: In<'a, u64>,
        ends: Out<'a, u8>,
        columns: Out<'a, u8>,
        tiles: u64,
    }
}

kernel_params! {
    pub(crate) struct SpaddNumericParams<'a> {
        a_values: In<'a, u8>,
        a_order: In<'a, u8>,
        a_starts: In<'a, u8>,
        b_values: In<'a, u8>,
        b_order: In<'a, u8>,
        b_starts: In<'a, u8>,
        cuts: In<'a, u64>,
        masks: In<'a, u64>,
        starts: In<'a, u64>,
        values: Out<'a, u8>,
        alpha: f64,
        beta: f64,
        tiles: u64,
        wide: u32,
    }
}

pub(super) static SPADD_PARTITION: Kernel<SpaddPartitionParams<'static>> =
    Kernel::new(&source::SPADD_PARTITION, "spadd_partition").with_variants(BY_INDEX);
pub(super) static SPADD_SYMBOLIC: Kernel<SpaddSymbolicParams<'static>> =
    Kernel::new(&source::SPADD_SYMBOLIC, "spadd_symbolic").with_variants(BY_INDEX);
pub(super) static SPADD_COLUMNS: Kernel<SpaddColumnsParams<'static>> =
    Kernel::new(&source::SPADD_COLUMNS, "spadd_columns").with_variants(BY_INDEX);
pub(super) static SPADD_NUMERIC: Kernel<SpaddNumericParams<'static>> =
    Kernel::new(&source::SPADD_NUMERIC, "spadd_numeric").with_variants(&[
        &[("REAL", "f32"), ("GATHERS", "false")],
        &[("REAL", "f64"), ("GATHERS", "false")],
        &[("REAL", "f32"), ("GATHERS", "true")],
        &[("REAL", "f64"), ("GATHERS", "true")],
    ]);

fn warp_for_each_tile(path: &MergePath) -> Grid {
    Grid::covering(path.tiles(), WARPS, 32 * WARPS as u32)
}

pub(super) fn merge<I: Index>(
    gpu: &Gpu,
    a: &Pattern<I>,
    b: &Pattern<I>,
    path: &mut MergePath,
    ends: ViewMut<'_, I>,
) -> Result<()> {
    let (a_offsets, a_columns) = (a.offsets().cast().read(gpu)?, a.columns().cast().read(gpu)?);
    let (b_offsets, b_columns) = (b.offsets().cast().read(gpu)?, b.columns().cast().read(gpu)?);
    let (rows, tiles, grid) = (a.rows() as u64, path.tiles() as u64, warp_for_each_tile(path));
    let cuts_grid = Grid::covering(path.cuts.len(), 64, 64);
    let cuts = path.cuts.view_mut().cast().write(gpu)?;
    let params = SpaddPartitionParams { a_offsets, a_columns, b_offsets, b_columns, cuts, rows, tiles };
    // SAFETY: Both patterns are valid, with `rows` rows, and every tile starts before the end of their path.
    unsafe { gpu.launch(&SPADD_PARTITION, I::WIDE, cuts_grid, params) }?;

    let params = SpaddSymbolicParams {
        a_offsets,
        a_columns,
        b_offsets,
        b_columns,
        cuts: path.cuts.view().cast().read(gpu)?,
        masks: path.masks.write(gpu)?,
        counts: path.starts.write(gpu)?,
        ends: ends.cast().write(gpu)?,
        tiles,
    };
    // SAFETY: The patterns are canonical, so the cuts never go back, and each tile fits its shared memory. A tile writes
    // its own words, its count, and the ends of the rows between its cuts.
    unsafe { gpu.launch(&SPADD_SYMBOLIC, I::WIDE, grid, params) }
}

pub(super) fn columns<I: Index>(
    gpu: &Gpu,
    a: &Pattern<I>,
    b: &Pattern<I>,
    path: &MergePath,
    ends: ViewMut<'_, I>,
    columns: ViewMut<'_, I>,
) -> Result<()> {
    let params = SpaddColumnsParams {
        a_columns: a.columns().cast().read(gpu)?,
        b_columns: b.columns().cast().read(gpu)?,
        cuts: path.cuts.view().cast().read(gpu)?,
        masks: path.masks.read(gpu)?,
        starts: path.starts.read(gpu)?,
        ends: ends.cast().write(gpu)?,
        columns: columns.cast().write(gpu)?,
        tiles: path.tiles() as u64,
    };
    // SAFETY: The path is of these patterns, so a tile has a mark for each of its entries in them and in `columns`.
    unsafe { gpu.launch(&SPADD_COLUMNS, I::WIDE, warp_for_each_tile(path), params) }
}

pub(super) fn values<T: Real, I: Index>(
    gpu: &Gpu,
    path: &MergePath,
    [a, b]: [Term<'_, T, I>; 2],
    out: ViewMut<'_, T>,
) -> Result<()> {
    let ([a_order, a_starts], [b_order, b_starts]) = (a.merge_map.read(gpu)?, b.merge_map.read(gpu)?);
    let gathers = !(a.merge_map.is_identity() && b.merge_map.is_identity());
    let params = SpaddNumericParams {
        a_values: a.values.cast().read(gpu)?,
        a_order,
        a_starts,
        b_values: b.values.cast().read(gpu)?,
        b_order,
        b_starts,
        cuts: path.cuts.view().cast().read(gpu)?,
        masks: path.masks.read(gpu)?,
        starts: path.starts.read(gpu)?,
        values: out.cast().write(gpu)?,
        alpha: a.factor.to_f64(),
        beta: b.factor.to_f64(),
        tiles: path.tiles() as u64,
        wide: I::WIDE as u32,
    };
    // SAFETY: The plan has checked that all three matrices have the patterns that the path and the merge maps are of.
    unsafe { gpu.launch(&SPADD_NUMERIC, 2 * usize::from(gathers) + T::WIDE, warp_for_each_tile(path), params) }
}
