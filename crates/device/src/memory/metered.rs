//! An adaptor that counts live bytes and can limit them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{Block, MemoryResource};
use crate::{Error, Result};

pub(crate) struct Meter {
    used: AtomicUsize,
    peak: AtomicUsize,
    limit: Option<usize>,
}

impl Meter {
    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    pub fn peak(&self) -> usize {
        self.peak.load(Relaxed)
    }

    pub fn limit(&self) -> Option<usize> {
        self.limit
    }
}

pub(crate) struct Metered<S> {
    inner: Arc<dyn MemoryResource<S>>,
    pub meter: Meter,
}

impl<S> Metered<S> {
    pub fn new(inner: Arc<dyn MemoryResource<S>>, limit: Option<usize>) -> Arc<Self> {
        Arc::new(Self { inner, meter: Meter { used: AtomicUsize::new(0), peak: AtomicUsize::new(0), limit } })
    }

    fn allocate_inner(&self, wanted: usize, used: usize, stream: &S) -> Result<Block> {
        self.inner.allocate(wanted, stream).map_err(|error| match error {
            Error::OutOfMemory { limit: None, .. } => Error::OutOfMemory { wanted, used, limit: None },
            other => other,
        })
    }
}

// SAFETY: Blocks pass to and from the inner resource unchanged.
unsafe impl<S> MemoryResource<S> for Metered<S> {
    fn allocate(&self, bytes: usize, stream: &S) -> Result<Block> {
        let Meter { used, peak, limit } = &self.meter;
        let (block, before) = if let Some(limit) = *limit {
            // The count rises only if the request fits, so a refused one cannot crowd out another thread's.
            let before = used
                .fetch_update(Relaxed, Relaxed, |used| used.checked_add(bytes).filter(|&total| total <= limit))
                .map_err(|used| Error::OutOfMemory { wanted: bytes, used, limit: Some(limit) })?;
            let block = self.allocate_inner(bytes, before, stream).inspect_err(|_| {
                used.fetch_sub(bytes, Relaxed);
            })?;
            (block, before)
        } else {
            (self.allocate_inner(bytes, used.load(Relaxed), stream)?, used.fetch_add(bytes, Relaxed))
        };
        peak.fetch_max(before + bytes, Relaxed);
        Ok(block)
    }

    unsafe fn deallocate(&self, block: Block, stream: &S) {
        // SAFETY: The block came from the inner resource, and the caller vouches for the rest.
        unsafe { self.inner.deallocate(block, stream) };
        self.meter.used.fetch_sub(block.bytes, Relaxed);
    }
}
