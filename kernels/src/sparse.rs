//! Kernels of `warpline-sparse`.
