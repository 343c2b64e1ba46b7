//! Copies and fills on a stream.
//!
//! Small transfers go through the stream's own pinned memory. An upload then returns without waiting for the GPU, and a
//! download is one copy and one wait. Large ones are left to the driver.

use std::mem::MaybeUninit;
use std::ptr::copy_nonoverlapping;

use cudarc::driver::sys;

use super::driver::Handle;
use super::{Context, Stream};
use crate::{Result, lock};

const STAGING_BYTES: usize = 4 << 20;
const MAX_STAGED_BYTES: usize = STAGING_BYTES / 2;
/// How much of a fill with a long pattern is uploaded, before copies on the device double it.
const FILL_SEED_BYTES: usize = 64 << 10;

/// Pinned host memory. Queued copies may still be using the first `used` bytes.
pub(super) struct Staging {
    context: &'static Context,
    start: Handle<*mut u8>,
    used: usize,
}

impl Staging {
    pub fn new(context: &'static Context) -> Result<Self> {
        let mut start = std::ptr::null_mut();
        // SAFETY: The call writes one pointer through a valid pointer. No flags gives cached memory, quick to read.
        context.call("cuMemHostAlloc", || unsafe { sys::cuMemHostAlloc(&mut start, STAGING_BYTES, 0) })?;
        Ok(Self { context, start: Handle(start.cast()), used: 0 })
    }

    /// Returns `bytes`, at most [`MAX_STAGED_BYTES`], that no queued copy uses.
    fn reserve(&mut self, bytes: usize, stream: &Stream) -> Result<*mut u8> {
        if self.used + bytes > STAGING_BYTES {
            stream.synchronize()?;
            self.used = 0;
        }
        let room = self.start.0.wrapping_add(self.used);
        self.used += bytes.next_multiple_of(256);
        Ok(room)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // SAFETY: The memory came from `cuMemHostAlloc`, and its stream finishes before dropping it.
        let _ = self.context.call("cuMemFreeHost", || unsafe { sys::cuMemFreeHost(self.start.0.cast()) });
    }
}

impl Stream {
    /// Copies `from` to the device, and has finished with it on return.
    ///
    /// # Safety
    /// `to` must start `from.len()` bytes of device memory that this stream may write.
    pub unsafe fn upload(&self, to: u64, from: &[u8]) -> Result<()> {
        let bytes = from.len();
        let queue = |source: *const u8| {
            // SAFETY: The caller vouches for `to`. Both sources below stay unchanged until the copy has finished.
            let copy = || unsafe { sys::cuMemcpyHtoDAsync_v2(to, source.cast(), bytes, self.raw()) };
            self.context.call("cuMemcpyHtoDAsync", copy)
        };
        match bytes {
            0 => Ok(()),
            1..=MAX_STAGED_BYTES => {
                let mut staging = lock(&self.staging);
                let room = staging.reserve(bytes, self)?;
                // SAFETY: `room` is `bytes` of staging memory that nothing else uses.
                unsafe { copy_nonoverlapping(from.as_ptr(), room, bytes) };
                queue(room)
            }
            // If the caller's memory happens to be pinned, the driver reads it after the call has returned.
            _ => queue(from.as_ptr()).and_then(|()| self.synchronize()),
        }
    }

    /// Fills `to` from the device, and waits.
    ///
    /// # Safety
    /// `from` must start `size_of_val(to)` bytes of device memory that this stream may read.
    pub unsafe fn download<T>(&self, to: &mut [MaybeUninit<T>], from: u64) -> Result<()> {
        let bytes = size_of_val(to);
        let fetch = |target: *mut u8| {
            // SAFETY: The caller vouches for `from`. Both targets below hold `bytes`, and outlast the wait.
            let copy = || unsafe { sys::cuMemcpyDtoHAsync_v2(target.cast(), from, bytes, self.raw()) };
            self.context.call("cuMemcpyDtoHAsync", copy).and_then(|()| self.synchronize())
        };
        match bytes {
            0 => Ok(()),
            1..=MAX_STAGED_BYTES => {
                let mut staging = lock(&self.staging);
                let room = staging.reserve(bytes, self)?;
                fetch(room)?;
                // SAFETY: The finished copy wrote `bytes` at `room`, and `to` is that long.
                unsafe { copy_nonoverlapping(room, to.as_mut_ptr().cast(), bytes) };
                staging.used = 0;
                Ok(())
            }
            _ => fetch(to.as_mut_ptr().cast()),
        }
    }

    /// # Safety
    /// `to` and `from` must start disjoint ranges of `bytes` that this stream may write and read.
    pub unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: The caller vouches for both ranges.
        self.context.call("cuMemcpyDtoDAsync", || unsafe { sys::cuMemcpyDtoDAsync_v2(to, from, bytes, self.raw()) })
    }

    /// Writes `pattern` `count` times.
    ///
    /// # Safety
    /// `to` must start `count * pattern.len()` bytes of device memory that this stream may write.
    pub unsafe fn fill(&self, to: u64, pattern: &[u8], count: usize) -> Result<()> {
        let bytes = count * pattern.len();
        if bytes == 0 {
            return Ok(());
        }
        if pattern.iter().all(|&byte| byte == pattern[0]) {
            // SAFETY: The caller vouches for the range.
            let set = || unsafe { sys::cuMemsetD8Async(to, pattern[0], bytes, self.raw()) };
            return self.context.call("cuMemsetD8Async", set);
        }
        if let Ok(word) = pattern.try_into()
            && to.is_multiple_of(4)
        {
            // SAFETY: The caller vouches for the range, which is `count` aligned words.
            let set = || unsafe { sys::cuMemsetD32Async(to, u32::from_ne_bytes(word), count, self.raw()) };
            return self.context.call("cuMemsetD32Async", set);
        }
        let seed = pattern.repeat(count.min(FILL_SEED_BYTES.div_ceil(pattern.len())));
        // SAFETY: The seed is no longer than the range.
        unsafe { self.upload(to, &seed) }?;
        let mut done = seed.len();
        while done < bytes {
            let step = done.min(bytes - done);
            // SAFETY: The source lies within the first `done` bytes of the range, and the target within the rest.
            unsafe { self.copy(to + done as u64, to, step) }?;
            done += step;
        }
        Ok(())
    }
}
