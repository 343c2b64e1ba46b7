//! Replacing a file whole, one process at a time.

use std::fs::{File, TryLockError};
use std::path::Path;

use warpline_device::Resources;
use warpline_replace::{Destination, Staged};

use crate::Index;
use crate::store::FileError;

/// The sole right to change an index file, until it is dropped. Hold it from before the index is opened until after it is
/// saved, and no other thread or process that does the same can undo the change. Reading needs no lock.
///
/// The lock is on an empty file beside the index, `NAME.lock`, which stays there.
///
/// ```
/// # use warpline_ann::*;
/// # let res = Resources::new(&Device::auto()?)?;
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("points.index");
/// Index::build(&res, &Matrix::from_host(&res, &[1u8, 2, 3], 1)?, &BuildParams::new(Metric::L2))?.save(&res, &path)?;
///
/// let mut file = IndexFile::lock(&path)?;
/// let index = file.open(&res)?;
/// index.delete(&res, &[1])?;
/// file.save(&res, &index)?;
/// assert_eq!(Index::open(&res, &path)?.len(), 2);
/// # Ok::<(), FileError>(())
/// ```
#[derive(Debug)]
pub struct IndexFile {
    destination: Destination,
    lock: File,
    process: u32,
}

impl IndexFile {
    /// Waits until no one else holds the lock of `path`, which need not exist yet.
    pub fn lock(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let file = Self::unlocked(path.as_ref())?;
        file.lock.lock()?;
        Ok(file)
    }

    /// As [`lock`](Self::lock), but gives `None` in place of waiting.
    pub fn try_lock(path: impl AsRef<Path>) -> Result<Option<Self>, FileError> {
        let file = Self::unlocked(path.as_ref())?;
        match file.lock.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause.into()),
        }
    }

    fn unlocked(path: &Path) -> Result<Self, FileError> {
        // A child may have inherited the very lock that it would wait for.
        warpline_device::check_not_forked()?;
        let mut destination = Destination::check(path)?;
        Ok(Self { lock: destination.open_lock()?, destination, process: std::process::id() })
    }

    /// Reads the index, as [`Index::open`] does.
    pub fn open(&self, res: &Resources) -> Result<Index, FileError> {
        Index::open(res, self.destination.path())
    }

    /// Replaces the file, as [`Index::save`] does.
    pub fn save(&mut self, res: &Resources, index: &Index) -> Result<(), FileError> {
        Ok(self.stage(res, index)?.publish()?)
    }

    /// For publishing together with other files, while the lock is still held.
    #[doc(hidden)]
    pub fn stage(&mut self, res: &Resources, index: &Index) -> Result<Staged, FileError> {
        self.destination.stage(|out| index.write(res, out), FileError::Io)
    }
}

impl Drop for IndexFile {
    /// A forked child shares the lock, so closing the file is not enough, and the child must not unlock it.
    fn drop(&mut self) {
        if self.process == std::process::id() {
            let _ = self.lock.unlock();
        }
    }
}
