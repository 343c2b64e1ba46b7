//! Memory resources: one small interface, with behaviour added by wrapping it.

mod free_list;
mod host;
mod metered;
mod pool;

pub(crate) use host::HostMemory;
pub(crate) use metered::{Meter, Metered};
pub(crate) use pool::{Pool, SlabSource};

use crate::Result;

/// The alignment that every resource gives, at least.
pub(crate) const MIN_ALIGN: usize = 64;

/// A range of memory from a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Block {
    pub address: u64,
    pub bytes: usize,
    /// Where the larger allocation that this block was cut from starts.
    pub origin: u64,
}

impl Block {
    /// Stands in for an allocation of no bytes, which reaches no resource. Aligned, and not null.
    pub const EMPTY: Self = Self { address: 256, bytes: 0, origin: 0 };

    pub fn end(&self) -> u64 {
        self.address + self.bytes as u64
    }
}

/// A source of memory whose use is ordered by streams of type `S`. The CPU has no streams, and uses `()`.
///
/// # Safety
/// A block must have the size asked for, be aligned to [`MIN_ALIGN`], and overlap no live block. Every earlier use of
/// its memory must come before whatever is next queued on `stream`. Blocks for the CPU must be zeroed.
pub(crate) unsafe trait MemoryResource<S>: Send + Sync {
    /// Allocates `bytes`, which is not 0.
    fn allocate(&self, bytes: usize, stream: &S) -> Result<Block>;

    /// # Safety
    /// `block` must be live and from this resource, and its every use must come before what is next queued on `stream`.
    unsafe fn deallocate(&self, block: Block, stream: &S);
}
