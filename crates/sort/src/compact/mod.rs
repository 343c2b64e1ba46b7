//! Keeping some rows of several columns.

pub(crate) static KERNELS: crate::Kernels = &[];
