//! The CUDA back end. Every call to the driver is in this module, and uses only symbols that CUDA 12.4 has.

mod context;
mod driver;
mod gpu;
mod memory;
mod module;
mod order;
mod stream;
mod transfer;

pub(crate) use context::Context;
pub(crate) use driver::gpu_count;
pub use gpu::Gpu;
pub(crate) use order::StreamOrder;
pub(crate) use stream::Stream;
