//! Reductions, histograms and bounds.

pub(crate) static KERNELS: crate::Kernels = &[];
