//! A buffer over memory that another library owns.

use std::sync::Mutex;

use crate::buffer::Allocation;
use crate::cuda::GpuStream;
use crate::memory::{Block, MemoryResource, Stream};
use crate::{Buffer, Error, Gpu, Plain, Result, lock};

/// A resource with one block, which it gives out once.
struct Foreign<F> {
    address: u64,
    release: Mutex<Option<F>>,
}

// SAFETY: Only `adopt` makes one, and allocates from it once. Its caller vouches for the memory.
unsafe impl<F: FnOnce(&'static GpuStream) + Send> MemoryResource for Foreign<F> {
    fn allocate(&self, bytes: usize, _: Stream) -> Result<Block> {
        Ok(Block::new(self.address, bytes))
    }

    unsafe fn deallocate(&self, _: Block, stream: Stream) {
        if let (Some(release), Some(stream)) = (lock(&self.release).take(), stream.0) {
            // An owner may need the context to free its memory, or make it current itself.
            let _current = stream.context.enter_to_release();
            release(stream);
        }
    }
}

/// A number's own alignment. Sorts move any element of 2, 4 or 8 bytes as one word, so those need a word's.
fn alignment<T>() -> usize {
    if matches!(size_of::<T>(), 2 | 4 | 8) { size_of::<T>() } else { align_of::<T>() }
}

/// A buffer of the `len` elements at `address`, which must be aligned as [`alignment`] says.
///
/// When it is dropped, `release` is given a stream that follows the buffer's every use. If `len` is 0, it is not called.
///
/// # Safety
/// The elements must be written, be ordered before the next work on `gpu`, and stay valid until `release`. Until then
/// nothing else may write them, or read them if the buffer is written.
pub(super) unsafe fn adopt<T: Plain>(
    gpu: &Gpu,
    address: u64,
    len: usize,
    release: impl FnOnce(&'static GpuStream) + Send + 'static,
) -> Result<Buffer<T>> {
    gpu.stream.context.healthy()?;
    let align = alignment::<T>();
    if len > 0 && (address == 0 || !address.is_multiple_of(align as u64)) {
        return Err(Error::invalid("address", format!("is {address:#x}, but must be a non-zero multiple of {align}")));
    }
    let owner = Foreign { address, release: Mutex::new(Some(release)) };
    let allocation = Allocation::foreign(Stream(Some(gpu.stream)), owner, Buffer::<T>::bytes_of(len)?)?;
    Ok(Buffer::from_allocation(allocation, len))
}
