//! Reduce and segmented reduce: one result for a column, or for each of its segments.

use crate::scan::{Job, Output};
use crate::{
    AnyColumn, BitmapBuffer, Buffer, Column, ColumnBuffer, Element, Offsets, Operator, Plain, Resources, Result,
    Scratch, ViewMut, check_len,
};

/// The sum, minimum or maximum of the rows that are not null, or `None` if there are none. It waits for the GPU.
///
/// The scratch memory of every reduction is under 1% of the values and the offsets.
///
/// ```
/// # use warpline_sort::{ColumnBuffer, Device, Operator, Resources, argmax, reduce};
/// let res = Resources::new(&Device::from_env()?)?;
/// let values = ColumnBuffer::from_host(&res, &[Some(2.5f32), None, Some(4.0), Some(4.0)])?;
/// assert_eq!(reduce(&res, &values, Operator::Sum)?, Some(10.5));
/// assert_eq!(argmax(&res, &values)?, Some(2));
/// # Ok::<(), warpline_sort::Error>(())
/// ```
pub fn reduce<'a, T: Element>(
    res: &Resources,
    values: impl Into<Column<'a, T>>,
    operator: Operator,
) -> Result<Option<T>> {
    only(res, &results(res, values.into().into(), None, operator, Output::Totals)?)
}

/// [`reduce`] into the one element of `out`, with no wait. With no valid row, that is the operator's identity.
pub fn reduce_into<'a, T: Element>(
    res: &Resources,
    values: impl Into<Column<'a, T>>,
    out: ViewMut<'_, T>,
    operator: Operator,
) -> Result<()> {
    results_into(res, values.into().into(), None, out, operator)
}

/// [`reduce`] for each segment, with no wait, and at much the same speed for any mix of lengths. A segment with no valid
/// row gives a null, whose value is the operator's identity.
///
/// To reduce by key, pass the [`offsets`](crate::Runs::offsets) of the keys' runs.
///
/// ```
/// # use warpline_sort::{Buffer, Device, Offsets, Operator, Resources, segmented_argmin, segmented_reduce};
/// let res = Resources::new(&Device::from_env()?)?;
/// let values = Buffer::from_host(&res, &[3, 1, 2, 5])?;
/// let offsets = Buffer::from_host(&res, &[0u32, 3, 3, 4])?;
/// let offsets = Offsets::new(&res, offsets.view())?;
/// let sums = segmented_reduce(&res, &values, offsets, Operator::Sum)?;
/// assert_eq!(sums.view().to_vec(&res)?, [Some(6), None, Some(5)]);
/// assert_eq!(segmented_argmin(&res, &values, offsets)?.view().to_vec(&res)?, [Some(1), None, Some(3)]);
/// # Ok::<(), warpline_sort::Error>(())
/// ```
pub fn segmented_reduce<'a, T: Element>(
    res: &Resources,
    values: impl Into<Column<'a, T>>,
    offsets: Offsets<'_>,
    operator: Operator,
) -> Result<ColumnBuffer<T>> {
    results(res, values.into().into(), Some(offsets), operator, Output::Totals)
}

/// [`segmented_reduce`] into `out`, which must have an element for each segment. One with no valid row gets the
/// operator's identity.
pub fn segmented_reduce_into<'a, T: Element>(
    res: &Resources,
    values: impl Into<Column<'a, T>>,
    offsets: Offsets<'_>,
    out: ViewMut<'_, T>,
    operator: Operator,
) -> Result<()> {
    results_into(res, values.into().into(), Some(offsets), out, operator)
}

/// The row of the first NaN, or else of the first least value; `None` if no row is valid. It waits for the GPU.
///
/// ```
/// # use warpline_sort::{Buffer, Device, Resources, argmax, argmin};
/// # let res = Resources::new(&Device::from_env()?)?;
/// let values = Buffer::from_host(&res, &[2.0f32, 1.0, 1.0, f32::NAN])?;
/// assert_eq!((argmin(&res, values.slice(..3))?, argmax(&res, values.slice(..3))?), (Some(1), Some(0)));
/// assert_eq!(argmin(&res, &values)?, Some(3));
/// # Ok::<(), warpline_sort::Error>(())
/// ```
pub fn argmin<'a, T: Element>(res: &Resources, values: impl Into<Column<'a, T>>) -> Result<Option<usize>> {
    extreme_row(res, values.into().into(), Operator::Min)
}

/// The row of the first NaN, or else of the first greatest value; `None` if no row is valid. It waits for the GPU.
pub fn argmax<'a, T: Element>(res: &Resources, values: impl Into<Column<'a, T>>) -> Result<Option<usize>> {
    extreme_row(res, values.into().into(), Operator::Max)
}

/// [`argmin`] for each segment, with no wait. Rows count from the start of the column, so they can be gathered. A
/// segment with no valid row gives a null, whose value is 0.
pub fn segmented_argmin<'a, T: Element>(
    res: &Resources,
    values: impl Into<Column<'a, T>>,
    offsets: Offsets<'_>,
) -> Result<ColumnBuffer<u64>> {
    results(res, values.into().into(), Some(offsets), Operator::Min, Output::Rows)
}

/// [`argmax`] for each segment, in the form of [`segmented_argmin`].
///
/// ```
/// # use warpline_sort::{Buffer, Device, Offsets, Resources, segmented_argmax};
/// # let res = Resources::new(&Device::from_env()?)?;
/// let (values, offsets) = (Buffer::from_host(&res, &[3, 1, 2, 5])?, Buffer::from_host(&res, &[0u32, 2, 4])?);
/// let rows = segmented_argmax(&res, &values, Offsets::new(&res, offsets.view())?)?;
/// assert_eq!(rows.view().to_vec(&res)?, [Some(0), Some(3)]);
/// # Ok::<(), warpline_sort::Error>(())
/// ```
pub fn segmented_argmax<'a, T: Element>(
    res: &Resources,
    values: impl Into<Column<'a, T>>,
    offsets: Offsets<'_>,
) -> Result<ColumnBuffer<u64>> {
    results(res, values.into().into(), Some(offsets), Operator::Max, Output::Rows)
}

fn extreme_row(res: &Resources, values: AnyColumn, operator: Operator) -> Result<Option<usize>> {
    Ok(only::<u64>(res, &results(res, values, None, operator, Output::Rows)?)?.map(|row| row as usize))
}

fn only<T: Plain>(res: &Resources, column: &ColumnBuffer<T>) -> Result<Option<T>> {
    Ok(column.view().to_vec(res)?.pop().flatten())
}

fn results<T: Plain>(
    res: &Resources,
    values: AnyColumn,
    offsets: Option<Offsets>,
    operator: Operator,
    output: Output,
) -> Result<ColumnBuffer<T>> {
    let job = Job::new(res, values, offsets, operator, output)?;
    let (mut out, mut validity) =
        (Buffer::<T>::scratch(res, job.segments())?, BitmapBuffer::scratch(res, job.segments())?);
    job.run(res, out.view_mut().cast(), Some(validity.words_mut()))?;
    Ok(ColumnBuffer { values: out, validity: Some(validity) })
}

fn results_into<T: Plain>(
    res: &Resources,
    values: AnyColumn,
    offsets: Option<Offsets>,
    out: ViewMut<T>,
    operator: Operator,
) -> Result<()> {
    let job = Job::new(res, values, offsets, operator, Output::Totals)?;
    check_len("out", out.len(), job.segments())?;
    job.run(res, out.cast(), None)
}
