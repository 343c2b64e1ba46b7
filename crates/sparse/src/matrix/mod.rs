//! Matrices, validated once, and conversions between their forms.

mod csr;
mod pattern;

pub use csr::Csr;
pub use pattern::Pattern;

pub(crate) static KERNELS: crate::Kernels = &[&pattern::cuda::CHECK_PATTERN];
