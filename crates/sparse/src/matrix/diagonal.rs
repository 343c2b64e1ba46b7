//! The main diagonal.

use rayon::prelude::*;
use warpline_device::{Backend, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::matrix as source;

use super::{CHUNK, check_len};
use crate::{Buffer, Csr, Index, Real, Resources, Result, Scratch, ViewMut, thread_for_each};

kernel_params! {
    pub(crate) struct DiagonalParams<'a> {
        offsets: In<'a, u8>,
        columns: In<'a, u8>,
        values: In<'a, u8>,
        out: Out<'a, u8>,
        n: u64,
        wide: u32,
        wide_values: u32,
    }
}

pub(super) static DIAGONAL: Kernel<DiagonalParams<'static>> = Kernel::new(&source::DIAGONAL, "diagonal");

/// The cells whose row is their column, with 0 for one that is not stored.
///
/// It waits for the GPU, and takes scratch memory, only where [`Csr::canonical`] does.
///
/// ```
/// # use warpline_sparse::{Csr, Device, Resources, diagonal};
/// let res = Resources::new(&Device::from_env()?)?;
/// let matrix = Csr::from_host(&res, &[0u32, 2, 3], &[0, 2, 2], &[1f32, 2.0, 3.0], 3)?;
/// assert_eq!(diagonal(&res, &matrix)?.to_vec(&res)?, [1.0, 0.0]);
/// # Ok::<(), warpline_sparse::Error>(())
/// ```
pub fn diagonal<T: Real, I: Index>(res: &Resources, matrix: &Csr<T, I>) -> Result<Buffer<T>> {
    let mut out = Buffer::scratch(res, matrix.rows().min(matrix.column_count()))?;
    diagonal_into(res, matrix, out.view_mut())?;
    Ok(out)
}

/// [`diagonal`] into `out`, which must be as long as the matrix's shorter side.
pub fn diagonal_into<T: Real, I: Index>(res: &Resources, matrix: &Csr<T, I>, out: ViewMut<'_, T>) -> Result<()> {
    let len = matrix.rows().min(matrix.column_count());
    let _span = tracing::debug_span!("diagonal", len).entered();
    check_len("out", out.len(), len, "cells on its diagonal")?;
    let matrix = matrix.as_canonical(res)?;
    let (offsets, columns, values) = (matrix.pattern().offsets(), matrix.pattern().columns(), matrix.values());
    match res.backend() {
        Backend::Cpu(cpu) => {
            let (offsets, columns, values) = (offsets.host(cpu)?, columns.host(cpu)?, values.host(cpu)?);
            let each = out.host_mut(cpu)?.par_iter_mut().enumerate().with_min_len(CHUNK);
            cpu.install(|| {
                each.for_each(|(row, out)| {
                    let (start, end) = (offsets[row].to_usize(), offsets[row + 1].to_usize());
                    *out =
                        columns[start..end].binary_search(&I::from_usize(row)).map_or(T::ZERO, |at| values[start + at]);
                });
            });
            Ok(())
        }
        Backend::Cuda(gpu) => {
            let params = DiagonalParams {
                offsets: offsets.cast().read(gpu)?,
                columns: columns.cast().read(gpu)?,
                values: values.cast().read(gpu)?,
                out: out.cast().write(gpu)?,
                n: len as u64,
                wide: I::WIDE as u32,
                wide_values: T::WIDE as u32,
            };
            // SAFETY: The matrix is valid and has at least `n` rows, and `out` has `n` elements.
            unsafe { gpu.launch(&DIAGONAL, 0, thread_for_each(len), params) }
        }
    }
}
