//! The wrapper around a resource that the caller supplies.

use super::{Block, MemoryResource, Stream};
use crate::Result;

/// Forgets that a block was zeroed, since the resource may have written it, or may be handing it out again.
pub(crate) struct Untrusted<R>(pub R);

// SAFETY: Blocks keep their memory and their tag, and compare equal to the inner resource's.
unsafe impl<R: MemoryResource> MemoryResource for Untrusted<R> {
    #[inline]
    fn allocate(&self, bytes: usize, stream: Stream) -> Result<Block> {
        let block = self.0.allocate(bytes, stream)?;
        Ok(Block { contents: block.contents.used(), ..block })
    }

    #[inline]
    unsafe fn deallocate(&self, block: Block, stream: Stream) {
        // SAFETY: The block came from the inner resource, and the caller vouches for the rest.
        unsafe { self.0.deallocate(block, stream) }
    }
}
