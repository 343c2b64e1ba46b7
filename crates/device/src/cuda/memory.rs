//! The kinds of memory that the driver allocates.

use cudarc::driver::sys::{self, CUmemAttach_flags, CUresult};

use super::Context;
use crate::memory::{Block, Contents, MemoryResource, Stream};
use crate::{Error, Result};

/// More than any machine can address. The driver is not asked, as it may call such a size invalid and not too large.
const ADDRESS_SPACE: u64 = 1 << 47;

/// Plain GPU memory, one driver allocation for each block.
///
/// It is slow, and a free waits for the device, so put a [`Pool`](crate::memory::Pool) over it for frequent use.
#[derive(Clone, Copy, Debug, Default)]
pub struct DeviceMemory;

/// GPU memory from the driver's own stream-ordered pool, which other libraries in the process may share.
#[derive(Clone, Copy, Debug, Default)]
pub struct AsyncMemory;

/// Memory that the driver moves between the GPU and the host on demand, and which may be larger than the GPU's.
///
/// On Linux the host can [use it in place](crate::View::as_slice). A free waits for the device.
#[derive(Clone, Copy, Debug, Default)]
pub struct ManagedMemory;

/// Host memory that a GPU reaches directly, over its bus. The host can [use it in place](crate::View::as_slice).
///
/// Pinning is slow, and a free waits for the device, so put a [`Pool`](crate::memory::Pool) over it for frequent use.
#[derive(Clone, Copy, Debug, Default)]
pub struct PinnedMemory;

/// Makes a driver call that is given a size, which is not 0, and writes an address.
fn allocate(
    context: &Context,
    name: &'static str,
    bytes: usize,
    call: impl FnOnce(&mut u64, usize) -> CUresult,
) -> Result<Block> {
    context.healthy()?;
    let mut address = 0;
    let fits = (bytes as u64) < ADDRESS_SPACE
        && context.ask(name, CUresult::CUDA_ERROR_OUT_OF_MEMORY, || call(&mut address, bytes.max(1)))?;
    if fits { Ok(Block::new(address, bytes)) } else { Err(Error::exhausted(bytes)) }
}

/// Calls `free` once the stream has finished. Either step fails only if the GPU is lost, which the next call reports.
fn free_when_finished(stream: Stream, name: &'static str, free: impl FnOnce() -> CUresult) {
    let _ = stream.0.map(|stream| stream.synchronize().and_then(|()| stream.context.call(name, free)));
}

// SAFETY: Each block is a fresh allocation of its own, which the driver aligns to 256 bytes.
unsafe impl MemoryResource for DeviceMemory {
    fn allocate(&self, bytes: usize, stream: Stream) -> Result<Block> {
        // SAFETY: The call writes one address through a valid pointer.
        let call = |address: &mut u64, bytes| unsafe { sys::cuMemAlloc_v2(address, bytes) };
        allocate(stream.on_gpu("DeviceMemory")?.context, "cuMemAlloc", bytes, call)
    }

    unsafe fn deallocate(&self, block: Block, stream: Stream) {
        // SAFETY: The block is live, and its every use came before the end of this stream.
        free_when_finished(stream, "cuMemFree", || unsafe { sys::cuMemFree_v2(block.address) });
    }
}

// SAFETY: The driver orders each block's earlier uses before this stream's next work, and aligns it to 256 bytes.
unsafe impl MemoryResource for AsyncMemory {
    fn allocate(&self, bytes: usize, stream: Stream) -> Result<Block> {
        let stream = stream.on_gpu("AsyncMemory")?;
        let raw = stream.raw();
        // SAFETY: The stream is live, and the call writes one address through a valid pointer.
        let call = |address: &mut u64, bytes| unsafe { sys::cuMemAllocAsync(address, bytes, raw.0) };
        allocate(stream.context, "cuMemAllocAsync", bytes, call)
    }

    unsafe fn deallocate(&self, block: Block, stream: Stream) {
        let Some(stream) = stream.0 else { return };
        // SAFETY: The block is live, and its every use comes before this point in the stream.
        let _ = stream.call("cuMemFreeAsync", |raw| unsafe { sys::cuMemFreeAsync(block.address, raw) });
    }
}

// SAFETY: Each block is a fresh allocation of its own, which the driver aligns to 256 bytes.
unsafe impl MemoryResource for ManagedMemory {
    fn allocate(&self, bytes: usize, stream: Stream) -> Result<Block> {
        let context = stream.on_gpu("ManagedMemory")?.context;
        let flags = CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32;
        // SAFETY: The call writes one address through a valid pointer.
        let call = |address: &mut u64, bytes| unsafe { sys::cuMemAllocManaged(address, bytes, flags) };
        let contents =
            if context.properties.shares_managed_memory()? { Contents::HostVisible } else { Contents::Unknown };
        Ok(Block { contents, ..allocate(context, "cuMemAllocManaged", bytes, call)? })
    }

    unsafe fn deallocate(&self, block: Block, stream: Stream) {
        // SAFETY: The driver frees managed memory as it does plain memory, and the caller's promises are the same.
        unsafe { DeviceMemory.deallocate(block, stream) }
    }
}

// SAFETY: Each block is a fresh, aligned allocation of its own. With unified addressing, which every supported GPU has,
// it has one address for the host and the GPU.
unsafe impl MemoryResource for PinnedMemory {
    fn allocate(&self, bytes: usize, stream: Stream) -> Result<Block> {
        let block = allocate_pinned(stream.on_gpu("PinnedMemory")?.context, bytes)?;
        Ok(Block { contents: Contents::HostVisible, ..block })
    }

    unsafe fn deallocate(&self, block: Block, stream: Stream) {
        let start = std::ptr::with_exposed_provenance_mut(block.address as usize);
        // SAFETY: The block is live, and its every use came before the end of this stream.
        free_when_finished(stream, "cuMemFreeHost", || unsafe { sys::cuMemFreeHost(start) });
    }
}

pub(super) fn allocate_pinned(context: &Context, bytes: usize) -> Result<Block> {
    allocate(context, "cuMemHostAlloc", bytes, |address, bytes| {
        let mut start = std::ptr::null_mut();
        // SAFETY: The call writes one pointer through a valid pointer. No flags gives cached memory, quick to read.
        let status = unsafe { sys::cuMemHostAlloc(&mut start, bytes, 0) };
        *address = start.expose_provenance() as u64;
        status
    })
}
