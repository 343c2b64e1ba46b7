//! Pairwise distances between the rows of sparse matrices, as in SciPy's `cdist`.
//!
//! A distance is made of each row's own [`statistics`] and of a term for each column that the two rows share, which the
//! [`index`] finds. That form cancels for near-equal rows, so a pair whose result fails its [`error_bound`] is
//! recomputed from the metric's definition.

mod cpu;
mod cuda;
mod drop_self;
mod error_bound;
mod index;
mod metric;
mod nearest;
mod prepared;
mod statistics;
mod tiles;
mod within;

pub use drop_self::drop_self;
pub use metric::Metric;
pub use nearest::{NearestParams, NearestRows, nearest_rows, nearest_rows_into};
pub use prepared::PreparedDistances;
pub use within::{WithinParams, group_rows, rows_within};

use crate::{Buffer, Csr, Error, Index, Real, Resources, Result, Scratch, ViewMut};

pub(crate) static KERNELS: crate::Kernels = &[
    &cuda::prepare::ROW_STATISTICS,
    &cuda::prepare::BUILD_INDEX,
    &cuda::prepare::SPREAD_POSTINGS,
    &cuda::pairwise::PAIRWISE,
    &cuda::pairwise::RECOMPUTE,
    &cuda::pairwise::MIRROR,
    &drop_self::DROP_SELF,
    &cuda::within::WITHIN,
];

/// The distance from each row of `queries` to each row of `matrix`, query after query. For one matrix, pass it twice.
///
/// The work is in proportion to the cells of the result and to the columns that rows share. A result is within 1e-4 of
/// the true one in f32 and 1e-10 in f64, and is the same bits on every run. That bound is relative to the result; for
/// `dot` and `kl`, to the sum of the terms' sizes; and for `cosine` and `correlation`, to 1.
///
/// It waits, fails and takes memory as [`PreparedDistances::new`] does.
///
/// ```
/// # use warpline_sparse::{Csr, Device, Metric, Resources, pairwise_distances};
/// // 3 0 0
/// // 0 0 4
/// let res = Resources::new(&Device::from_env()?)?;
/// let matrix = Csr::from_host(&res, &[0u32, 1, 2], &[0, 2], &[3f32, 4.0], 3)?;
/// let distances = pairwise_distances(&res, &matrix, &matrix, Metric::Euclidean)?;
/// assert_eq!(distances.to_vec(&res)?, [0.0, 5.0, 5.0, 0.0]);
/// # Ok::<(), warpline_sparse::Error>(())
/// ```
pub fn pairwise_distances<T: Real, I: Index>(
    res: &Resources,
    queries: &Csr<T, I>,
    matrix: &Csr<T, I>,
    metric: Metric,
) -> Result<Buffer<T>> {
    let prepared = PreparedDistances::new(res, queries, matrix, metric)?;
    let mut out = Buffer::scratch(res, cells(queries.rows(), matrix.rows())?)?;
    prepared.compute_into(res, 0..queries.rows(), out.view_mut())?;
    Ok(out)
}

/// [`pairwise_distances`] into `out`, which must have an element for each pair.
pub fn pairwise_distances_into<T: Real, I: Index>(
    res: &Resources,
    queries: &Csr<T, I>,
    matrix: &Csr<T, I>,
    out: ViewMut<'_, T>,
    metric: Metric,
) -> Result<()> {
    check_cells("out", out.len(), queries.rows(), matrix.rows())?;
    PreparedDistances::new(res, queries, matrix, metric)?.compute_into(res, 0..queries.rows(), out)
}

fn cells(queries: usize, each: usize) -> Result<usize> {
    queries.checked_mul(each).ok_or_else(|| {
        Error::invalid("the result", format!("has {queries} x {each} cells, more than memory can address"))
    })
}

fn check_cells(name: &'static str, found: usize, queries: usize, each: usize) -> Result<()> {
    let needed = cells(queries, each)?;
    if found == needed {
        return Ok(());
    }
    Err(Error::invalid(name, format!("has {found} elements, but needs {needed}: {each} for each of {queries} queries")))
}
