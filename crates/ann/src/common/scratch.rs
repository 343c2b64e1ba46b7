//! Buffers that an operation allocates without filling.

use warpline_device::{Buffer, Plain, Resources, Result};

/// Private to each crate, so that no safe call from outside can reach unwritten memory.
pub(crate) trait Scratch: Sized {
    /// `len` elements, each of which must be written before it is read or leaves this crate.
    fn scratch(res: &Resources, len: usize) -> Result<Self>;
}

impl<T: Plain> Scratch for Buffer<T> {
    #[track_caller]
    fn scratch(res: &Resources, len: usize) -> Result<Self> {
        // SAFETY: Only this crate's operations can call this. They write what they read or return, and the kernel
        // checker fails a test that reads an unwritten byte.
        unsafe { Self::unwritten(res, len) }
    }
}
