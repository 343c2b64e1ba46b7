//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// A place where a file could be made when it was checked.
#[derive(Debug)]
pub(crate) struct Destination {
    /// As the caller gave it, for messages.
    pub path: PathBuf,
    /// Absolute and past any links, so that publishing replaces a link's file and not the link.
    pub resolved: PathBuf,
}

impl Destination {
    pub fn check(path: &Path) -> Result<Self> {
        let destination =
            Self { path: path.into(), resolved: resolve(path).map_err(|cause| Error::write(path, cause))? };
        // The probe is removed at once, so a program killed during its work leaves nothing behind.
        destination.temporary().map_err(|cause| Error::write(path, cause))?;
        Ok(destination)
    }

    pub fn stage(self, write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> Result<Staged> {
        let path = self.path.clone();
        self.try_stage(|out| write(out).map_err(|cause| Error::write(&path, cause)))
    }

    /// For a `write` that can fail in ways of its own.
    pub fn try_stage<E: From<Error>>(
        self,
        write: impl FnOnce(&mut BufWriter<&File>) -> Result<(), E>,
    ) -> Result<Staged, E> {
        let failed = |cause| Error::write(&self.path, cause);
        let file = self.temporary().map_err(failed)?;
        let mut out = BufWriter::with_capacity(1 << 16, file.as_file());
        write(&mut out)?;
        out.flush().and_then(|()| file.as_file().sync_all()).map_err(failed)?;
        drop(out);
        Ok(Staged { file, destination: self })
    }

    /// Made by `File`, for the permissions of any new file; `tempfile`'s own are private to the owner.
    fn temporary(&self) -> io::Result<NamedTempFile> {
        let folder = self.resolved.parent().unwrap_or(&self.resolved);
        tempfile::Builder::new().prefix(".warpline-").suffix(".tmp").make_in(folder, |path| File::create_new(path))
    }
}

fn resolve(path: &Path) -> io::Result<PathBuf> {
    match fs::metadata(path) {
        Ok(found) if found.is_dir() => Err(io::Error::other("it is a folder")),
        Ok(found) if !found.is_file() => Err(io::Error::other("it is a pipe or a device, not a file")),
        Ok(found) if found.permissions().readonly() => Err(io::Error::other("it is read-only")),
        Ok(_) => path.canonicalize(),
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(cause),
        Err(cause) => {
            let name =
                path.file_name().filter(|name| path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes()));
            let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
            let absent = |cause: io::Error| {
                io::Error::new(cause.kind(), format!("the folder {} does not exist; create it first", folder.display()))
            };
            Ok(folder.canonicalize().map_err(absent)?.join(name.ok_or(cause)?))
        }
    }
}

/// Writes a file in a format of the caller's own, whatever its extension.
///
/// ```
/// # use warpline_io::FileWriter;
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("notes.bin");
/// let staged = FileWriter::new(&path)?.stage::<Box<dyn std::error::Error>>(|out| Ok(out.write_all(b"whole")?))?;
/// assert!(!path.exists());
/// staged.publish()?;
/// assert_eq!(std::fs::read(&path)?, b"whole");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct FileWriter(Destination);

impl FileWriter {
    /// Checks that the file can be made, so call it before the work. Creates nothing that lasts.
    pub fn new(path: impl AsRef<Path>) -> Result<Self> {
        Destination::check(path.as_ref()).map(Self)
    }

    /// Where the file will appear: an absolute path with no links in it.
    pub fn destination(&self) -> &Path {
        &self.0.resolved
    }

    /// Lets `write` fill the file under a temporary name.
    pub fn stage<E: From<Error>>(self, write: impl FnOnce(&mut dyn Write) -> Result<(), E>) -> Result<Staged, E> {
        self.0.try_stage(|out| write(out))
    }
}

/// A finished file, on disk under a temporary name. Dropping it removes it.
///
/// Stage every output before publishing any, so that a failure to write one leaves none.
#[derive(Debug)]
#[must_use = "the file appears only when it is published"]
pub struct Staged {
    file: NamedTempFile,
    destination: Destination,
}

impl Staged {
    /// Gives the file its name in one step, replacing any file of that name.
    pub fn publish(self) -> Result<()> {
        let Destination { path, resolved } = self.destination;
        self.file.persist(resolved).map(drop).map_err(|failure| Error::write(&path, failure.error))
    }
}
