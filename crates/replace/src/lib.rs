//! Atomic replacement of files: the one way in which Warpline writes an index or any other output.
//!
//! A file is *staged* beside its destination and synced, and then *published* by a rename. It takes on the mode, the owner
//! and the extended attributes of the file that it replaces. Symbolic links are followed, and stay. Another hard link to
//! the old file keeps the old contents.
//!
//! ```
//! use std::io::Write;
//! use warpline_replace::Destination;
//! let folder = tempfile::tempdir()?;
//!
//! let path = folder.path().join("notes.txt");
//! let staged = Destination::check(&path)?.stage(|out| out.write_all(b"whole"), |cause| cause)?;
//! assert!(!path.exists());
//! staged.publish()?;
//! assert_eq!(std::fs::read(&path)?, b"whole");
//! # Ok::<(), std::io::Error>(())
//! ```

#![forbid(unsafe_code)]

mod access;
mod destination;
mod publish;
mod temporary;

pub use destination::Destination;
pub use publish::{PublishError, Staged, publish_all, sync_folder};
pub use temporary::discard_staged_and;
