//! Products.

pub(crate) static KERNELS: crate::Kernels = &[];
