//! Dense matrices.

use std::ops::RangeBounds;
use std::{fmt, sync::Arc};

use crate::buffer::Span;
use crate::{Buffer, Error, Plain, Resources, Result, View};

/// An immutable, row-major matrix on a device. Clones share its memory.
///
/// ```
/// # use warpline_device::{Device, Error, Matrix, Resources};
/// let res = Resources::new(&Device::auto()?)?;
/// let points = Matrix::from_host(&res, &[0.0f32, 1.0, 2.0, 3.0, 4.0, 5.0], 2)?;
/// assert_eq!((points.rows(), points.dim()), (3, 2));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Matrix<T: Plain> {
    values: Arc<Buffer<T>>,
    dim: usize,
    /// Whether another library still reads the memory.
    is_read_only: bool,
}

impl<T: Plain> Matrix<T> {
    /// Copies `values`, which are rows of `dim` values each, to the device.
    #[track_caller]
    pub fn from_host(res: &Resources, values: &[T], dim: usize) -> Result<Self> {
        check_shape(values.len(), dim)?;
        Self::from_buffer(Buffer::from_host(res, values)?, dim)
    }

    /// A matrix with `value` everywhere.
    #[track_caller]
    pub fn filled(res: &Resources, rows: usize, dim: usize, value: T) -> Result<Self> {
        let too_many =
            || Error::invalid("rows", format!("{rows}, of {dim} values each, is more than memory can address"));
        Self::from_buffer(Buffer::filled(res, rows.checked_mul(dim).ok_or_else(too_many)?, value)?, dim)
    }

    /// Takes `values` as rows of `dim` values each, with no copy.
    pub fn from_buffer(values: Buffer<T>, dim: usize) -> Result<Self> {
        check_shape(values.len(), dim)?;
        Ok(Self { values: Arc::new(values), dim, is_read_only: false })
    }

    pub(crate) fn read_only(values: Buffer<T>, dim: usize) -> Result<Self> {
        Ok(Self { is_read_only: true, ..Self::from_buffer(values, dim)? })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.values.len() / self.dim
    }

    /// The number of values in a row.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// All the values, row after row.
    pub fn view(&self) -> View<'_, T> {
        self.values.view()
    }

    /// The values of one row. Panics if there is no such row.
    #[track_caller]
    pub fn row(&self, row: usize) -> View<'_, T> {
        self.slice_rows(row..=row)
    }

    /// The values of some rows. Panics if `rows` is out of bounds.
    #[track_caller]
    pub fn slice_rows(&self, rows: impl RangeBounds<usize>) -> View<'_, T> {
        let Span { offset: first, len } = Span { offset: 0, len: self.rows() }.slice::<u8>(rows);
        self.values.slice(first * self.dim..(first + len) * self.dim)
    }

    /// The values, to change or resize. They are copied only if a clone or another library shares them.
    ///
    /// ```
    /// # use warpline_device::{Device, Matrix, Resources};
    /// # let res = Resources::new(&Device::auto()?)?;
    /// let mut values = Matrix::from_host(&res, &[1u8, 2], 2)?.into_buffer(&res)?;
    /// values.extend_from_host(&res, &[3, 4])?;
    /// assert_eq!(Matrix::from_buffer(values, 2)?.row(1).to_vec(&res)?, [3, 4]);
    /// # Ok::<(), warpline_device::Error>(())
    /// ```
    #[track_caller]
    pub fn into_buffer(self, res: &Resources) -> Result<Buffer<T>> {
        match Arc::try_unwrap(self.values) {
            Ok(values) if self.is_read_only => values.view().to_buffer(res),
            Ok(values) => Ok(values),
            Err(shared) => shared.view().to_buffer(res),
        }
    }

    /// Copies all the values to the host, row after row. Waits for the device.
    pub fn to_vec(&self, res: &Resources) -> Result<Vec<T>> {
        self.values.to_vec(res)
    }
}

fn check_shape(len: usize, dim: usize) -> Result<()> {
    if dim == 0 {
        return Err(Error::invalid("dim", "must be at least 1"));
    }
    if !len.is_multiple_of(dim) {
        return Err(Error::invalid("dim", format!("is {dim}, which does not divide {len} values into whole rows")));
    }
    Ok(())
}

impl<T: Plain> fmt::Debug for Matrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Matrix").field("rows", &self.rows()).field("dim", &self.dim).finish_non_exhaustive()
    }
}
