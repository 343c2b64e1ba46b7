//! Merge-based SpMV and SpMM, after Merrill and Garland. Entries and ends of rows are the steps of one merge path,
//! which is cut into equal tiles. The parts of a row that is cut are joined afterwards, in a fixed order.

use std::sync::OnceLock;

use warpline_device::{Gpu, Grid, In, Kernel, Out, interop, kernel_params};
use warpline_kernels::sparse::multiply as source;

use super::Product;
use crate::matrix::BY_REAL;
use crate::{Buffer, Index, Pattern, Real, Resources, Result, Scratch, ViewMut, thread_for_each};

kernel_params! {
    pub(crate) struct SpmmPartitionParams<'a> {
        offsets: In<'a, u8>,
        cuts: Out<'a, u64>,
        rows: u64,
        tiles: u64,
        steps: u32,
        whole_row: u32,
        wide: u32,
    }
}

kernel_params! {
    pub(crate) struct SpmmParams<'a> {
        offsets: In<'a, u8>,
        columns: In<'a, u8>,
        values: In<'a, u8>,
        x: In<'a, u8>,
        cuts: In<'a, u64>,
        y: Out<'a, u8>,
        heads: Out<'a, u8>,
        tails: Out<'a, u8>,
        tiles: u64,
        dim: u64,
        alpha: f64,
        beta: f64,
    }
}

kernel_params! {
    pub(crate) struct SpmmFixupParams<'a> {
        offsets: In<'a, u8>,
        cuts: In<'a, u64>,
        heads: In<'a, u8>,
        tails: In<'a, u8>,
        y: Out<'a, u8>,
        tiles: u64,
        dim: u64,
        alpha: f64,
        beta: f64,
        steps: u32,
        wide: u32,
    }
}

pub(crate) static SPMM_PARTITION: Kernel<SpmmPartitionParams<'static>> =
    Kernel::new(&source::SPMM_PARTITION, "spmm_partition");

pub(crate) static SPMV: Kernel<SpmmParams<'static>> = Kernel::new(&source::SPMV, "spmv").with_variants(&[
    &[("REAL", "f32"), ("INDEX", "u32")],
    &[("REAL", "f32"), ("INDEX", "u64")],
    &[("REAL", "f64"), ("INDEX", "u32")],
    &[("REAL", "f64"), ("INDEX", "u64")],
]);

pub(crate) static SPMM: Kernel<SpmmParams<'static>> = Kernel::new(&source::SPMM, "spmm").with_variants(&[
    &[("REAL", "f32"), ("INDEX", "u32"), ("PACK", "1")],
    &[("REAL", "f32"), ("INDEX", "u32"), ("PACK", "4")],
    &[("REAL", "f32"), ("INDEX", "u64"), ("PACK", "1")],
    &[("REAL", "f32"), ("INDEX", "u64"), ("PACK", "4")],
    &[("REAL", "f64"), ("INDEX", "u32"), ("PACK", "1")],
    &[("REAL", "f64"), ("INDEX", "u32"), ("PACK", "2")],
    &[("REAL", "f64"), ("INDEX", "u64"), ("PACK", "1")],
    &[("REAL", "f64"), ("INDEX", "u64"), ("PACK", "2")],
]);

pub(crate) static SPMM_FIXUP: Kernel<SpmmFixupParams<'static>> =
    Kernel::new(&source::SPMM_FIXUP, "spmm_fixup").with_variants(BY_REAL);

/// In a block of `spmv` or `spmm`.
const THREADS: u32 = 128;
const PACK_BYTES: usize = 16;
/// The steps of a warp's tile, in a product with a vector.
const VECTOR_STEPS: u32 = 1024;
/// A row of no more entries is never cut.
const WHOLE_ROW: u32 = 64;

pub(super) fn multiply<T: Real, I: Index>(
    res: &Resources,
    gpu: &Gpu,
    product: &Product<'_, T, I>,
    mut y: ViewMut<'_, T>,
) -> Result<()> {
    let &Product { alpha, a, x, beta, dim } = product;
    let (alpha, beta, wide) = (alpha.to_f64(), beta.to_f64(), I::WIDE as u32);
    let steps = if dim == 1 { VECTOR_STEPS } else { dense_steps(a.pattern(), dim) };
    let tiles = count_tiles(a.pattern(), steps);
    let has_cut_rows = a.pattern().longest_row() > WHOLE_ROW as usize;
    let parts = || has_cut_rows.then(|| Buffer::<T>::scratch(res, tiles.saturating_mul(dim))).transpose();
    let (mut heads, mut tails, own_cuts) = (parts()?, parts()?, OnceLock::new());
    // A solver multiplies by thousands of vectors, each so quickly that finding the cuts again would show.
    let kept = if dim == 1 { a.pattern().vector_cuts() } else { &own_cuts };
    let cuts = match kept.get() {
        Some(cuts) => cuts,
        None => spmm_partition(res, gpu, a.pattern(), steps).map(|cuts| kept.get_or_init(|| cuts))?,
    };
    let (offsets, tile_count) = (a.pattern().offsets().cast().read(gpu)?, tiles as u64);

    let types = 2 * T::WIDE + I::WIDE;
    let (kernel, variant, threads) = if dim == 1 {
        (&SPMV, types, tiles * 32)
    } else {
        let addresses = [interop::address(res, x)?, interop::address(res, y.view())?];
        let packed = (addresses[0] | addresses[1] | (dim * size_of::<T>()) as u64).is_multiple_of(PACK_BYTES as u64);
        let packs = if packed { dim * size_of::<T>() / PACK_BYTES } else { dim };
        (&SPMM, 2 * types + usize::from(packed), tiles.saturating_mul(packs))
    };
    let [heads_out, tails_out] = [&mut heads, &mut tails]
        .map(|parts| parts.as_mut().map_or(Ok(Out::null()), |parts| parts.view_mut().cast().write(gpu)));
    let params = SpmmParams {
        offsets,
        columns: a.pattern().columns().cast().read(gpu)?,
        values: a.values().cast().read(gpu)?,
        x: x.cast().read(gpu)?,
        cuts: cuts.read(gpu)?,
        y: y.reborrow().cast().write(gpu)?,
        heads: heads_out?,
        tails: tails_out?,
        tiles: tile_count,
        dim: dim as u64,
        alpha,
        beta,
    };
    // SAFETY: The pattern is valid, and `x` and `y` have a row for each of its columns and rows. A row ends in one
    // tile. If one can be cut, `heads` and `tails` have a row for each tile. A packed variant has aligned rows.
    unsafe { gpu.launch(kernel, variant, Grid::covering(threads, THREADS as usize, THREADS), params) }?;

    let (Some(heads), Some(tails)) = (heads, tails) else { return Ok(()) };
    let params = SpmmFixupParams {
        offsets,
        cuts: cuts.read(gpu)?,
        heads: heads.view().cast().read(gpu)?,
        tails: tails.view().cast().read(gpu)?,
        y: y.cast().write(gpu)?,
        tiles: tile_count,
        dim: dim as u64,
        alpha,
        beta,
        steps,
        wide,
    };
    // SAFETY: Every tail is written, and the head of each tile in which a cut row ends. Only that tile writes the row.
    unsafe { gpu.launch(&SPMM_FIXUP, T::WIDE, thread_for_each(tiles * 32), params) }
}

/// The steps of a thread's tile. Longer tiles leave less to join, but there must be enough of them to fill a GPU.
fn dense_steps<I: Index>(pattern: &Pattern<I>, dim: usize) -> u32 {
    ((pattern.rows() + pattern.entries()).saturating_mul(dim) >> 21).clamp(64, 512) as u32
}

fn count_tiles<I: Index>(pattern: &Pattern<I>, steps: u32) -> usize {
    (pattern.rows() + pattern.entries()).div_ceil(steps as usize)
}

/// The row and the entry at which each tile starts, and then at which the last one ends.
fn spmm_partition<I: Index>(res: &Resources, gpu: &Gpu, pattern: &Pattern<I>, steps: u32) -> Result<Buffer<u64>> {
    let tiles = count_tiles(pattern, steps);
    let mut cuts = Buffer::scratch(res, 2 * (tiles + 1))?;
    let params = SpmmPartitionParams {
        offsets: pattern.offsets().cast().read(gpu)?,
        cuts: cuts.write(gpu)?,
        rows: pattern.rows() as u64,
        tiles: tiles as u64,
        steps,
        whole_row: WHOLE_ROW,
        wide: I::WIDE as u32,
    };
    // SAFETY: The search reads only the `rows + 1` offsets, and `cuts` has two words for each thread that runs.
    unsafe { gpu.launch(&SPMM_PARTITION, 0, thread_for_each(tiles + 1), params) }?;
    Ok(cuts)
}
