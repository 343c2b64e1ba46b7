//! Putting staged files in place: all of them, or none.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use tempfile::TempPath;

use crate::Destination;
use crate::temporary::{self, Named, Temporary};

/// A finished file that is on disk, but not yet in place. Dropping it removes it.
#[derive(Debug)]
#[must_use = "the file appears only when it is published"]
pub struct Staged {
    pub(crate) temporary: Temporary,
    pub(crate) destination: Destination,
}

/// Which file could not be published, and why.
#[derive(Debug)]
pub struct PublishError {
    /// Its place among those given.
    pub position: usize,
    /// What the system said.
    pub cause: io::Error,
}

impl Staged {
    /// Gives the file its name in one step, replacing any file of that name, and syncs the folder.
    pub fn publish(self) -> io::Result<()> {
        publish_all(vec![self]).map_err(|error| error.cause)
    }

    /// Returns the file that it replaced, if `keeps_old` and there was one.
    fn rename(&mut self, keeps_old: bool, named: &mut Named) -> io::Result<Option<TempPath>> {
        let (path, new) = (self.destination.path(), self.temporary.take_name(&self.destination, named)?);
        // FAT, and many network file systems, have no hard links.
        let keep = |to: &_| match fs::hard_link(path, to) {
            Err(cause) if cause.kind() != ErrorKind::AlreadyExists => fs::copy(path, to).map(drop),
            linked => linked,
        };
        let old = (keeps_old && path.is_file()).then(|| temporary::make(self.destination.folder(), None, keep));
        let old = old.transpose()?.map(|((), old)| old);
        temporary::rename(new, path)?;
        Ok(old)
    }

    fn undo(&self, old: Option<TempPath>) -> io::Result<()> {
        let path = self.destination.path();
        old.map_or_else(|| fs::remove_file(path), |old| temporary::rename(old, path))
    }

    fn sync_folder(&self) -> io::Result<()> {
        sync_folder(self.destination.folder())
            .map_err(|cause| io::Error::other(format!("it is in place, but may not outlast a crash: {cause}")))
    }
}

/// Waits until the names in a folder are on disk, where the system can tell.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    match File::open(folder).and_then(|folder| temporary::sync(&folder)) {
        // Not every folder can be opened, and on Windows none, nor every file system sync one.
        Err(cause) if matches!(cause.kind(), ErrorKind::PermissionDenied | ErrorKind::InvalidInput) => Ok(()),
        outcome => outcome,
    }
}

/// Publishes the files in order. If one cannot be, those before it are put back as they were.
///
/// No system renames two files in one step, so put last the one that is of no use without the others.
pub fn publish_all(mut files: Vec<Staged>) -> Result<(), PublishError> {
    let (mut named, mut replaced, count) = (temporary::named(), Vec::new(), files.len());
    for position in 0..count {
        match files[position].rename(position + 1 < count, &mut named) {
            Ok(old) => replaced.push(old),
            Err(cause) => {
                files.iter().zip(replaced).for_each(|(file, old)| _ = file.undo(old));
                return Err(PublishError { position, cause });
            }
        }
    }
    drop((replaced, named));
    (0..)
        .zip(&files)
        .try_for_each(|(position, file)| file.sync_folder().map_err(|cause| PublishError { position, cause }))
}
