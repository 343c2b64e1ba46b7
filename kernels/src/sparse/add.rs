//! Sums of matrices.
