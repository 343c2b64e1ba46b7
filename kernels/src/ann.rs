//! Kernels of `warpline-ann`.
