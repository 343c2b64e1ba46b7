//! Validation in a launch for each array, and one wait.

use warpline_device::{Gpu, Grid, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::matrix as source;

use super::{Array, Report};
use crate::{Buffer, Index, Resources, Result};

const THREADS: u32 = 256;
/// The words of `Report` in `report.cuh`.
const WORDS: usize = 3;

kernel_params! {
    pub(crate) struct CheckRowsParams<'a> {
        offsets: In<'a, u8>,
        columns: In<'a, u8>,
        reports: Out<'a, u64>,
        rows: u64,
        entries: u64,
        wide: u32,
    }
}

kernel_params! {
    pub(crate) struct CheckIndicesParams<'a> {
        indices: In<'a, u8>,
        reports: Out<'a, u64>,
        n: u64,
        bound: u64,
        wide: u32,
    }
}

pub(crate) static CHECK_ROWS: Kernel<CheckRowsParams<'static>> = Kernel::new(&source::CHECK_ROWS, "check_rows");
pub(crate) static CHECK_INDICES: Kernel<CheckIndicesParams<'static>> =
    Kernel::new(&source::CHECK_INDICES, "check_indices");

pub(super) fn validate<I: Index>(res: &Resources, gpu: &Gpu, arrays: [Array<'_, I>; 2]) -> Result<[Report; 2]> {
    let grid = |len: usize| Grid::new(len.div_ceil(THREADS as usize).min(8 * gpu.multiprocessors()), THREADS);
    let mut words = Buffer::filled(res, arrays.len() * WORDS, 0u64)?;
    for (at, array) in arrays.into_iter().enumerate() {
        let (reports, wide) = (words.slice_mut(at * WORDS..).write(gpu)?, I::WIDE as u32);
        match array {
            Array::Offsets { offsets, columns } => {
                let params = CheckRowsParams {
                    offsets: offsets.cast().read(gpu)?,
                    columns: columns.cast().read(gpu)?,
                    reports,
                    rows: offsets.len() as u64 - 1,
                    entries: columns.len() as u64,
                    wide,
                };
                // SAFETY: The kernel reads `rows + 1` offsets, and only columns that it has found to be below `entries`.
                unsafe { gpu.launch(&CHECK_ROWS, 0, grid(offsets.len()), params) }?;
            }
            Array::Indices { indices, bound, .. } => {
                let (n, bound) = (indices.len() as u64, bound as u64);
                let params = CheckIndicesParams { indices: indices.cast().read(gpu)?, reports, n, bound, wide };
                // SAFETY: The kernel reads `n` indices, and writes its three words atomically.
                unsafe { gpu.launch(&CHECK_INDICES, 0, grid(indices.len()), params) }?;
            }
        }
    }
    let words = words.to_vec(res)?;
    Ok([0, WORDS].map(|at| Report {
        fault: (words[at] != 0).then_some(!words[at] as usize),
        descents: words[at + 1] as usize,
        longest: words[at + 2] as usize,
    }))
}
