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

mod element;
mod radix;
mod scan;
mod tiling;
mod top_k;

pub use warpline_device::{Buffer, Device, Error, Plain, Resources, Result, View, ViewMut};

pub use element::{Key, Number};
pub use radix::{SortOptions, sort_keys, sort_keys_into, sort_order, sort_order_into, sort_pairs, sort_pairs_into};
pub use scan::{exclusive_sum, exclusive_sum_into};
pub use top_k::{TopK, TopKOptions, top_k, top_k_into};

/// Compiles every kernel of this crate into `folder`, and returns the number of variants.
///
/// `arch` names the GPU's architecture, such as 90 for sm_90. This needs NVRTC but no GPU. Named in
/// `WARPLINE_KERNEL_CACHE`, the folder spares a program its first compiles, and serves a host that has only the driver.
pub fn precompile(folder: impl AsRef<std::path::Path>, arch: u32) -> Result<usize> {
    warpline_device::precompile(&[KERNELS], folder.as_ref(), arch)
}

/// Every kernel of this crate.
#[doc(hidden)]
pub static KERNELS: &[&dyn warpline_device::AnyKernel] = &[
    &scan::cuda::EXCLUSIVE_SUM,
    &radix::cuda::COUNT_DIGITS,
    &radix::cuda::RADIX_PASS,
    &top_k::cuda::TOP_K_WARP,
    &top_k::cuda::TOP_K_BLOCK,
    &top_k::by_sorting::ROWS_OF_ORDER,
    &top_k::by_sorting::TOP_K_GATHER,
];

fn check_len(name: &'static str, found: usize, needed: usize) -> Result<()> {
    if found == needed {
        Ok(())
    } else {
        Err(Error::invalid(name, format!("has {found} elements, but needs {needed}")))
    }
}
