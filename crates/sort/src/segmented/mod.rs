//! Sorting each segment.

pub(crate) static KERNELS: crate::Kernels = &[];
