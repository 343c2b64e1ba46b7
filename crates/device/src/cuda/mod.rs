//! The CUDA back end. Every call to the driver is in this module, and uses only symbols that CUDA 12.4 has.

mod context;
mod courier;
mod driver;
mod gpu;
mod lane;
mod marker;
mod memory;
mod module;
mod order;
mod transfer;
mod watcher;

pub(crate) use context::Context;
pub(crate) use driver::{Properties, gpu_count};
pub use gpu::Gpu;
pub(crate) use lane::Lane;
pub(crate) use marker::Marker;
pub use memory::{AsyncMemory, DeviceMemory, ManagedMemory, PinnedMemory};
pub(crate) use order::StreamOrder;
