//! Scratch memory: buffers that an operation allocates without filling.

/// Declares `Buffer::scratch`, as a trait `Scratch` that is private to the calling crate. Its argument is `unsafe`.
///
/// # Safety
/// The crate must write each element of such a buffer before it reads it or lets it out. The kernel checker fails a test
/// that reads an unwritten byte.
#[doc(hidden)]
#[macro_export]
macro_rules! declare_scratch {
    ($unsafe:tt) => {
        pub(crate) trait Scratch: Sized {
            fn scratch(res: &$crate::Resources, len: usize) -> $crate::Result<Self>;
        }

        impl<T: $crate::Plain> Scratch for $crate::Buffer<T> {
            #[track_caller]
            fn scratch(res: &$crate::Resources, len: usize) -> $crate::Result<Self> {
                // SAFETY: The macro's caller vouches for every use in its crate.
                $unsafe { Self::unwritten(res, len) }
            }
        }
    };
}
