//! The descent of a few segments with a large k, in which the whole GPU takes each step.

use warpline_device::{Gpu, Grid};

use super::{Minima, TOP_K_GRID, launch::SelectionParams, variant};
use crate::top_k::{Outputs, Selection};
use crate::{Buffer, Resources, Result, Scratch};

/// As in `top_k_grid.cu`.
const THREADS: usize = 512;
const BIN_BITS: usize = 11;
const HISTOGRAM_WORDS_PER_ROUND: usize = (1 << BIN_BITS) / 2 + 3;
const CANDIDATES_PER_BLOCK: usize = 8 * THREADS;
const BLOCKS_PER_MULTIPROCESSOR: usize = 3;

pub(super) fn descend(
    res: &Resources,
    gpu: &Gpu,
    selection: Selection<'_>,
    out: &mut Outputs<'_>,
    minima: &mut Minima,
    capacity: usize,
) -> Result<()> {
    let (segments, levels) = (selection.shape.segments(), minima.levels + 1);
    let rounds = 8 * selection.keys.element_type.width().max(4) / BIN_BITS + 1;
    let most_shares = (BLOCKS_PER_MULTIPROCESSOR * gpu.multiprocessors()).div_ceil(segments);
    let shares = capacity.div_ceil(CANDIDATES_PER_BLOCK).min(most_shares);
    let mut histograms = Buffer::filled(res, levels * segments * rounds * HISTOGRAM_WORDS_PER_ROUND, 0)?;
    let mut winners = Buffer::scratch(res, 2 * selection.results())?;
    let mut warp_counts = Buffer::scratch(res, segments * shares * THREADS / 32)?;
    for (level, step) in
        (0..levels as u32).rev().flat_map(|level| (0..rounds as u32 + 2).map(move |step| (level, step)))
    {
        let params = SelectionParams {
            workspaces: histograms.write(gpu)?,
            winners: winners.write(gpu)?,
            warp_counts: warp_counts.write(gpu)?,
            capacity: capacity as u32,
            level,
            step,
            shares: shares as u32,
            ..minima.params(gpu, selection, out)?
        };
        // SAFETY: The offsets fit the keys and the outputs, and each segment fits the capacity at a level that was made.
        // The histograms start zeroed, and the steps come in order, so each lists just the winners it has room for.
        unsafe { gpu.launch(&TOP_K_GRID, variant(&selection), Grid::new(segments * shares, THREADS as u32), params) }?;
    }
    Ok(())
}
