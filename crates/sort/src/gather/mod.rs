//! Moving rows by position.

pub(crate) static KERNELS: crate::Kernels = &[];
