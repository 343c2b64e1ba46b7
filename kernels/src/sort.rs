//! Kernels of `warpline-sort`.
