//! All the distances, for as many queries at a time as fit a fixed amount of memory.

use std::ops::Range;

use warpline_device::Backend;

use super::{Metric, PreparedDistances};
use crate::{Buffer, Csr, Error, Index, Real, Resources, Result, Scratch, View};

const GPU_BYTES: usize = 512 << 20;
const CPU_BYTES_PER_THREAD: usize = 8 << 20;

pub(super) struct Tiles<'a, T: Real, I: Index> {
    prepared: PreparedDistances<'a, T, I>,
    cells: Buffer<T>,
    /// The bytes that a tile may take.
    pub budget: usize,
    /// The queries of a whole tile. Never 0.
    pub step: usize,
}

impl<'a, T: Real, I: Index> Tiles<'a, T, I> {
    pub fn new(
        res: &Resources,
        queries: &'a Csr<T, I>,
        matrix: &'a Csr<T, I>,
        metric: Metric,
        budget: Option<usize>,
    ) -> Result<Self> {
        let prepared = PreparedDistances::new(res, queries, matrix, metric)?;
        let budget = budget.unwrap_or_else(|| default_budget(res));
        let step = (budget / size_of::<T>() / matrix.rows().max(1)).min(queries.rows());
        let cells = Buffer::scratch(res, step.max(queries.rows().min(1)) * matrix.rows())?;
        Ok(Self { prepared, cells, budget, step: step.max(1) })
    }

    /// The queries of each tile, from `first` on. There are none if the matrix has no rows.
    pub fn batches(&self, first: usize) -> impl Iterator<Item = Range<usize>> + use<T, I> {
        let (end, step) = (if self.cells.is_empty() { 0 } else { self.prepared.queries().matrix.rows() }, self.step);
        (first..end).step_by(step).map(move |start| start..end.min(start + step))
    }

    pub fn compute(&mut self, res: &Resources, batch: &Range<usize>) -> Result<View<'_, T>> {
        let len = batch.len() * self.prepared.rows.matrix.rows();
        self.prepared.compute_into(res, batch.clone(), self.cells.slice_mut(..len))?;
        Ok(self.cells.slice(..len))
    }
}

fn default_budget(res: &Resources) -> usize {
    let best = match res.backend() {
        Backend::Cpu(cpu) => CPU_BYTES_PER_THREAD * cpu.threads(),
        Backend::Cuda(_) => GPU_BYTES,
    };
    res.device().memory_limit().map_or(best, |limit| best.min(limit / 4))
}

/// Fails unless a `u32` can name each row.
pub(super) fn check_ids(rows: usize) -> Result<()> {
    if u32::try_from(rows).is_ok() {
        return Ok(());
    }
    Err(Error::invalid("matrix", format!("has {rows} rows, but ids reach {}; split it", u32::MAX)))
}
