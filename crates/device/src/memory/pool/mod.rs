//! A stream-ordered memory pool, which suballocates from slabs of an upstream resource.

mod arenas;
#[cfg(test)]
mod model;
mod ranges;
#[cfg(test)]
mod tests;

use std::fmt;

use arenas::{Arenas, Backing};

use super::{Block, MemoryResource, Stream};
use crate::{DeviceChoice, Result};

/// Cuts blocks from large slabs of another resource, and keeps freed ones for reuse. It serves one device.
///
/// A block that stays on its stream costs constant time, with no driver call, no event and no lock shared with another
/// stream. Freed neighbours join. Before it reports that memory has run out, the pool takes over the other streams' free
/// blocks, and gives back every slab that has no live block.
///
/// ```
/// # use std::sync::Arc;
/// # use warpline_device::{Buffer, Device, Error, Resources, memory::Pool};
/// let device = Device::auto()?;
/// let pool = Arc::new(Pool::new(device.memory()).with_ceiling(1 << 20));
/// let res = Resources::new(&device.with_memory(pool.clone()))?;
/// drop(Buffer::filled(&res, 1000, 0u8)?);
/// assert_eq!(pool.held_bytes(), 1 << 20);
/// pool.trim()?;
/// assert_eq!(pool.held_bytes(), 0);
/// # Ok::<(), Error>(())
/// ```
pub struct Pool<R: MemoryResource>(Arenas<Upstream<R>>);

impl<R: MemoryResource> Pool<R> {
    /// An empty pool that grows by taking slabs from `upstream`.
    pub fn new(upstream: R) -> Self {
        Self(Arenas::new(Upstream(upstream)))
    }

    /// Lets the slabs come to at most `bytes`. A block takes a multiple of 256 bytes of them.
    #[must_use]
    pub fn with_ceiling(mut self, bytes: usize) -> Self {
        self.0.ceiling = bytes;
        self
    }

    /// The bytes in the pool's slabs, used or free.
    pub fn held_bytes(&self) -> usize {
        self.0.held()
    }

    /// Gives back every slab that has no live block. The upstream resource may wait for the device.
    pub fn trim(&self) -> Result<()> {
        self.0.trim()
    }
}

// SAFETY: Blocks are disjoint, and start a multiple of 256 bytes into a slab. `arenas` explains the ordering.
unsafe impl<R: MemoryResource> MemoryResource for Pool<R> {
    fn allocate(&self, bytes: usize, stream: Stream) -> Result<Block> {
        self.0.allocate(bytes, stream)
    }

    unsafe fn deallocate(&self, block: Block, stream: Stream) {
        // SAFETY: The caller's promises are the same.
        unsafe { self.0.deallocate(block, stream) }
    }
}

impl<R: MemoryResource> fmt::Debug for Pool<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").field("held_bytes", &self.held_bytes()).finish_non_exhaustive()
    }
}

struct Upstream<R>(R);

impl<R: MemoryResource> Backing for Upstream<R> {
    type Stream = Stream;

    fn index(stream: Stream) -> usize {
        stream.index()
    }

    fn device(stream: Stream) -> DeviceChoice {
        stream.device()
    }

    fn is_idle(&self, stream: Stream) -> Result<bool> {
        stream.is_idle()
    }

    fn follow(&self, stream: Stream, other: Stream) -> Result<()> {
        stream.follow(other)
    }

    fn allocate_slab(&self, bytes: usize, stream: Stream) -> Result<Block> {
        self.0.allocate(bytes, stream)
    }

    unsafe fn release_slab(&self, slab: Block, stream: Stream) {
        // SAFETY: The caller's promises are the same.
        unsafe { self.0.deallocate(slab, stream) }
    }
}
