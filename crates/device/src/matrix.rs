//! Dense matrices.

use std::{fmt, sync::Arc};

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
}

impl<T: Plain> Matrix<T> {
    /// Copies `values`, which are rows of `dim` values each, to the device.
    pub fn from_host(res: &Resources, values: &[T], dim: usize) -> Result<Self> {
        check_shape(values.len(), dim)?;
        Self::from_buffer(Buffer::from_host(res, values)?, dim)
    }

    /// Takes `values` as rows of `dim` values each, with no copy.
    pub fn from_buffer(values: Buffer<T>, dim: usize) -> Result<Self> {
        check_shape(values.len(), dim)?;
        Ok(Self { values: Arc::new(values), dim })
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
