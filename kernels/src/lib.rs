//! The CUDA C++ source of Warpline's kernels, as strings that NVRTC compiles on first use.

/// One file of CUDA C++.
#[derive(Debug)]
pub struct Source {
    /// The name by which other files include it, such as `common/warp.cuh`.
    pub path: &'static str,
    /// Its contents.
    pub text: &'static str,
    /// The headers that it includes directly.
    pub includes: &'static [&'static Source],
}

/// A hash of all the sources, which tells one build's kernel cache from another's.
pub const DIGEST: &str = env!("WARPLINE_KERNELS_DIGEST");

/// Declares a static for each file: `NAME = "folder/file.cu", [HEADERS];`.
macro_rules! sources {
    ($($name:ident = $path:literal, [$($header:path),*];)*) => {$(
        #[doc = concat!("`", $path, "`")]
        pub static $name: $crate::Source =
            $crate::Source { path: $path, text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $path)), includes: &[$(&$header),*] };
    )*};
}

pub mod ann;
pub mod common;
pub mod sort;
pub mod sparse;
