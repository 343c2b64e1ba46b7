//! Scan, radix sort and top-k on a GPU or CPU.
//!
//! Every operation runs on the device of its [`Resources`], gives the same result on each, and does not wait for a GPU.
//!
//! ```
//! use warpline_sort::{Buffer, Device, Resources, SortOptions, sort_keys};
//!
//! let res = Resources::new(&Device::from_env()?)?;
//! let mut keys = Buffer::from_host(&res, &[7u32, 2, 5])?;
//! sort_keys(&res, keys.view_mut(), &SortOptions::new())?;
//! assert_eq!(keys.to_vec(&res)?, [2, 5, 7]);
//! # Ok::<(), warpline_sort::Error>(())
//! ```

#![allow(unused_imports, dead_code, unused_macros)]

mod columns;
mod compact;
mod expr;
mod gather;
mod offsets;
mod radix;
mod reduce;
mod scan;
mod segmented;
mod tiling;
mod top_k;

pub use half::{bf16, f16};
use warpline_device::AnyKernel;
pub use warpline_device::{Buffer, Device, Error, Plain, Resources, Result, View, ViewMut};

pub use columns::*;
pub use compact::*;
pub use expr::*;
pub use gather::*;
pub use offsets::*;
pub use radix::*;
pub use reduce::*;
pub use scan::*;
pub use segmented::*;
pub use top_k::*;

/// Compiles every kernel of this crate into `folder`, and returns the number of variants.
///
/// `arch` names the GPU's architecture, such as 90 for sm_90. This needs NVRTC but no GPU. Named in
/// `WARPLINE_KERNEL_CACHE`, the folder spares a program its first compiles, and serves a host that has only the driver.
pub fn precompile(folder: impl AsRef<std::path::Path>, arch: u32) -> Result<usize> {
    warpline_device::precompile(&[&kernels()], folder.as_ref(), arch)
}

type Kernels = &'static [&'static dyn AnyKernel];

/// Every kernel of this crate.
#[doc(hidden)]
pub fn kernels() -> Vec<&'static dyn AnyKernel> {
    [
        columns::KERNELS,
        compact::KERNELS,
        expr::KERNELS,
        gather::KERNELS,
        offsets::KERNELS,
        radix::KERNELS,
        reduce::KERNELS,
        scan::KERNELS,
        segmented::KERNELS,
        top_k::KERNELS,
    ]
    .concat()
}

fn check_len(name: &'static str, found: usize, needed: usize) -> Result<()> {
    if found == needed {
        Ok(())
    } else {
        Err(Error::invalid(name, format!("has {found} elements, but needs {needed}")))
    }
}
