//! The size of each row.

use warpline_sort::{Operator, segmented_reduce_into};

use super::check_len;
use super::values::{UnaryOp, map_values};
use crate::{Buffer, Csr, Index, Real, Resources, Result, Scratch, ViewMut};

/// A measure of a row's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Norm {
    /// The sum of the magnitudes.
    L1,
    /// The root of the sum of the squares.
    L2,
    /// The greatest magnitude.
    Max,
}

/// Each row's norm, after duplicates are summed. It is 0 for an empty row, and NaN for one that holds NaN.
///
/// Waits only where [`Csr::canonical`] does. Scratch memory is a copy of the values.
///
/// ```
/// # use warpline_sparse::{Csr, Device, Norm, Resources, row_norms};
/// let res = Resources::new(&Device::from_env()?)?;
/// let matrix = Csr::from_host(&res, &[0u32, 2, 2], &[0, 2], &[3f32, -4.0], 3)?;
/// assert_eq!(row_norms(&res, &matrix, Norm::L2)?.to_vec(&res)?, [5.0, 0.0]);
/// # Ok::<(), warpline_sparse::Error>(())
/// ```
pub fn row_norms<T: Real, I: Index>(res: &Resources, matrix: &Csr<T, I>, norm: Norm) -> Result<Buffer<T>> {
    let mut out = Buffer::scratch(res, matrix.rows())?;
    row_norms_into(res, matrix, out.view_mut(), norm)?;
    Ok(out)
}

/// [`row_norms`] into `out`, which must have a place for each row.
pub fn row_norms_into<T: Real, I: Index>(
    res: &Resources,
    matrix: &Csr<T, I>,
    mut out: ViewMut<'_, T>,
    norm: Norm,
) -> Result<()> {
    let _span = tracing::debug_span!("row_norms", entries = matrix.entries()).entered();
    check_len("out", out.len(), matrix.rows(), "rows")?;
    let mut terms = matrix.canonical(res)?;
    map_values(res, terms.values_mut(), if norm == Norm::L2 { UnaryOp::Square } else { UnaryOp::Magnitude })?;
    let operator = if norm == Norm::Max { Operator::Max } else { Operator::Sum };
    segmented_reduce_into(res, terms.values(), terms.pattern().segments(), out.reborrow(), operator)?;
    match norm {
        Norm::L1 => Ok(()),
        Norm::L2 => map_values(res, out, UnaryOp::Root),
        // The greatest of no values is minus infinity.
        Norm::Max => map_values(res, out, UnaryOp::AtLeastZero),
    }
}
