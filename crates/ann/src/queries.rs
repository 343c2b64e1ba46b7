//! Queries that have been checked.

use std::fmt;

use warpline_device::{Matrix, Resources, Result};

use crate::ElementType;
use crate::rows::Rows;
use crate::sample;
use crate::survey::check_finite;
use crate::vectors::{Element, Vectors};

/// Queries that are known to be finite, so that a graph search with them never waits for the GPU.
///
/// They may have any element type: they are compared with the rows by value.
#[derive(Clone)]
pub struct Queries(Matrix<f32>);

impl Queries {
    /// Checks the rows of `matrix`, and waits for the result. An `f32` matrix is shared, and any other copied.
    pub fn new<T: Element>(res: &Resources, matrix: &Matrix<T>) -> Result<Self> {
        let _span = tracing::debug_span!("check_queries", rows = matrix.rows()).entered();
        let vectors = T::erase(matrix);
        if matches!(vectors.rows().kind, ElementType::F32 | ElementType::F16) {
            check_finite(res, vectors.rows(), "queries")?;
        }
        match vectors {
            Vectors::F32(floats) => Ok(Self(floats)),
            other => Ok(Self(Matrix::from_buffer(other.rows().widen(res)?, matrix.dim())?)),
        }
    }

    /// The number of queries.
    pub fn len(&self) -> usize {
        self.0.rows()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of values in each.
    pub fn dim(&self) -> usize {
        self.0.dim()
    }

    /// At most `count` of the queries, evenly spread, and the same ones each time.
    pub fn sample(&self, res: &Resources, count: usize) -> Result<Self> {
        let values = self.rows().gather(res, &sample::ids(self.len(), count, 3))?;
        Ok(Self(Matrix::from_buffer(values, self.dim())?))
    }

    pub(crate) fn rows(&self) -> Rows<'_> {
        Rows::of_floats(self.0.view(), self.dim())
    }
}

impl fmt::Debug for Queries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queries").field("len", &self.len()).field("dim", &self.dim()).finish()
    }
}

/// What a search takes: a [`Matrix`], which is checked on each call, or [`Queries`], which were checked once.
pub trait AsQueries: Checked {}

pub trait Checked {
    fn checked(&self, res: &Resources) -> Result<Queries>;
}

impl AsQueries for Queries {}

impl Checked for Queries {
    fn checked(&self, _: &Resources) -> Result<Queries> {
        Ok(self.clone())
    }
}

impl<T: Element> AsQueries for Matrix<T> {}

impl<T: Element> Checked for Matrix<T> {
    fn checked(&self, res: &Resources) -> Result<Queries> {
        Queries::new(res, self)
    }
}
