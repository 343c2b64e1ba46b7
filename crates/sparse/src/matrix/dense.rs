//! To and from dense matrices.

use rayon::prelude::*;
use warpline_device::{Backend, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::matrix as source;

use super::indices::{IndexOp, gather, map};
use super::{CHUNK, check_fits, flags::nonzero_positions};
use crate::{
    Buffer, Coo, Csr, Error, Index, Matrix, Pattern, Real, Resources, Result, Scratch, ViewMut, thread_for_each,
};

kernel_params! {
    pub(crate) struct CooToDenseParams<'a> {
        rows: In<'a, u8>,
        columns: In<'a, u8>,
        values: In<'a, u8>,
        cells: Out<'a, u8>,
        entries: u64,
        column_count: u64,
        wide: u32,
        wide_values: u32,
    }
}

pub(super) static COO_TO_DENSE: Kernel<CooToDenseParams<'static>> = Kernel::new(&source::COO_TO_DENSE, "coo_to_dense");

impl<T: Real, I: Index> Csr<T, I> {
    /// The cells of `dense` that are not zero, NaN among them. Fails if `I` cannot count them.
    ///
    /// Waits for the GPU once. Scratch memory is 9 bytes for each cell, and up to 16 for each entry.
    ///
    /// ```
    /// # use warpline_sparse::{Csr, Device, Matrix, Resources};
    /// let res = Resources::new(&Device::from_env()?)?;
    /// let dense = Matrix::from_host(&res, &[0f32, 5.0, 0.0, 7.0, 0.0, 0.0], 3)?;
    /// let sparse: Csr<f32> = Csr::from_dense(&res, &dense)?;
    /// assert_eq!(sparse.pattern().columns().to_vec(&res)?, [1, 0]);
    /// assert_eq!(sparse.to_dense(&res)?.to_vec(&res)?, dense.to_vec(&res)?);
    /// # Ok::<(), warpline_sparse::Error>(())
    /// ```
    pub fn from_dense(res: &Resources, dense: &Matrix<T>) -> Result<Self> {
        let _span = tracing::debug_span!("from_dense", cells = dense.view().len()).entered();
        check_fits::<I>("the row count", dense.rows())?;
        check_fits::<I>("the column count", dense.dim())?;
        let cells = nonzero_positions::<T, u64>(res, dense.view())?;
        check_fits::<I>("the count of cells that are not zero", cells.len())?;
        let rows = map(res, cells.view(), IndexOp::Quotient, dense.dim())?;
        let columns = map(res, cells.view(), IndexOp::Remainder, dense.dim())?;
        // SAFETY: `cells` holds rising positions in `dense`, and the three counts fit.
        let (pattern, values) = unsafe {
            let pattern = Pattern::of_rising_entries(res, rows.view(), columns, (dense.rows(), dense.dim()))?;
            (pattern, gather(res, dense.view(), cells.view())?)
        };
        Self::new(pattern, values)
    }

    /// Every cell, row after row. A [`Matrix`] needs a column, so this fails if there is none.
    ///
    /// Waits only where [`Csr::canonical`] does. On a GPU, scratch memory is an index for each entry.
    pub fn to_dense(&self, res: &Resources) -> Result<Matrix<T>> {
        if self.column_count() == 0 {
            return Err(Error::invalid("matrix", "has no columns, but a dense matrix needs at least 1"));
        }
        let mut cells = Buffer::scratch(res, self.cells()?)?;
        self.to_dense_into(res, cells.view_mut())?;
        Matrix::from_buffer(cells, self.column_count())
    }

    /// [`Csr::to_dense`] into `out`, which must have a place for every cell.
    pub fn to_dense_into(&self, res: &Resources, mut out: ViewMut<'_, T>) -> Result<()> {
        let _span = tracing::debug_span!("to_dense", cells = out.len()).entered();
        super::check_len("out", out.len(), self.cells()?, "cells")?;
        let (matrix, width) = (self.as_canonical(res)?, self.column_count());
        let pattern = matrix.pattern();
        match res.backend() {
            _ if out.is_empty() => Ok(()),
            Backend::Cpu(cpu) => {
                let (offsets, columns) = (pattern.offsets().host(cpu)?, pattern.columns().host(cpu)?);
                let values = matrix.values().host(cpu)?;
                out.fill(res, T::ZERO)?;
                let rows = out.host_mut(cpu)?.par_chunks_mut(width).zip(offsets.par_windows(2));
                cpu.install(|| {
                    rows.with_min_len(CHUNK.div_ceil(width)).for_each(|(cells, ends)| {
                        (ends[0].to_usize()..ends[1].to_usize()).for_each(|i| cells[columns[i].to_usize()] = values[i]);
                    });
                });
                Ok(())
            }
            Backend::Cuda(gpu) => {
                let rows = pattern.entry_rows(res)?;
                let (columns, values) = (pattern.columns().cast().read(gpu)?, matrix.values().cast().read(gpu)?);
                out.fill(res, T::ZERO)?;
                let params = CooToDenseParams {
                    rows: rows.view().cast().read(gpu)?,
                    columns,
                    values,
                    cells: out.cast().write(gpu)?,
                    entries: rows.len() as u64,
                    column_count: width as u64,
                    wide: I::WIDE as u32,
                    wide_values: T::WIDE as u32,
                };
                // SAFETY: `out` has every cell of the matrix, which is canonical, so that no two entries share one.
                unsafe { gpu.launch(&COO_TO_DENSE, 0, thread_for_each(rows.len()), params) }
            }
        }
    }

    fn cells(&self) -> Result<usize> {
        let (rows, columns) = (self.rows(), self.column_count());
        let too_many =
            || Error::invalid("matrix", format!("is {rows} x {columns}, more cells than memory can address"));
        rows.checked_mul(columns).ok_or_else(too_many)
    }
}

impl<T: Real, I: Index> Coo<T, I> {
    /// [`Csr::from_dense`], as coordinates.
    pub fn from_dense(res: &Resources, dense: &Matrix<T>) -> Result<Self> {
        Csr::from_dense(res, dense)?.to_coo(res)
    }

    /// [`Coo::to_csr`], and then [`Csr::to_dense`].
    pub fn to_dense(&self, res: &Resources) -> Result<Matrix<T>> {
        self.to_csr(res)?.to_dense(res)
    }
}
