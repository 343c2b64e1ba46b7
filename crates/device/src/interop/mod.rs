//! Sharing memory and streams with cudarc and other libraries, with no copy. Everything here needs a GPU.
//!
//! | From | To | Function |
//! |---|---|---|
//! | cudarc's stream | [`Resources`] | [`resources_on`] |
//! | [`Resources`] | cudarc's stream | [`cudarc_stream`] |
//! | cudarc's slice | [`Buffer`](crate::Buffer) | [`buffer_from_cudarc`] |
//! | cudarc's slice, shared | [`Matrix`](crate::Matrix) | [`matrix_from_cudarc`] |
//! | cudarc's slice or view | [`View`], [`ViewMut`] | [`with_view`], [`with_view_mut`] |
//! | [`View`], [`ViewMut`] | cudarc's view | [`with_cudarc_view`], [`with_cudarc_view_mut`] |
//! | `CUstream` | [`Resources`] | [`resources_on_raw`] |
//! | [`Resources`] | `CUstream` | [`raw_stream`] |
//! | A device address | [`Buffer`](crate::Buffer) | [`buffer_from_raw`] |
//! | A device address, shared | [`Matrix`](crate::Matrix) | [`wait_for_raw`], then [`matrix_from_raw`] |
//! | [`View`], [`ViewMut`] | A device address | [`address`], [`address_mut`] |
//!
//! The example `share_with_cudarc` lends memory in both directions.
//! Each hand-over orders the two sides' streams on the device; the host does not wait. A buffer is lent to cudarc, and
//! never given, because a `CudaSlice` would return its pointer to the driver and not to the pool.
//!
//! An address must be aligned for its elements, and to their size if that is 2, 4 or 8 bytes.
//!
//! ```
//! use warpline_device::interop::{self, cudarc::driver::CudaContext};
//! use warpline_device::{Device, DeviceChoice};
//!
//! let device = Device::auto()?;
//! if let DeviceChoice::Cuda(ordinal) = device.choice() {
//!     let stream = CudaContext::new(ordinal)?.default_stream();
//!     let mut slice = stream.clone_htod(&[1u32, 2, 3])?;
//!     let res = interop::resources_on(&device, stream.clone())?;
//!     interop::with_view_mut(&res, &mut slice, |mut view| view.slice_mut(1..).fill(&res, 0))??;
//!     assert_eq!(stream.clone_dtoh(&slice)?, [1, 0, 0]);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod foreign;
mod raw;
mod slices;
mod streams;

pub use cudarc;
pub use raw::{
    address, address_mut, buffer_from_raw, matrix_from_raw, raw_stream, resources_on_raw, wait_for_raw,
    with_raw_view_mut,
};
pub use slices::{
    buffer_from_cudarc, matrix_from_cudarc, with_cudarc_view, with_cudarc_view_mut, with_view, with_view_mut,
};
pub use streams::{cudarc_stream, resources_on};

#[cfg(doc)]
use crate::{Resources, View, ViewMut};
