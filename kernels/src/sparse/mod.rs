//! Kernels of `warpline-sparse`.

pub mod add;
pub mod distance;
pub mod matrix;
pub mod multiply;
pub mod transpose;
pub mod union_find;
