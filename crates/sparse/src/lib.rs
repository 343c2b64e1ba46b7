//! Sparse matrices on a GPU or CPU.
//!
//! A [`Csr`] matrix is a shared [`Pattern`], validated once, and its own values.
//!
//! ```
//! use warpline_sparse::{Buffer, Csr, Device, Pattern, Resources, transpose};
//!
//! // 1 0 2
//! // 0 0 3
//! let res = Resources::new(&Device::from_env()?)?;
//! let offsets = Buffer::from_host(&res, &[0u32, 2, 3])?;
//! let columns = Buffer::from_host(&res, &[0, 2, 2])?;
//! let matrix = Csr::new(Pattern::new(&res, offsets, columns, 3)?, Buffer::from_host(&res, &[1f32, 2.0, 3.0])?)?;
//!
//! let transposed = transpose(&res, &matrix)?;
//! assert_eq!(transposed.pattern().offsets().to_vec(&res)?, [0, 1, 1, 3]);
//! assert_eq!(transposed.pattern().columns().to_vec(&res)?, [0, 0, 1]);
//! # Ok::<(), warpline_sparse::Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | Build and convert | [`Csr`], [`Coo`], [`Csr::canonical`], [`drop_zeros`] |
//! | Add, multiply and transpose | [`add()`], [`multiply()`], [`transpose()`] |
//! | Repeat those on the same patterns | [`AddPlan`], [`MultiplyPlan`], [`TransposePlan`], [`AssemblyPlan`] |
//! | Multiply by dense operands | [`multiply_vector`], [`multiply_dense`], [`dot`], [`axpby`] |
//! | Read and scale | [`diagonal`], [`row_norms`], [`scale_rows`], [`scale_columns`] |
//! | Compare rows | [`pairwise_distances`], [`nearest_rows`], [`rows_within`], [`group_rows`] |
//!
//! The crates beneath, [`warpline_device`] and [`warpline_sort`], are re-exported under their names.

mod add;
mod distance;
mod matrix;
mod multiply;
mod transpose;
mod union_find;

use warpline_device::{AnyKernel, Grid};
pub use warpline_device::{Buffer, Device, Error, Matrix, Plain, Resources, Result, View, ViewMut};
pub use {warpline_device, warpline_sort};

pub use add::*;
pub use distance::*;
pub use matrix::*;
pub use multiply::*;
pub use transpose::*;
pub use union_find::HostUnionFind;
use union_find::UnionFind;

// SAFETY: Every operation of this crate writes a scratch buffer before it reads or returns it.
warpline_device::declare_scratch!(unsafe);

/// Compiles every kernel of this crate and of `warpline-sort` into `folder`, and returns the number of variants.
///
/// `arch` names the GPU's architecture, such as 90 for sm_90. This needs NVRTC but no GPU. Named in
/// `WARPLINE_KERNEL_CACHE`, the folder spares a program its first compiles, and serves a host that has only the driver.
///
/// ```no_run
/// let variants = warpline_sparse::precompile("kernel-cache", 90)?;
/// assert!(variants > 0);
/// # Ok::<(), warpline_sparse::Error>(())
/// ```
pub fn precompile(folder: impl AsRef<std::path::Path>, arch: u32) -> Result<usize> {
    warpline_device::precompile(&[&warpline_sort::kernels(), &kernels()], folder.as_ref(), arch)
}

type Kernels = &'static [&'static dyn AnyKernel];

/// Every kernel of this crate.
#[doc(hidden)]
pub fn kernels() -> Vec<&'static dyn AnyKernel> {
    [add::KERNELS, distance::KERNELS, matrix::KERNELS, multiply::KERNELS, transpose::KERNELS, union_find::KERNELS]
        .concat()
}

fn thread_for_each(items: usize) -> Grid {
    const THREADS: u32 = 256;
    Grid::covering(items, THREADS as usize, THREADS)
}
