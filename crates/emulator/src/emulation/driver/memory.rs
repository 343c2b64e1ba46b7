//! Allocating, freeing, and queuing copies and fills.

use std::ops::Range;

use super::work::{Work, usage};
use super::{Driver, MEMORY_BYTES, Result, Status};
use crate::Failure;
use crate::emulation::finding::{Kind, report};
use crate::emulation::settings::SETTINGS;

fn range(start: usize, bytes: usize) -> Result<Range<usize>> {
    Ok(start..start.checked_add(bytes).ok_or(Status::InvalidValue)?)
}

impl Driver {
    /// On a `stream`, the memory may be used only after that point of it.
    pub fn allocate(&mut self, bytes: usize, stream: Option<usize>) -> Result<usize> {
        if bytes == 0 {
            return stream.map(|_| 0).ok_or(Status::InvalidValue);
        }
        self.allocations += 1;
        let number = self.allocations;
        if bytes > MEMORY_BYTES - self.used_bytes || SETTINGS.failure == Some(Failure::Allocation(number)) {
            return Err(Status::OutOfMemory);
        }
        let allocation = self.memory().allocate(bytes, number).ok_or(Status::OutOfMemory)?;
        if let Some(stream) = stream {
            self.enqueue(stream, Work::Allocate(allocation.range()))?;
        }
        self.live.insert(allocation.start, bytes);
        self.used_bytes += bytes;
        Ok(allocation.start)
    }

    /// With no `stream` it waits for nothing, since CUDA says only that it may.
    pub fn free(&mut self, start: usize, stream: Option<usize>) -> Result {
        if start == 0 {
            return Ok(());
        }
        let Some(bytes) = self.live.remove(&start) else {
            let allocation = self.memory().nearest(start).filter(|it| it.start == start).ok_or(Status::InvalidValue)?;
            report(Kind::UseAfterFree, format!("allocation {} is freed twice", allocation.number), &[]);
        };
        self.used_bytes -= bytes;
        if let Some(stream) = stream {
            return self.enqueue(stream, Work::Free(start..start + bytes)).map(drop);
        }
        if let Some(shadow) = &mut self.shadow {
            let usage = usage("free", None, Some(start..start + bytes));
            self.history.add(usage, None, self.streams.finished(), &shadow.memory);
            shadow.memory.free(start);
        }
        Ok(())
    }

    /// Queues a copy or fill, unless it is empty.
    fn transfer(&mut self, stream: usize, bytes: usize, work: Work) -> Result<Option<super::streams::Place>> {
        if bytes == 0 {
            return Ok(None);
        }
        work.usage().inspect(|usage| self.check_bounds(usage));
        self.enqueue(stream, work).map(Some)
    }

    pub fn fill(&mut self, to: usize, pattern: &[u8], count: usize, stream: usize) -> Result {
        let bytes = count.checked_mul(pattern.len()).filter(|_| to.is_multiple_of(pattern.len()));
        let to = range(to, bytes.ok_or(Status::InvalidValue)?)?;
        self.transfer(stream, to.len(), Work::Fill { to, pattern: pattern.to_vec() }).map(drop)
    }

    pub fn copy(&mut self, to: usize, from: usize, bytes: usize, stream: usize) -> Result {
        let (to, from) = (range(to, bytes)?.start, range(from, bytes)?);
        if to.abs_diff(from.start) < bytes {
            report(Kind::Undefined, format!("the source and target of a copy of {bytes} bytes overlap"), &[]);
        }
        self.transfer(stream, bytes, Work::Copy { to, from }).map(drop)
    }

    /// # Safety
    /// `from` must be `bytes` of readable host memory.
    pub unsafe fn upload(&mut self, to: usize, from: usize, bytes: usize, stream: usize) -> Result {
        let (to, from) = (range(to, bytes)?.start, range(from, bytes)?);
        if bytes == 0 || self.pinned.holds(&from) {
            let place = self.transfer(stream, bytes, Work::UploadPinned { to, from: from.clone() })?;
            place.into_iter().for_each(|place| self.pinned.begin(from.clone(), place, false));
            return Ok(());
        }
        // SAFETY: The caller vouches for the range.
        let staged = unsafe { std::slice::from_raw_parts(from.start as *const u8, bytes) }.to_vec();
        self.transfer(stream, bytes, Work::UploadStaged { to, bytes: staged }).map(drop)
    }

    /// Waits, unless the target is pinned.
    ///
    /// # Safety
    /// `to` must be `bytes` of writable host memory.
    pub unsafe fn download(&mut self, to: usize, from: usize, bytes: usize, stream: usize) -> Result {
        let (target, from) = (range(to, bytes)?, range(from, bytes)?);
        let Some(place) = self.transfer(stream, bytes, Work::Download { to, from })? else { return Ok(()) };
        if !self.pinned.holds(&target) {
            return self.synchronize_stream(stream);
        }
        self.pinned.begin(target, place, true);
        Ok(())
    }

    pub fn allocate_host(&mut self, bytes: usize) -> Result<usize> {
        let mut start = std::ptr::null_mut();
        // SAFETY: The first call writes one pointer. The memory is freed only after it is removed.
        unsafe {
            if libc::posix_memalign(&mut start, 4096, bytes.max(1)) != 0 {
                return Err(Status::OutOfMemory);
            }
            self.pinned.add(start as usize, bytes);
        }
        Ok(start as usize)
    }

    /// # Safety
    /// If `start` is pinned, it must have come from [`allocate_host`](Self::allocate_host).
    pub unsafe fn free_host(&mut self, start: usize) -> Result {
        self.pinned.remove(start)?;
        // SAFETY: The caller vouches for where it came from, and it was live until now.
        unsafe { libc::free(start as *mut _) };
        Ok(())
    }
}
