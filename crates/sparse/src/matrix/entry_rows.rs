//! CSR to COO: from a pattern's offsets to the row of each entry.

use std::ops::Range;

use rayon::prelude::*;
use warpline_device::{Backend, Gpu, Grid, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::matrix as source;

use super::{BY_INDEX, CHUNK};
use crate::{Buffer, Index, Pattern, Resources, Result, Scratch, thread_for_each};

/// The entries of a warp, and the warps of a block, in `entry_rows.cu`.
const RUN: usize = 16 * 32;
const WARPS: usize = 8;

kernel_params! {
    pub(crate) struct RunRowsParams<'a> {
        offsets: In<'a, u8>,
        out: Out<'a, u8>,
        rows: u64,
        run: u64,
        n: u64,
        wide: u32,
    }
}

kernel_params! {
    pub(crate) struct EntryRowsParams<'a> {
        offsets: In<'a, u8>,
        run_rows: In<'a, u8>,
        out: Out<'a, u8>,
        entries: u64,
    }
}

pub(super) static RUN_ROWS: Kernel<RunRowsParams<'static>> = Kernel::new(&source::RUN_ROWS, "run_rows");
pub(super) static ENTRY_ROWS: Kernel<EntryRowsParams<'static>> =
    Kernel::new(&source::ENTRY_ROWS, "entry_rows").with_variants(BY_INDEX);

impl<I: Index> Pattern<I> {
    /// The row of each entry. Does not wait.
    pub(crate) fn entry_rows(&self, res: &Resources) -> Result<Buffer<I>> {
        let mut out = Buffer::scratch(res, self.entries())?;
        match res.backend() {
            _ if out.is_empty() => {}
            Backend::Cpu(cpu) => {
                let (offsets, chunks) = (self.offsets().host(cpu)?, out.host_mut(cpu)?.par_chunks_mut(CHUNK));
                cpu.install(|| {
                    chunks.enumerate().for_each(|(chunk, out)| {
                        let first = chunk * CHUNK;
                        for (row, entries) in row_ranges(offsets, first..first + out.len()) {
                            out[entries.start - first..entries.end - first].fill(I::from_usize(row));
                        }
                    });
                });
            }
            Backend::Cuda(gpu) => {
                let run_rows = run_rows(res, gpu, self, RUN)?;
                let params = EntryRowsParams {
                    offsets: self.offsets().cast().read(gpu)?,
                    run_rows: run_rows.view().cast().read(gpu)?,
                    out: out.view_mut().cast().write(gpu)?,
                    entries: self.entries() as u64,
                };
                let grid = Grid::covering(self.entries(), WARPS * RUN, 32 * WARPS as u32);
                // SAFETY: The pattern is valid, `run_rows` is for the kernel's runs, and `out` has a place for each entry.
                unsafe { gpu.launch(&ENTRY_ROWS, I::WIDE, grid, params) }?;
            }
        }
        Ok(out)
    }
}

/// What `entry_rows.cuh` needs for runs of `run` entries. The pattern must have an entry.
pub(crate) fn run_rows<I: Index>(res: &Resources, gpu: &Gpu, pattern: &Pattern<I>, run: usize) -> Result<Buffer<I>> {
    let n = pattern.entries().div_ceil(run) + 1;
    let mut out = Buffer::<I>::scratch(res, n)?;
    let params = RunRowsParams {
        offsets: pattern.offsets().cast().read(gpu)?,
        out: out.view_mut().cast().write(gpu)?,
        rows: pattern.rows() as u64,
        run: run as u64,
        n: n as u64,
        wide: I::WIDE as u32,
    };
    // SAFETY: A pattern with an entry has a row. The search reads only offsets below `rows`, and `out` holds `n`.
    unsafe { gpu.launch(&RUN_ROWS, 0, thread_for_each(n), params) }?;
    Ok(out)
}

/// Cuts a range of entries at the ends of rows, and gives each part with its row.
pub(crate) fn row_ranges<I: Index>(
    offsets: &[I],
    entries: Range<usize>,
) -> impl Iterator<Item = (usize, Range<usize>)> {
    let first_row = offsets.partition_point(|offset| offset.to_usize() <= entries.start) - 1;
    let rows = (first_row..).zip(offsets[first_row..].windows(2));
    rows.take_while(move |(_, ends)| ends[0].to_usize() < entries.end)
        .map(move |(row, ends)| (row, ends[0].to_usize().max(entries.start)..ends[1].to_usize().min(entries.end)))
}
