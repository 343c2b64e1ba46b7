//! Zero-copy buffers: a little pinned host memory that kernels use in place, which spares a short call its two copies.

use std::sync::Mutex;

use super::Allocation;
use crate::memory::{Block, MemoryResource, PinnedMemory, Stream};
use crate::{Buffer, Plain, Resources, Result, lock};

/// Every block has this size. Past it, a copy is quicker than reads across the bus.
#[doc(hidden)]
pub const MOST_ZERO_COPY_BYTES: usize = 16 << 10;

/// One GPU's blocks that no buffer holds and no queued work uses. Pinning is slow, so they are never freed.
#[derive(Default)]
pub(crate) struct SpareBlocks(Mutex<Vec<Block>>);

// SAFETY: Each block is from `PinnedMemory`, has one holder at a time, and is at least as large as was asked.
unsafe impl MemoryResource for &'static SpareBlocks {
    fn allocate(&self, bytes: usize, stream: Stream) -> Result<Block> {
        assert!(bytes <= MOST_ZERO_COPY_BYTES);
        let spare = lock(&self.0).pop();
        Ok(Block { bytes, ..spare.map_or_else(|| PinnedMemory.allocate(MOST_ZERO_COPY_BYTES, stream), Ok)? })
    }

    unsafe fn deallocate(&self, block: Block, stream: Stream) {
        if stream.synchronize().is_ok() {
            lock(&self.0).push(block);
        }
    }
}

impl<T: Plain> Buffer<T> {
    /// As [`Self::from_host`], but a few values stay in host memory, and count towards no limit. Each access by a kernel then
    /// crosses the bus, and dropping the buffer waits for the device.
    #[doc(hidden)]
    #[track_caller]
    pub fn zero_copy(res: &Resources, values: &[T]) -> Result<Self> {
        let (stream, bytes) = (res.stream(), size_of_val(values));
        let Some(context) =
            stream.0.map(|stream| stream.context).filter(|_| (1..=MOST_ZERO_COPY_BYTES).contains(&bytes))
        else {
            return Self::from_host(res, values);
        };
        context.healthy()?;
        let allocation = Allocation::foreign(stream, &context.zero_copy_blocks, bytes)?;
        // SAFETY: The block holds `bytes`, and nothing else uses it.
        unsafe { std::ptr::copy_nonoverlapping(values.as_ptr().cast(), allocation.host_visible()?, bytes) };
        Ok(Self::from_allocation(allocation, values.len()))
    }
}
