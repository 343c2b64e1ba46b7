//! Distances between rows.

pub(crate) static KERNELS: crate::Kernels = &[];
