//! A matrix whose element type is a run-time value, as a NumPy array's or a tensor's is.

use std::fmt;

use warpline_device::{Buffer, Error, Matrix, Resources, Result, View};

use super::{Element, ElementType, Vectors};

/// A [`Matrix`] of any [`Element`] type. Clones share its memory.
///
/// A search takes it as queries. [`Index::build_any`](crate::Index::build_any) and
/// [`Index::add_any`](crate::Index::add_any) take it as vectors.
///
/// ```
/// # use warpline_ann::*;
/// # let res = Resources::new(&Device::auto()?)?;
/// let vectors = AnyMatrix::from_host(&res, "u8".parse()?, &[1, 2, 9], 1)?;
/// let index = Index::build_any(&res, &vectors, None, &BuildParams::new(Metric::L2))?;
/// let queries = AnyMatrix::from(Matrix::from_host(&res, &[8.0f32], 1)?);
/// assert_eq!(index.search(&res, &queries, &SearchParams::new(1))?.ids().to_vec(&res)?, [2]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct AnyMatrix(pub(crate) Vectors);

impl AnyMatrix {
    /// Copies `bytes`, which are rows of `dim` values of type `element`, to the device. They need not be aligned.
    #[track_caller]
    pub fn from_host(res: &Resources, element: ElementType, bytes: &[u8], dim: usize) -> Result<Self> {
        if !bytes.len().is_multiple_of(element.bytes()) {
            return Err(Error::invalid("bytes", format!("are {}, which is no whole number of {element}", bytes.len())));
        }
        Vectors::from_bytes(element, Buffer::from_host(res, bytes)?, dim).map(Self)
    }

    /// Shares the `len` values of type `element` at `address` on a GPU, as rows of `dim` each, with no copy.
    ///
    /// # Safety
    /// As for [`matrix_from_raw`](warpline_device::interop::matrix_from_raw), which also says when `owner` is dropped.
    pub unsafe fn from_raw(
        res: &Resources,
        element: ElementType,
        address: u64,
        len: usize,
        dim: usize,
        owner: impl Send + 'static,
    ) -> Result<Self> {
        // SAFETY: The caller's promises are the same.
        unsafe { Vectors::from_raw(res, element, address, len, dim, owner) }.map(Self)
    }

    /// The type of its values.
    pub fn element_type(&self) -> ElementType {
        self.0.rows().kind
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.0.rows().len()
    }

    /// The number of values in a row.
    pub fn dim(&self) -> usize {
        self.0.rows().dim
    }

    /// The bytes of all the values, row after row.
    pub fn bytes(&self) -> View<'_, u8> {
        self.0.rows().values
    }

    /// The same memory as a typed matrix, if its values are of type `T`.
    pub fn downcast<T: Element>(&self) -> Option<Matrix<T>> {
        (self.element_type() == T::TYPE).then(|| T::restore(self.0.clone()))
    }
}

impl<T: Element> From<Matrix<T>> for AnyMatrix {
    fn from(matrix: Matrix<T>) -> Self {
        Self(T::erase(&matrix))
    }
}

impl fmt::Debug for AnyMatrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "AnyMatrix({} x {} {})", self.rows(), self.dim(), self.element_type())
    }
}
