//! SpMV and SpMM: a sparse matrix times a vector or a dense matrix. A vector is a matrix of one column.

mod cpu;
pub(super) mod cuda;

use warpline_device::Backend;

use super::check_shapes;
use crate::matrix::check_len;
use crate::{Buffer, Csr, Error, Index, Matrix, Real, Resources, Result, Scratch, View, ViewMut};

/// `y = alpha * a * x + beta * y`, where `x` and `y` have rows of `dim` values.
struct Product<'a, T: Real, I: Index> {
    alpha: T,
    a: &'a Csr<T, I>,
    x: View<'a, T>,
    beta: T,
    dim: usize,
}

impl<T: Real, I: Index> Product<'_, T, I> {
    fn write(self, res: &Resources, y: ViewMut<'_, T>) -> Result<()> {
        let product = Product { a: &*self.a.as_canonical(res)?, ..self };
        match res.backend() {
            Backend::Cpu(cpu) => cpu::multiply(cpu, &product, y),
            Backend::Cuda(gpu) => cuda::multiply(res, gpu, &product, y),
        }
    }
}

/// The vector `a * x`. See [`multiply_vector_into`].
pub fn multiply_vector<T: Real, I: Index>(res: &Resources, a: &Csr<T, I>, x: View<'_, T>) -> Result<Buffer<T>> {
    let mut y = Buffer::scratch(res, a.rows())?;
    multiply_vector_into(res, T::ONE, a, x, T::ZERO, y.view_mut())?;
    Ok(y)
}

/// `y = alpha * a * x + beta * y`. A `beta` of 0 ignores what `y` held, even NaN.
///
/// The same inputs give the same bits on every run, though a GPU and a CPU may round differently. It does not wait for
/// the GPU. There, scratch memory is at most a byte for every 64 entries and rows, and the first call allocates as much
/// again, which the pattern keeps for later ones. A matrix that is not canonical costs a [`Csr::canonical`] at each
/// call, so convert it before a loop.
///
/// ```
/// # use warpline_sparse::{Buffer, Csr, Device, Resources, multiply_vector, multiply_vector_into};
/// let res = Resources::new(&Device::from_env()?)?;
/// let a = Csr::from_host(&res, &[0u32, 2, 3], &[0, 2, 1], &[1f32, 2.0, 3.0], 3)?;
/// let x = Buffer::from_host(&res, &[1.0, 10.0, 100.0])?;
/// let mut y = multiply_vector(&res, &a, x.view())?;
/// assert_eq!(y.to_vec(&res)?, [201.0, 30.0]);
///
/// multiply_vector_into(&res, 3.0, &a, x.view(), -1.0, y.view_mut())?;
/// assert_eq!(y.to_vec(&res)?, [402.0, 60.0]);
/// # Ok::<(), warpline_sparse::Error>(())
/// ```
pub fn multiply_vector_into<T: Real, I: Index>(
    res: &Resources,
    alpha: T,
    a: &Csr<T, I>,
    x: View<'_, T>,
    beta: T,
    y: ViewMut<'_, T>,
) -> Result<()> {
    let _span = tracing::debug_span!("multiply_vector", entries = a.entries()).entered();
    check_len("x", x.len(), a.column_count(), "columns")?;
    check_len("y", y.len(), a.rows(), "rows")?;
    Product { alpha, a, x, beta, dim: 1 }.write(res, y)
}

/// The dense matrix `a * x`. See [`multiply_dense_into`].
///
/// ```
/// # use warpline_sparse::{Csr, Device, Matrix, Resources, multiply_dense};
/// let res = Resources::new(&Device::from_env()?)?;
/// let a = Csr::from_host(&res, &[0u32, 2, 3], &[0, 2, 1], &[1f32, 2.0, 3.0], 3)?;
/// let x = Matrix::from_host(&res, &[1.0, 2.0, 10.0, 20.0, 100.0, 200.0], 2)?;
/// assert_eq!(multiply_dense(&res, &a, &x)?.to_vec(&res)?, [201.0, 402.0, 30.0, 60.0]);
/// # Ok::<(), warpline_sparse::Error>(())
/// ```
pub fn multiply_dense<T: Real, I: Index>(res: &Resources, a: &Csr<T, I>, x: &Matrix<T>) -> Result<Matrix<T>> {
    let mut y = Buffer::scratch(res, cells_of_product(a, x)?)?;
    multiply_dense_into(res, T::ONE, a, x, T::ZERO, y.view_mut())?;
    Matrix::from_buffer(y, x.dim())
}

/// `y = alpha * a * x + beta * y`, where `y` holds a row of `x.dim()` values for each row of `a`.
///
/// It behaves as [`multiply_vector_into`] does. Scratch memory is at most one row of `y` and 8 bytes for every 32
/// entries and rows of `a`.
pub fn multiply_dense_into<T: Real, I: Index>(
    res: &Resources,
    alpha: T,
    a: &Csr<T, I>,
    x: &Matrix<T>,
    beta: T,
    y: ViewMut<'_, T>,
) -> Result<()> {
    let _span = tracing::debug_span!("multiply_dense", entries = a.entries(), dim = x.dim()).entered();
    if y.len() != cells_of_product(a, x)? {
        let problem = format!("has {} elements, but the product is {} x {}", y.len(), a.rows(), x.dim());
        return Err(Error::invalid("y", problem));
    }
    Product { alpha, a, x: x.view(), beta, dim: x.dim() }.write(res, y)
}

fn cells_of_product<T: Real, I: Index>(a: &Csr<T, I>, x: &Matrix<T>) -> Result<usize> {
    check_shapes((a.rows(), a.column_count()), "x", (x.rows(), x.dim()))?;
    let too_many = || format!("is {} x {}, more than memory can address", a.rows(), x.dim());
    a.rows().checked_mul(x.dim()).ok_or_else(|| Error::invalid("the product", too_many()))
}
