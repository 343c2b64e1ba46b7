//! The one error type of every crate that computes on a device.

use std::panic::Location;

use crate::Version;

/// The result of a Warpline call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

const INSTALL_NVRTC: &str = "install the CUDA toolkit, or `pip install nvidia-cuda-nvrtc` (`nvidia-cuda-nvrtc-cu12` \
    for a CUDA 12 driver), and if it is still not found, name its folder in WARPLINE_NVRTC";

/// Why a call failed. Each message gives the cause, the numbers and, where there is one, the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter is out of range, or does not agree with another.
    #[error("{name} {problem}")]
    #[non_exhaustive]
    InvalidArgument {
        /// The parameter.
        name: &'static str,
        /// The rest of the sentence, such as "must be at least 1".
        problem: String,
    },

    /// A row holds NaN or infinity.
    #[error("row {row} of the {what} holds NaN or infinity; remove or replace that row (rows count from 0)")]
    #[non_exhaustive]
    NotFinite {
        /// Which input, such as "vectors" or "queries".
        what: &'static str,
        /// The lowest such row, counted from 0.
        row: usize,
    },

    /// The queries and the vectors that they are compared with differ in dimension.
    #[error("the queries have dimension {found}, but the vectors have dimension {expected}; the two must match")]
    #[non_exhaustive]
    DimensionMismatch {
        /// The dimension of the vectors.
        expected: usize,
        /// The dimension of the queries.
        found: usize,
    },

    /// An array breaks a rule, such as that offsets never decrease.
    #[error("invalid {what} at position {position}: {problem}")]
    #[non_exhaustive]
    InvalidData {
        /// The array.
        what: &'static str,
        /// The lowest bad position, counted from 0.
        position: usize,
        /// What is wrong there.
        problem: String,
    },

    /// The operation's [`CancelToken`](crate::CancelToken) was cancelled.
    #[error("the operation was cancelled")]
    Cancelled,

    /// An allocation does not fit. Every object is still usable.
    #[error("cannot allocate {wanted} bytes: {}", shortage(*wanted, *used, *limit))]
    #[non_exhaustive]
    OutOfMemory {
        /// The size of the allocation, in bytes.
        wanted: usize,
        /// The bytes that buffers held at the time.
        used: usize,
        /// The memory limit that refused it, or `None` if the device itself is full.
        limit: Option<usize>,
    },

    /// A result whose size is known only once it has been counted does not fit. Every object is still usable.
    #[error("the result has about {entries} entries, and its {bytes} bytes do not fit in memory; {remedy}")]
    #[non_exhaustive]
    ResultTooLarge {
        /// The number of its entries, counted or estimated from a sample.
        entries: usize,
        /// The memory that they need.
        bytes: usize,
        /// How to ask for less.
        remedy: &'static str,
    },

    /// A file that holds vectors in place of memory cannot be written or mapped, or is damaged.
    #[error("{problem}")]
    #[non_exhaustive]
    File {
        /// Which file, what is wrong with it, and the remedy.
        problem: String,
    },

    /// A [`Poisoned`](crate::memory::Poisoned) resource found that something wrote outside a block.
    #[error("byte {offset} of the {bytes}-byte buffer allocated at {origin} was written; check its users' bounds")]
    #[non_exhaustive]
    Overrun {
        /// The size of the block.
        bytes: usize,
        /// The lowest byte written outside it, counted from its start.
        offset: isize,
        /// The line that allocated it.
        origin: &'static Location<'static>,
    },

    /// A buffer was given to an operation on another device.
    #[error("the buffer is on {found}, but the operation runs on {expected}; copy it over with to_device")]
    #[non_exhaustive]
    WrongDevice {
        /// Where the operation runs, such as "cuda:0".
        expected: String,
        /// Where the buffer is.
        found: String,
    },

    /// The CUDA driver's library cannot be loaded.
    #[error("no CUDA driver was found (libcuda.so); install NVIDIA's driver, or choose the device `cpu`")]
    NoDriver,

    /// The CUDA driver is older than Warpline supports.
    #[error("the driver supports CUDA {found}, but {needed} or newer is needed; update NVIDIA's driver")]
    #[non_exhaustive]
    DriverTooOld {
        /// The newest CUDA that the driver supports.
        found: Version,
        /// The oldest that will do.
        needed: Version,
    },

    /// The driver is there, but the GPU is not.
    #[error("there is no GPU cuda:{ordinal}: the driver sees {count}; check nvidia-smi and CUDA_VISIBLE_DEVICES")]
    #[non_exhaustive]
    NoSuchGpu {
        /// The GPU that was asked for.
        ordinal: usize,
        /// How many there are.
        count: usize,
    },

    /// The GPU is older than Warpline supports.
    #[error("{name} has compute capability {found}, but {needed} or newer is needed; choose another GPU, or `cpu`")]
    #[non_exhaustive]
    GpuTooOld {
        /// The GPU's model.
        name: String,
        /// Its compute capability.
        found: Version,
        /// The oldest that will do.
        needed: Version,
    },

    /// NVRTC's library cannot be loaded.
    #[error("NVRTC, which compiles the GPU kernels, was not found; {INSTALL_NVRTC}")]
    NoNvrtc,

    /// NVRTC is older than Warpline supports.
    #[error("NVRTC {found} is too old: {needed} or newer is needed; {INSTALL_NVRTC}")]
    #[non_exhaustive]
    NvrtcTooOld {
        /// NVRTC's version.
        found: Version,
        /// The oldest that will do.
        needed: Version,
    },

    /// NVRTC makes code that the driver cannot load.
    #[error(
        "NVRTC {found} is too new for a CUDA {driver} driver; update the driver, or \
         `pip install nvidia-cuda-nvrtc-cu12`"
    )]
    #[non_exhaustive]
    NvrtcTooNew {
        /// NVRTC's version.
        found: Version,
        /// The newest CUDA that the driver supports.
        driver: Version,
    },

    /// NVRTC does not know the GPU's architecture.
    #[error("NVRTC {found} cannot compile for sm_{arch}; for a newer NVRTC, {INSTALL_NVRTC}")]
    #[non_exhaustive]
    UnknownArchitecture {
        /// NVRTC's version.
        found: Version,
        /// The architecture, such as 90.
        arch: u32,
    },

    /// A kernel does not compile.
    #[error("the kernel {kernel} does not compile:\n{log}")]
    #[non_exhaustive]
    Compile {
        /// The kernel's name.
        kernel: String,
        /// The compiler's messages.
        log: String,
    },

    /// The driver refused a call. The GPU is still usable.
    #[error("{call} failed: {message}")]
    #[non_exhaustive]
    Driver {
        /// The driver function.
        call: &'static str,
        /// The driver's name and description of the error.
        message: String,
    },

    /// The GPU had a fatal fault. Every later call on it returns this same error.
    #[error("the GPU had a fatal fault, first reported by {call}: {message}; restart the process to use it again")]
    #[non_exhaustive]
    Fault {
        /// The driver function that first reported it. The cause is usually an earlier kernel.
        call: &'static str,
        /// The driver's name and description of the fault.
        message: String,
    },

    /// This process was forked from one that had used Warpline. Every call in it that uses a device returns this error.
    #[error(
        "this process was forked after its parent used Warpline, and has neither its threads nor its GPU context; \
         fork before the first use, or start a new process (in Python, use the `spawn` start method)"
    )]
    Forked,
}

/// What sort of failure an [`Error`] is, for choosing an exit status, an exception or a retry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The call's arguments or data are wrong. The same call will fail again.
    InvalidInput,
    /// The work or its result does not fit in memory.
    OutOfMemory,
    /// The caller cancelled it.
    Cancelled,
    /// The GPU, its driver or NVRTC is missing or unsuitable. The CPU still works.
    Unavailable,
    /// A kernel does not compile or wrote out of bounds, the driver refused a call, or a file of vectors failed.
    Failed,
    /// Only a new process can use the device again.
    Fatal,
}

impl Error {
    /// What sort of failure this is.
    ///
    /// ```
    /// # use warpline_device::{Device, ErrorKind};
    /// assert_eq!(Device::cuda(999).unwrap_err().kind(), ErrorKind::Unavailable);
    /// ```
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::InvalidArgument { .. }
            | Self::NotFinite { .. }
            | Self::DimensionMismatch { .. }
            | Self::InvalidData { .. }
            | Self::WrongDevice { .. } => ErrorKind::InvalidInput,
            Self::OutOfMemory { .. } | Self::ResultTooLarge { .. } => ErrorKind::OutOfMemory,
            Self::Cancelled => ErrorKind::Cancelled,
            Self::NoDriver
            | Self::DriverTooOld { .. }
            | Self::NoSuchGpu { .. }
            | Self::GpuTooOld { .. }
            | Self::NoNvrtc
            | Self::NvrtcTooOld { .. }
            | Self::NvrtcTooNew { .. }
            | Self::UnknownArchitecture { .. } => ErrorKind::Unavailable,
            Self::Overrun { .. } | Self::Compile { .. } | Self::Driver { .. } | Self::File { .. } => ErrorKind::Failed,
            Self::Fault { .. } | Self::Forked => ErrorKind::Fatal,
        }
    }

    /// An [`Error::InvalidArgument`], which reads "{name} {problem}".
    pub fn invalid(name: &'static str, problem: impl Into<String>) -> Self {
        Self::InvalidArgument { name, problem: problem.into() }
    }

    /// The [`Error::OutOfMemory`] of a memory resource that has run out. The device fills in how much was in use.
    pub fn exhausted(wanted: usize) -> Self {
        Self::OutOfMemory { wanted, used: 0, limit: None }
    }

    #[doc(hidden)]
    pub fn invalid_data(what: &'static str, position: usize, problem: String) -> Self {
        Self::InvalidData { what, position, problem }
    }

    #[doc(hidden)]
    pub fn not_finite(what: &'static str, row: usize) -> Self {
        Self::NotFinite { what, row }
    }

    #[doc(hidden)]
    pub fn dimension_mismatch(expected: usize, found: usize) -> Self {
        Self::DimensionMismatch { expected, found }
    }

    #[doc(hidden)]
    pub fn result_too_large(entries: usize, bytes: usize, remedy: &'static str) -> Self {
        Self::ResultTooLarge { entries, bytes, remedy }
    }

    #[doc(hidden)]
    pub fn over_limit(wanted: usize, used: usize, limit: usize) -> Self {
        Self::OutOfMemory { wanted, used, limit: Some(limit) }
    }

    #[doc(hidden)]
    pub fn file(problem: String) -> Self {
        Self::File { problem }
    }

    /// Names the size that the caller asked for, where a resource asked another for more.
    pub(crate) fn wanting(self, wanted: usize) -> Self {
        match self {
            Self::OutOfMemory { used, limit, .. } => Self::OutOfMemory { wanted, used, limit },
            other => other,
        }
    }
}

fn shortage(wanted: usize, used: usize, limit: Option<usize>) -> String {
    match limit {
        Some(limit) => {
            let needed = used.saturating_add(wanted);
            format!("{used} of the memory limit of {limit} are in use; raise it to at least {needed}, or use less data")
        }
        None => format!("out of memory with {used} in use; free some memory or use less data"),
    }
}
