//! Sums of matrices.

pub(crate) static KERNELS: crate::Kernels = &[];
