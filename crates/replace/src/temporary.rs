//! A file that is being written, and that must not outlast the process.
//!
//! On Linux it has no name, so the system removes it however the process ends. Where the file system cannot do that, as
//! on NFS, its name is kept in one list, which a program empties when a signal is about to end it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[cfg(target_vendor = "apple")]
use rustix::io::Errno;
use tempfile::TempPath;

use crate::Destination;

/// The temporary files that have names. Dropping a value removes its file.
pub(crate) type Named = BTreeMap<PathBuf, TempPath>;

/// Held whenever a temporary name exists that is not in it.
pub(crate) fn named() -> MutexGuard<'static, Named> {
    static NAMED: Mutex<Named> = Mutex::new(BTreeMap::new());
    NAMED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes this process's staged files, and calls `end`, which should end it. Files that are being published are all
/// published first, and no other is until `end` returns. Call it from a thread, not from a signal handler.
pub fn discard_staged_and<R>(end: impl FnOnce() -> R) -> R {
    let mut named = named();
    named.clear();
    end()
}

#[derive(Debug)]
pub(crate) struct Temporary {
    file: File,
    name: Option<PathBuf>,
}

impl Temporary {
    pub fn create(destination: &Destination) -> io::Result<Self> {
        match unnamed::create(destination.folder()) {
            Ok(file) => Ok(Self { file, name: None }),
            Err(_) => Self::create_named(destination),
        }
    }

    fn create_named(destination: &Destination) -> io::Result<Self> {
        let mut options = File::options();
        // No one may open it before it has the old file's mode.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, if destination.has_model() { 0o600 } else { 0o666 });
        options.write(true).create_new(true);
        let mut named = named();
        let (file, path) = make(destination.folder(), destination.staging(), |path| options.open(path))?;
        let name = path.to_path_buf();
        named.insert(name.clone(), path);
        Ok(Self { file, name: Some(name) })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Hands the file over, under a name from which it can be renamed.
    pub fn take_name(&mut self, destination: &Destination, named: &mut Named) -> io::Result<TempPath> {
        if let Some(name) = self.name.take() {
            return named.remove(&name).ok_or_else(|| io::Error::other("it was discarded"));
        }
        let ((), path) = make(destination.folder(), destination.staging(), |path| unnamed::link(&self.file, path))?;
        // Btrfs passes over the sync of a file that has no name.
        sync(&self.file).map(|()| path)
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if let Some(name) = &self.name {
            named().remove(name);
        }
    }
}

/// Lets `create` make a file under `name`, or else under a hidden one that is free in `folder`.
pub(crate) fn make<R>(
    folder: &Path,
    name: Option<&Path>,
    mut create: impl FnMut(&Path) -> io::Result<R>,
) -> io::Result<(R, TempPath)> {
    match name {
        Some(name) => Ok((create(name)?, TempPath::try_from_path(name)?)),
        None => Ok(tempfile::Builder::new().prefix(".warpline-").suffix(".tmp").make_in(folder, create)?.into_parts()),
    }
}

/// Waits until the file is on disk.
pub(crate) fn sync(file: &File) -> io::Result<()> {
    let outcome = file.sync_all();
    // There `sync_all` is F_FULLFSYNC, which network and FUSE file systems may lack.
    #[cfg(target_vendor = "apple")]
    if let Err(cause) = &outcome
        && let Some(Errno::NOTSUP | Errno::NOTTY | Errno::INVAL) = Errno::from_io_error(cause)
    {
        return Ok(rustix::fs::fsync(file)?);
    }
    outcome
}

/// Replaces `to` in one step. On Windows `TempPath::persist` fails while anyone has `to` open, and this does not.
pub(crate) fn rename(mut from: TempPath, to: &Path) -> io::Result<()> {
    std::fs::rename(&from, to).map(|()| from.disable_cleanup(true))
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    use super::{File, Path, PathBuf, io};

    pub fn create(folder: &Path) -> io::Result<File> {
        let file = open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, Mode::from(0o666))?.into();
        // Without /proc it could never be given a name.
        in_proc(&file).metadata().map(|_| file)
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(linkat(CWD, in_proc(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn in_proc(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use super::{File, Path, io};

    pub fn create(_: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Staged;

    #[test]
    fn a_file_with_a_name_is_published_or_else_removed() {
        let folder = tempfile::tempdir().unwrap();
        let destination = Destination::check(&folder.path().join("out")).unwrap();
        let stage =
            || Staged { temporary: Temporary::create_named(&destination).unwrap(), destination: destination.clone() };
        let files = || folder.path().read_dir().unwrap().count();

        let (dropped, interrupted) = (stage(), stage());
        assert_eq!(files(), 2);
        drop(dropped);
        assert_eq!(files(), 1);
        assert_eq!(discard_staged_and(files), 0);
        assert!(interrupted.publish().is_err());

        stage().publish().unwrap();
        assert_eq!((discard_staged_and(files), destination.path().exists()), (1, true));
    }
}
