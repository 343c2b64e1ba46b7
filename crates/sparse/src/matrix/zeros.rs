//! Removing stored zeros, as SciPy's `eliminate_zeros` does.

use super::{flags::nonzero_positions, indices::gather};
use crate::{Csr, Index, Pattern, Real, Resources, Result};

/// The matrix, sorted and merged, without the entries that are then zero. NaN stays.
///
/// Waits for the GPU once, besides what [`Csr::canonical`] does. Scratch memory is up to three indices for each entry.
///
/// ```
/// # use warpline_sparse::{Csr, Device, Resources, add, drop_zeros};
/// let res = Resources::new(&Device::from_env()?)?;
/// let a = Csr::from_host(&res, &[0u32, 2], &[0, 1], &[1f32, 2.0], 2)?;
/// let b = Csr::from_host(&res, &[0u32, 1], &[0], &[1f32], 2)?;
/// let difference = add(&res, 1.0, &a, -1.0, &b)?;
/// assert_eq!(difference.values().to_vec(&res)?, [0.0, 2.0]);
/// assert_eq!(drop_zeros(&res, &difference)?.values().to_vec(&res)?, [2.0]);
/// # Ok::<(), warpline_sparse::Error>(())
/// ```
pub fn drop_zeros<T: Real, I: Index>(res: &Resources, matrix: &Csr<T, I>) -> Result<Csr<T, I>> {
    let _span = tracing::debug_span!("drop_zeros", entries = matrix.entries()).entered();
    let matrix = matrix.as_canonical(res)?;
    let (pattern, shape) = (matrix.pattern(), (matrix.rows(), matrix.column_count()));
    let kept = nonzero_positions::<T, I>(res, matrix.values())?;
    // SAFETY: `kept` holds rising positions among the entries of a canonical matrix.
    unsafe {
        let rows = gather(res, pattern.entry_rows(res)?.view(), kept.view())?;
        let pattern =
            Pattern::of_rising_entries(res, rows.view(), gather(res, pattern.columns(), kept.view())?, shape)?;
        Csr::new(pattern, gather(res, matrix.values(), kept.view())?)
    }
}
