//! Replacing a file whole, one process at a time.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::{fmt, io};

use warpline_device::Resources;
use warpline_replace::{Destination, Staged};

use crate::Index;
use crate::store::FileError;
use crate::store::folder::{self, Commit};

/// The sole right to change an index file or folder, until it is dropped. Hold it from before the index is opened until after it is
/// saved, and no other thread or process that does the same can undo the change. Reading needs no lock.
///
/// The lock is on an empty file beside the index, `NAME.lock`, or in its folder. That stays there.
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
pub struct IndexFile {
    /// The file, or the folder's manifest.
    destination: Destination,
    is_folder: bool,
    /// Present from the staging of a folder until it is settled, with the commit if that was staged.
    unsettled: Option<Option<Commit>>,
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
        let is_folder = folder::is_folder(path);
        let mut destination =
            if is_folder { Destination::check(&folder::create(path)?) } else { Destination::check(path) }?;
        Ok(Self {
            lock: destination.open_lock()?,
            destination,
            is_folder,
            unsettled: None,
            process: std::process::id(),
        })
    }

    /// Whether an index at `path` is a folder. If so, it checks that one can be saved there, and creates nothing.
    #[doc(hidden)]
    pub fn check_folder(path: &Path) -> io::Result<bool> {
        if folder::is_folder(path) { folder::check(path).map(|()| true) } else { Ok(false) }
    }

    /// Reads the index, as [`Index::open`] does.
    pub fn open(&self, res: &Resources) -> Result<Index, FileError> {
        Index::open(res, if self.is_folder { self.destination.folder() } else { self.destination.path() })
    }

    /// Replaces the file, as [`Index::save`] does.
    pub fn save(&mut self, res: &Resources, index: &Index) -> Result<(), FileError> {
        self.stage(res, index)?.publish()?;
        self.settle(res)
    }

    /// For publishing together with other files, while the lock is still held. Then call [`Self::settle`].
    #[doc(hidden)]
    pub fn stage(&mut self, res: &Resources, index: &Index) -> Result<Staged, FileError> {
        if !self.is_folder {
            return self.destination.stage(|out| index.write(res, out), FileError::Io);
        }
        self.unsettled = Some(None);
        let (staged, commit) = folder::stage(res, &self.destination, index.snapshot())?;
        self.unsettled = Some(Some(commit));
        Ok(staged)
    }

    /// Erases a folder's deleted rows and removes its old files, as far as no reader holds them.
    #[doc(hidden)]
    pub fn settle(&mut self, res: &Resources) -> Result<(), FileError> {
        self.sweep(Some(res)).map_err(|cause| {
            let problem =
                format!("it is saved, but its deleted rows and old files may remain until the next save: {cause}");
            io::Error::other(problem).into()
        })
    }

    fn sweep(&mut self, res: Option<&Resources>) -> Result<(), FileError> {
        let Some(commit) = self.unsettled.take() else { return Ok(()) };
        commit.map(|commit| commit.settle(self.destination.folder())).transpose()?;
        folder::sweep(res, self.destination.folder())
    }
}

impl fmt::Debug for IndexFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IndexFile").field("path", &self.destination.path()).finish_non_exhaustive()
    }
}

impl Drop for IndexFile {
    /// A forked child shares the lock, so closing the file is not enough, and the child must not unlock it.
    fn drop(&mut self) {
        if self.process == std::process::id() {
            // What a save that failed has written goes too.
            let _ = self.sweep(None);
            let _ = self.lock.unlock();
        }
    }
}
