//! Replacing a file whole, one process at a time.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use warpline_device::Resources;

use super::{FileError, FileResult};
use crate::Index;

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
    /// Absolute and past any links, so that every name of a file has one lock, and a save replaces the file, not a link.
    path: PathBuf,
    _lock: File,
}

impl IndexFile {
    /// Waits until no one else holds the lock of `path`, which need not exist yet.
    pub fn lock(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let (path, lock) = open_lock(path.as_ref())?;
        lock.lock()?;
        Ok(Self { path, _lock: lock })
    }

    /// As [`lock`](Self::lock), but gives `None` in place of waiting.
    pub fn try_lock(path: impl AsRef<Path>) -> Result<Option<Self>, FileError> {
        let (path, lock) = open_lock(path.as_ref())?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self { path, _lock: lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause.into()),
        }
    }

    /// Reads the index, as [`Index::open`] does.
    pub fn open(&self, res: &Resources) -> Result<Index, FileError> {
        Index::open(res, &self.path)
    }

    /// Replaces the file, as [`Index::save`] does.
    pub fn save(&mut self, res: &Resources, index: &Index) -> Result<(), FileError> {
        // The lock makes one name enough, so what a killed process leaves is removed by the next.
        let temporary = beside(&self.path, ".warpline-tmp");
        let _ = fs::remove_file(&temporary);
        let replaced = self.replace(&temporary, |out| index.write(res, out));
        replaced.inspect_err(|_| _ = fs::remove_file(&temporary))
    }

    fn replace(&self, temporary: &Path, write: impl FnOnce(&mut dyn Write) -> FileResult<()>) -> FileResult<()> {
        let file = File::create_new(temporary)?;
        if let Ok(old) = fs::metadata(&self.path) {
            file.set_permissions(old.permissions())?;
        }
        write(&mut BufWriter::new(&file))?;
        file.sync_all()?;
        fs::rename(temporary, &self.path)?;
        // Only there can a folder be opened, to make the new name last.
        if cfg!(unix) {
            File::open(self.path.parent().unwrap_or(&self.path))?.sync_all()?;
        }
        Ok(())
    }
}

fn open_lock(path: &Path) -> io::Result<(PathBuf, File)> {
    let path = match fs::metadata(path) {
        Ok(found) if !found.is_file() => {
            return Err(io::Error::other("it is a folder, a pipe or a device, not a file"));
        }
        Ok(found) if found.permissions().readonly() => return Err(io::Error::other("it is read-only")),
        Ok(_) => path.canonicalize()?,
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
        Err(cause) => {
            let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
            folder.canonicalize()?.join(path.file_name().ok_or(cause)?)
        }
    };
    // Another user's lock file may be open only to reading, which is enough to lock it on a local disk.
    let name = beside(&path, ".lock");
    let lock = OpenOptions::new().append(true).create(true).open(&name);
    Ok((path, lock.or_else(|cause| File::open(&name).map_err(|_| cause))?))
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
