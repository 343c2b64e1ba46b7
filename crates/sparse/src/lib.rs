//! Sparse matrices on a GPU or CPU.
