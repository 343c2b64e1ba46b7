//! Products with a diagonal matrix.

use super::{check_len, values::scale_each};
use crate::{Csr, Index, Real, Resources, Result, View};

/// The matrix, sorted and merged, with row `r` multiplied by `factors[r]`.
///
/// Waits only where [`Csr::canonical`] does. Scratch memory is an index for each entry.
///
/// ```
/// # use warpline_sparse::{Buffer, Csr, Device, Resources, scale_columns_in_place, scale_rows};
/// let res = Resources::new(&Device::from_env()?)?;
/// let matrix = Csr::from_host(&res, &[0u32, 2, 3], &[0, 1, 1], &[1f32, 2.0, 3.0], 2)?;
/// let factors = Buffer::from_host(&res, &[10.0, 0.5])?;
/// let mut scaled = scale_rows(&res, &matrix, factors.view())?;
/// scale_columns_in_place(&res, &mut scaled, factors.view())?;
/// assert_eq!(scaled.values().to_vec(&res)?, [100.0, 10.0, 0.75]);
/// # Ok::<(), warpline_sparse::Error>(())
/// ```
pub fn scale_rows<T: Real, I: Index>(res: &Resources, matrix: &Csr<T, I>, factors: View<'_, T>) -> Result<Csr<T, I>> {
    let mut scaled = matrix.canonical(res)?;
    scale_rows_in_place(res, &mut scaled, factors)?;
    Ok(scaled)
}

/// The matrix, sorted and merged, with column `c` multiplied by `factors[c]`. Waits only where [`Csr::canonical`] does.
///
/// ```
/// # use warpline_sparse::{Buffer, Csr, Device, Resources, scale_columns, scale_rows_in_place};
/// # let res = Resources::new(&Device::from_env()?)?;
/// let matrix = Csr::from_host(&res, &[0u32, 2], &[0, 1], &[1f32, 2.0], 2)?;
/// let mut scaled = scale_columns(&res, &matrix, Buffer::from_host(&res, &[10.0, 0.5])?.view())?;
/// scale_rows_in_place(&res, &mut scaled, Buffer::from_host(&res, &[-1.0])?.view())?;
/// assert_eq!(scaled.values().to_vec(&res)?, [-10.0, -1.0]);
/// # Ok::<(), warpline_sparse::Error>(())
/// ```
pub fn scale_columns<T: Real, I: Index>(
    res: &Resources,
    matrix: &Csr<T, I>,
    factors: View<'_, T>,
) -> Result<Csr<T, I>> {
    let mut scaled = matrix.canonical(res)?;
    scale_columns_in_place(res, &mut scaled, factors)?;
    Ok(scaled)
}

/// [`scale_rows`] on each stored value. The pattern stays, so plans still take the matrix. Does not wait.
pub fn scale_rows_in_place<T: Real, I: Index>(
    res: &Resources,
    matrix: &mut Csr<T, I>,
    factors: View<'_, T>,
) -> Result<()> {
    let _span = tracing::debug_span!("scale_rows", entries = matrix.entries()).entered();
    check_len("factors", factors.len(), matrix.rows(), "rows")?;
    let rows = matrix.pattern().entry_rows(res)?;
    // SAFETY: Each value has its row, and each row a factor.
    unsafe { scale_each(res, matrix.values_mut(), factors, rows.view()) }
}

/// [`scale_columns`] on each stored value. The pattern stays, so plans still take the matrix. Does not wait.
pub fn scale_columns_in_place<T: Real, I: Index>(
    res: &Resources,
    matrix: &mut Csr<T, I>,
    factors: View<'_, T>,
) -> Result<()> {
    let _span = tracing::debug_span!("scale_columns", entries = matrix.entries()).entered();
    check_len("factors", factors.len(), matrix.column_count(), "columns")?;
    let (pattern, values) = matrix.parts_mut();
    // SAFETY: Each value has its column, and each column a factor.
    unsafe { scale_each(res, values, factors, pattern.columns()) }
}
