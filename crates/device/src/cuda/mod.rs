//! The CUDA back end. Every call to the driver is in this module, and uses only symbols that CUDA 12.4 has.

mod completion;
mod context;
mod driver;
mod event;
mod gpu;
mod memory;
mod module;
mod order;
mod staging;
mod stream;
mod tensor_map;
mod transfer;

pub(crate) use context::{Context, ContextGuard};
pub(crate) use driver::{Properties, driver_version, gpu_count};
pub(crate) use event::GpuEvent;
pub use gpu::Gpu;
pub use memory::{AsyncMemory, DeviceMemory, ManagedMemory, PinnedMemory};
pub(crate) use order::StreamOrder;
pub(crate) use stream::GpuStream;
pub use tensor_map::TensorMap;
