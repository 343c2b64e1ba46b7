//! Two matrices, made ready for their distances.

use std::{fmt, ops::Range};

use warpline_device::Backend;

use super::index::InvertedIndex;
use super::statistics::WithStatistics;
use super::{Metric, check_cells, cpu, cuda};
use crate::{Buffer, Csr, Error, Index, Real, Resources, Result, ViewMut};

/// The distances between two matrices' rows, to compute a range of queries at a time.
///
/// This serves a result that is larger than memory. A distance has the same bits in every range that holds it, and is
/// that of [`pairwise_distances`](crate::pairwise_distances). Any number of threads may share it.
///
/// ```
/// # use warpline_sparse::{Buffer, Csr, Device, Metric, PreparedDistances, Resources};
/// let res = Resources::new(&Device::from_env()?)?;
/// let matrix = Csr::from_host(&res, &[0u32, 1, 2, 2], &[0, 2], &[3f64, 4.0], 3)?;
/// let prepared = PreparedDistances::new(&res, &matrix, &matrix, Metric::Manhattan)?;
/// let mut line = Buffer::filled(&res, matrix.rows(), 0.0)?;
/// prepared.compute_into(&res, 1..2, line.view_mut())?;
/// assert_eq!(line.to_vec(&res)?, [7.0, 0.0, 4.0]);
/// # Ok::<(), warpline_sparse::Error>(())
/// ```
pub struct PreparedDistances<'a, T: Real, I: Index = u32> {
    pub(super) metric: Metric,
    pub(super) rows: WithStatistics<'a, T, I>,
    /// `None` if the queries are the rows.
    pub(super) separate_queries: Option<WithStatistics<'a, T, I>>,
    pub(super) index: InvertedIndex<T>,
}

impl<'a, T: Real, I: Index> PreparedDistances<'a, T, I> {
    /// Sums each row, and indexes `matrix` by column. For one matrix, pass it twice.
    ///
    /// Fails if the widths differ, and names the lowest row that holds NaN, infinity, or a negative value that the metric
    /// refuses. It waits once for that answer, and once for each matrix that is not canonical, which it copies.
    /// It holds about 40 bytes for each entry of `matrix`, and 24 for each row of both (128 for Chebyshev).
    pub fn new(res: &Resources, queries: &'a Csr<T, I>, matrix: &'a Csr<T, I>, metric: Metric) -> Result<Self> {
        let _span = tracing::debug_span!("prepare_distances", rows = matrix.rows(), metric = metric.name()).entered();
        let metric = metric.checked()?;
        if queries.column_count() != matrix.column_count() {
            return Err(Error::dimension_mismatch(matrix.column_count(), queries.column_count()));
        }
        let mut faults = Buffer::filled(res, 2, 0)?;
        let separate_queries = (!std::ptr::eq(queries, matrix))
            .then(|| WithStatistics::new(res, queries, metric, faults.slice_mut(..1)))
            .transpose()?;
        let rows = WithStatistics::new(res, matrix, metric, faults.slice_mut(1..))?;
        let prepared = Self { metric, index: InvertedIndex::new(res, &rows, metric)?, rows, separate_queries };
        let faults = faults.to_vec(res)?;
        prepared.rows.check(res, "matrix", metric, faults[1])?;
        prepared.queries().check(res, "queries", metric, faults[0])?;
        Ok(prepared)
    }

    /// Writes the distances from these queries to every row, query after query. Does not wait for the device.
    ///
    /// On a GPU, scratch memory is at most 16 bytes for each query and 512 rows.
    pub fn compute_into(&self, res: &Resources, queries: Range<usize>, out: ViewMut<'_, T>) -> Result<()> {
        let _span = tracing::debug_span!("distances", queries = queries.len(), cells = out.len()).entered();
        let count = self.queries().matrix.rows();
        if queries.start > queries.end || queries.end > count {
            return Err(Error::invalid("queries", format!("is {queries:?}, but must be a range within 0..{count}")));
        }
        check_cells("out", out.len(), queries.len(), self.rows.matrix.rows())?;
        if out.is_empty() {
            return Ok(());
        }
        match res.backend() {
            Backend::Cpu(cpu) => cpu::pairwise(cpu, self, queries, out),
            Backend::Cuda(gpu) => cuda::pairwise::pairwise(res, gpu, self, queries, out),
        }
    }

    pub(super) fn queries(&self) -> &WithStatistics<'a, T, I> {
        self.separate_queries.as_ref().unwrap_or(&self.rows)
    }
}

impl<T: Real, I: Index> fmt::Debug for PreparedDistances<'_, T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PreparedDistances({} x {}, {})", self.queries().matrix.rows(), self.rows.matrix.rows(), self.metric)
    }
}
