//! Products of a sparse matrix with a vector, a dense matrix or another sparse one, and the rest of a solver's loop.

mod dense;
mod sparse;
mod vector;

pub use dense::{multiply_dense, multiply_dense_into, multiply_vector, multiply_vector_into};
pub use sparse::{MultiplyPlan, multiply};
pub use vector::{Scalar, axpby, axpy, dot, dot_into};

use crate::{Error, Result};

pub(crate) static KERNELS: crate::Kernels = &[
    &dense::cuda::CUT_ROWS,
    &dense::cuda::TIMES_VECTOR,
    &dense::cuda::TIMES_DENSE,
    &dense::cuda::JOIN_ROWS,
    &sparse::factors::RANK_COLUMNS,
    &sparse::cuda::COUNT_TERMS,
    &sparse::cuda::columns::LIST_ROWS,
    &sparse::cuda::columns::HASH_COLUMNS,
    &sparse::cuda::columns::MARK_COLUMNS,
    &sparse::cuda::strips::LIST_STRIPS,
    &sparse::cuda::strips::SUM_STRIPS,
    &sparse::cuda::slices::COUNT_LISTED,
    &sparse::cuda::slices::EXPAND_TERMS,
    &sparse::cuda::sorted::PLACE_KEYS,
    &sparse::cuda::sorted::ADD_SORTED,
    &vector::axpby::AXPBY,
    &vector::dot::DOT,
];

/// Fails unless the right factor, `name`, has a row for each column of the left. Shapes are rows and columns.
fn check_shapes(left: (usize, usize), name: &'static str, right: (usize, usize)) -> Result<()> {
    if left.1 == right.0 {
        return Ok(());
    }
    let problem = format!("is {} x {}, but a is {} x {}", right.0, right.1, left.0, left.1);
    Err(Error::invalid(name, problem + "; a product needs a row of it for each column of a"))
}
