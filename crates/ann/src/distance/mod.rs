//! Distances: which rows are nearest to a query?
//!
//! Codes are scored on tensor cores or with SIMD, the top k are selected, and those are re-ranked on the true vectors.

pub(crate) mod keys;
pub(crate) mod nearest;
pub(crate) mod rerank;
mod simd;
