//! Products of a sparse matrix with a vector (SpMV), a dense matrix (SpMM) or a sparse one (SpGEMM), and BLAS level 1.

mod spgemm;
mod spmm;
mod vector;

pub use spgemm::{MultiplyPlan, multiply};
pub use spmm::{multiply_dense, multiply_dense_into, multiply_vector, multiply_vector_into};
pub use vector::{Scalar, axpby, axpy, dot, dot_into};

use crate::{Error, Result};

pub(crate) static KERNELS: crate::Kernels = &[
    &spmm::cuda::SPMM_PARTITION,
    &spmm::cuda::SPMV,
    &spmm::cuda::SPMM,
    &spmm::cuda::SPMM_FIXUP,
    &spgemm::factors::RANK_COLUMNS,
    &spgemm::cuda::COUNT_TERMS,
    &spgemm::cuda::symbolic::LIST_ROWS,
    &spgemm::cuda::symbolic::HASH_COLUMNS,
    &spgemm::cuda::symbolic::BITMAP_COLUMNS,
    &spgemm::cuda::numeric::LIST_TILES,
    &spgemm::cuda::numeric::SUM_TILES,
    &spgemm::cuda::expand::COUNT_LISTED,
    &spgemm::cuda::expand::EXPAND_TERMS,
    &spgemm::cuda::compress::COMPRESS_KEYS,
    &spgemm::cuda::compress::COMPRESS_VALUES,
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
