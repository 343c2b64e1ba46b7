//! Sparse matrix addition (SpAdd, cuSPARSE's `csrgeam2`), by merge path.

mod cpu;
mod cuda;
mod merge_path;
mod plan;

pub use plan::AddPlan;

use crate::{Csr, Index, Real, Resources, Result};

pub(crate) static KERNELS: crate::Kernels =
    &[&cuda::SPADD_PARTITION, &cuda::SPADD_SYMBOLIC, &cuda::SPADD_COLUMNS, &cuda::SPADD_NUMERIC];

/// `alpha * a + beta * b`, sorted and merged. To add matrices with the same patterns again, keep an [`AddPlan`].
///
/// The result has an entry wherever either has one, even if the two cancel; [`drop_zeros`](crate::drop_zeros) removes
/// those. Each product is rounded before the sum, as in SciPy, and both back ends give the same bits.
///
/// It waits for the GPU, and takes scratch memory, as [`AddPlan::new`] does.
///
/// ```
/// # use warpline_sparse::{Csr, Device, Resources, add};
/// let res = Resources::new(&Device::from_env()?)?;
/// let a = Csr::from_host(&res, &[0u32, 3], &[2, 0, 2], &[1f32, 2.0, 3.0], 3)?;
/// let b = Csr::from_host(&res, &[0u32, 2], &[1, 2], &[10f32, 20.0], 3)?;
/// let sum = add(&res, 1.0, &a, 0.5, &b)?;
/// assert_eq!(sum.pattern().columns().to_vec(&res)?, [0, 1, 2]);
/// assert_eq!(sum.values().to_vec(&res)?, [2.0, 5.0, 14.0]);
/// # Ok::<(), warpline_sparse::Error>(())
/// ```
pub fn add<T: Real, I: Index>(res: &Resources, alpha: T, a: &Csr<T, I>, beta: T, b: &Csr<T, I>) -> Result<Csr<T, I>> {
    AddPlan::new(res, a.pattern(), b.pattern())?.run(res, alpha, a, beta, b)
}
