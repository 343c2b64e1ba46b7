//! Adaptors that count and limit live bytes.

use std::fmt;

use super::{Block, MemoryResource, Statistics, Stream};
use crate::Result;

/// Counts the bytes that pass through a resource, exactly, without making streams take turns.
///
/// The [module's example](super) uses one.
pub struct Counted<R>(Statistics<R>);

impl<R: MemoryResource> Counted<R> {
    /// Wraps `inner`, counting from zero.
    pub fn new(inner: R) -> Self {
        Self(Statistics::new(inner, None))
    }

    /// The bytes in live blocks.
    pub fn used_bytes(&self) -> usize {
        self.0.used()
    }

    /// The most that [`used_bytes`](Self::used_bytes) has been.
    pub fn peak_bytes(&self) -> usize {
        self.0.peak()
    }

    /// The bytes in all the blocks there have been, live or freed.
    pub fn total_bytes(&self) -> u64 {
        self.0.total()
    }
}

/// Refuses an allocation that would take the bytes in live blocks past a limit.
///
/// A refusal changes nothing, and never makes another thread's request fail. The [module's example](super) uses one.
pub struct Limited<R>(Statistics<R>);

impl<R: MemoryResource> Limited<R> {
    /// Wraps `inner`, with a limit of `bytes`.
    pub fn new(inner: R, bytes: usize) -> Self {
        Self(Statistics::new(inner, Some(bytes)))
    }

    /// The bytes in live blocks.
    pub fn used_bytes(&self) -> usize {
        self.0.used()
    }
}

macro_rules! forward_to_statistics {
    ($($name:ident),*) => {$(
        // SAFETY: Blocks pass to and from the inner resource unchanged.
        unsafe impl<R: MemoryResource> MemoryResource for $name<R> {
            fn allocate(&self, bytes: usize, stream: Stream) -> Result<Block> {
                self.0.allocate(bytes, stream)
            }

            unsafe fn deallocate(&self, block: Block, stream: Stream) {
                // SAFETY: The caller's promises are the same.
                unsafe { self.0.deallocate(block, stream) }
            }
        }

        impl<R: MemoryResource> fmt::Debug for $name<R> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).field("used_bytes", &self.used_bytes()).finish_non_exhaustive()
            }
        }
    )*};
}

forward_to_statistics!(Counted, Limited);
