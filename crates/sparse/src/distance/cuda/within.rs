//! Counting, writing and joining the hits of a tile.

use warpline_device::{Gpu, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::distance as source;

use super::warp_for_each;
use crate::distance::within::{SLICE, Tile};
use crate::{Index, Real, Result, UnionFind, View, ViewMut};

enum Step {
    Count,
    Write,
    Join,
}

kernel_params! {
    pub(crate) struct HitsParams<'a> {
        cells: In<'a, u8>,
        counts: Out<'a, u64>,
        starts: In<'a, u64>,
        columns: Out<'a, u8>,
        values: Out<'a, u8>,
        query_rows: In<'a, u32>,
        links: Out<'a, u32>,
        rows: u64,
        first_query: u64,
        slices: u64,
        slices_per_line: u64,
        slice_len: u64,
        low: f64,
        high: f64,
        step: u32,
        skip_self: u32,
        wide_values: u32,
        wide_indices: u32,
    }
}

pub(crate) static WITHIN: Kernel<HitsParams<'static>> = Kernel::new(&source::WITHIN, "within");

pub(in crate::distance) fn count<T: Real>(gpu: &Gpu, tile: &Tile<'_, T>, counts: ViewMut<'_, u64>) -> Result<()> {
    assert_eq!(counts.len(), tile.slices());
    let params = HitsParams { counts: counts.write(gpu)?, ..params(gpu, tile, Step::Count)? };
    // SAFETY: The tile is whole lines, and each of its slices has a count.
    unsafe { gpu.launch(&WITHIN, 0, warp_for_each(tile.slices()), params) }
}

/// # Safety
/// `starts` must be the exclusive sum of this tile's counts and then their total, which is each output's length.
pub(in crate::distance) unsafe fn write<T: Real, I: Index>(
    gpu: &Gpu,
    tile: &Tile<'_, T>,
    starts: View<'_, u64>,
    columns: ViewMut<'_, I>,
    values: ViewMut<'_, T>,
) -> Result<()> {
    let params = HitsParams {
        starts: starts.read(gpu)?,
        columns: columns.cast().write(gpu)?,
        values: values.cast().write(gpu)?,
        wide_indices: I::WIDE as u32,
        ..params(gpu, tile, Step::Write)?
    };
    // SAFETY: The tile is whole lines, and each slice finds the hits that it counted, for which the caller made room.
    unsafe { gpu.launch(&WITHIN, 0, warp_for_each(tile.slices()), params) }
}

/// # Safety
/// `sets` must have the tile's rows, and `query_rows` must name one of them for each line.
pub(in crate::distance) unsafe fn join<T: Real>(
    gpu: &Gpu,
    tile: &Tile<'_, T>,
    query_rows: View<'_, u32>,
    sets: &mut UnionFind,
) -> Result<()> {
    let params =
        HitsParams { query_rows: query_rows.read(gpu)?, links: sets.write(gpu)?, ..params(gpu, tile, Step::Join)? };
    // SAFETY: The tile is whole lines, and the caller vouches for the sets and the rows.
    unsafe { gpu.launch(&WITHIN, 0, warp_for_each(tile.slices()), params) }
}

fn params<'a, T: Real>(gpu: &Gpu, tile: &Tile<'a, T>, step: Step) -> Result<HitsParams<'a>> {
    Ok(HitsParams {
        cells: tile.cells.cast().read(gpu)?,
        counts: Out::null(),
        starts: In::null(),
        columns: Out::null(),
        values: Out::null(),
        query_rows: In::null(),
        links: Out::null(),
        rows: tile.rows as u64,
        first_query: tile.first_query as u64,
        slices: tile.slices() as u64,
        slices_per_line: tile.slices_per_line() as u64,
        slice_len: SLICE as u64,
        low: tile.radius.low.to_f64(),
        high: tile.radius.high.to_f64(),
        step: step as u32,
        skip_self: tile.radius.skip_self.into(),
        wide_values: T::WIDE as u32,
        wide_indices: 0,
    })
}
