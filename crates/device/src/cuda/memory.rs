//! Device memory from the driver: slabs for the pool, or one allocation for each buffer.

use std::sync::Arc;

use cudarc::driver::sys::{self, CUresult};

use super::Stream;
use crate::memory::{Block, MemoryResource, SlabSource};
use crate::{Error, Result};

// SAFETY: The driver's allocations are disjoint and 256-byte aligned, and stream ids come from a counter.
unsafe impl SlabSource for Arc<Stream> {
    fn id(&self) -> u64 {
        self.id
    }

    fn allocate_slab(&self, bytes: usize) -> Result<Option<u64>> {
        if bytes > self.context.properties.memory_bytes {
            return Ok(None);
        }
        let mut address = 0;
        // SAFETY: The call writes one address through a valid pointer.
        let allocate = || unsafe { sys::cuMemAlloc_v2(&mut address, bytes) };
        Ok(self.context.ask("cuMemAlloc", CUresult::CUDA_ERROR_OUT_OF_MEMORY, allocate)?.then_some(address))
    }

    unsafe fn release_slab(&self, address: u64) {
        // SAFETY: The caller vouches that the slab is live and unused. It can fail only if the GPU is already lost.
        let _ = self.context.call("cuMemFree", || unsafe { sys::cuMemFree_v2(address) });
    }

    fn is_idle(&self) -> Result<bool> {
        self.has_finished()
    }

    fn follow(&self, other: &Self) -> Result<()> {
        self.wait_for(other)
    }

    fn finish(&self) -> Result<()> {
        self.synchronize()
    }
}

/// No pool. Slow, but a memory checker sees each buffer's bounds and lifetime.
pub(super) struct DriverMemory;

// SAFETY: Each block is a fresh allocation of its own.
unsafe impl MemoryResource<Arc<Stream>> for DriverMemory {
    fn allocate(&self, bytes: usize, stream: &Arc<Stream>) -> Result<Block> {
        let address = stream.allocate_slab(bytes)?.ok_or(Error::exhausted(bytes))?;
        Ok(Block { address, bytes, origin: address })
    }

    unsafe fn deallocate(&self, block: Block, stream: &Arc<Stream>) {
        if stream.synchronize().is_ok() {
            // SAFETY: Every use of the block was ordered before the end of this stream, which has been reached.
            unsafe { stream.release_slab(block.address) };
        }
    }
}
