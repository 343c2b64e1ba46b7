//! Expressions over columns.

pub(crate) static KERNELS: crate::Kernels = &[];
