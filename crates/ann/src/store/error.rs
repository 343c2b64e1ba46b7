//! Why an index could not be read or written.

use std::io;

use super::VERSION;

pub(crate) type FileResult<T> = Result<T, FileError>;

/// Why an index could not be read or written. The messages do not name the file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// The reader, the writer or the file system failed.
    #[error(transparent)]
    Io(#[from] io::Error),

    /// The bytes do not begin as an index does.
    #[error("it is not a Warpline index; make one with `warpline build` or Index::save")]
    NotAnIndex,

    /// A later version of Warpline wrote it.
    #[error("the index has format version {found}, and this Warpline reads up to {VERSION}; update Warpline")]
    #[non_exhaustive]
    NewerVersion {
        /// The file's format version.
        found: u64,
    },

    /// The index was read from a file with an optional section that this version does not know. It can be searched, but
    /// a file written from it would lack that section.
    #[error("the index has a section, {name}, that this Warpline would lose by saving it; update Warpline")]
    #[non_exhaustive]
    UnreadSection {
        /// The name of a value or a tensor of the section.
        name: String,
    },

    /// The bytes end before the index does.
    #[error("the index is truncated: it ends after {found} bytes, and needs at least {needed}; copy or build it again")]
    #[non_exhaustive]
    Truncated {
        /// The bytes that there are.
        found: u64,
        /// The bytes that the part of it read so far calls for.
        needed: u64,
    },

    /// A checksum fails, or the contents break a rule of the format.
    #[error("the index is damaged: {problem}; copy or build it again")]
    #[non_exhaustive]
    Damaged {
        /// Which part, and how.
        problem: String,
    },

    /// The device failed, memory ran out, or the call was cancelled.
    #[error(transparent)]
    Device(#[from] warpline_device::Error),
}

pub(super) fn damaged(problem: impl Into<String>) -> FileError {
    FileError::Damaged { problem: problem.into() }
}
