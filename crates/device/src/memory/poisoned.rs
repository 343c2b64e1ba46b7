//! An adaptor that makes reads of unwritten memory, and writes out of bounds, show.

use std::collections::HashMap;
use std::panic::Location;
use std::sync::{Mutex, OnceLock};

use super::{Block, GPU_ALIGN, MemoryResource, Stream};
use crate::{Error, Result, lock};

const NEW: u8 = 0xCD;
const FREED: u8 = 0xDD;
const GUARD: u8 = 0xFD;
const GUARD_BYTES: usize = GPU_ALIGN;

/// Fills new blocks with `0xCD` and freed ones with `0xDD`, and puts 256 guard bytes of `0xFD` on each side of a block.
///
/// Each free checks the guards, and so waits for the stream. It cannot fail, so [`check`](Self::check) reports for it.
///
/// ```
/// # use std::sync::Arc;
/// # use warpline_device::{Buffer, Device, Error, Resources, memory::Poisoned};
/// let device = Device::auto()?;
/// let memory = Arc::new(Poisoned::new(device.memory()));
/// let res = Resources::new(&device.with_memory(memory.clone()))?;
/// let mut buffer = Buffer::<u16>::with_capacity(&res, 2)?;
/// // SAFETY: The resource has written the whole capacity.
/// unsafe { buffer.set_len(2) };
/// assert_eq!(buffer.to_vec(&res)?, [0xCDCD; 2]);
/// memory.check()?;
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct Poisoned<R> {
    inner: R,
    /// By stream and address.
    live: Mutex<HashMap<(usize, u64), Guarded>>,
    first_overrun: OnceLock<Error>,
}

#[derive(Debug)]
struct Guarded {
    /// The inner resource's block, guards and all.
    whole: Block,
    stream: Stream,
    origin: &'static Location<'static>,
}

impl<R: MemoryResource> Poisoned<R> {
    /// Wraps `inner`.
    pub fn new(inner: R) -> Self {
        Self { inner, live: Mutex::default(), first_overrun: OnceLock::new() }
    }

    /// Fails with [`Error::Overrun`] if a guard of any block, live or freed, has been written. Waits for the device.
    pub fn check(&self) -> Result<()> {
        if let Some(overrun) = self.first_overrun.get() {
            return Err(overrun.clone());
        }
        // SAFETY: A block leaves the table before it is freed, and the table stays locked.
        lock(&self.live).values().try_for_each(|guarded| unsafe { guarded.check() })
    }
}

impl Guarded {
    fn bytes(&self) -> usize {
        self.whole.bytes - 2 * GUARD_BYTES
    }

    /// # Safety
    /// The block must be live.
    unsafe fn check(&self) -> Result<()> {
        for start in [0, GUARD_BYTES + self.bytes()] {
            // SAFETY: Both guards lie within the block, and were written when it was allocated.
            let guard: [u8; GUARD_BYTES] = unsafe { self.stream.read(self.whole.address + start as u64) }?;
            if let Some(position) = guard.iter().position(|&byte| byte != GUARD) {
                let offset = (start + position) as isize - GUARD_BYTES as isize;
                return Err(Error::Overrun { bytes: self.bytes(), offset, origin: self.origin });
            }
        }
        Ok(())
    }
}

// SAFETY: A block is the middle of one from the inner resource. The guard before it is a multiple of either alignment.
unsafe impl<R: MemoryResource> MemoryResource for Poisoned<R> {
    fn allocate(&self, bytes: usize, stream: Stream) -> Result<Block> {
        let padded = bytes.checked_add(2 * GUARD_BYTES).ok_or_else(|| Error::exhausted(bytes))?;
        let whole = self.inner.allocate(padded, stream).map_err(|error| match error {
            // A limit must make room for the guards too.
            Error::OutOfMemory { limit: Some(_), .. } => error,
            other => other.wanting(bytes),
        })?;
        let address = whole.address + GUARD_BYTES as u64;
        // SAFETY: Both fills lie within the new block, which nothing else has yet, and which this stream may write.
        unsafe {
            (stream.fill(whole.address, GUARD, padded).and_then(|()| stream.fill(address, NEW, bytes)))
                .inspect_err(|_| self.inner.deallocate(whole, stream))?;
        }
        lock(&self.live).insert((stream.index(), address), Guarded { whole, stream, origin: Location::caller() });
        Ok(Block { contents: whole.contents.used(), ..Block::new(address, bytes) })
    }

    unsafe fn deallocate(&self, block: Block, stream: Stream) {
        let Some(guarded) = lock(&self.live).remove(&(stream.index(), block.address)) else { return };
        // SAFETY: The block is live until the last line. Its every use comes before the fill, which is on its stream.
        unsafe {
            if let Err(overrun @ Error::Overrun { .. }) = guarded.check() {
                tracing::error!("{overrun}");
                self.first_overrun.get_or_init(|| overrun);
            }
            // A fill fails only if the GPU is lost, which the next call reports.
            let _ = stream.fill(guarded.whole.address, FREED, guarded.whole.bytes);
            self.inner.deallocate(guarded.whole, stream);
        }
    }
}
