//! Atomic file replacement: files that appear whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use warpline_replace as replace;

use crate::{Error, Result};

/// A place where a file could be made when it was checked.
#[derive(Debug)]
pub(crate) struct Destination {
    /// As the caller gave it, for messages.
    pub path: PathBuf,
    place: replace::Destination,
}

impl Destination {
    pub fn check(path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.into(),
            place: replace::Destination::check(path).map_err(|cause| Error::write(path, cause))?,
        })
    }

    pub fn resolved(&self) -> &Path {
        self.place.path()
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
        let file = self.place.stage(write, |cause| Error::write(&self.path, cause).into())?;
        Ok(Staged::new(&self.path, file))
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
        self.0.resolved()
    }

    /// Lets `write` fill the file, to be published later.
    pub fn stage<E: From<Error>>(self, write: impl FnOnce(&mut dyn Write) -> Result<(), E>) -> Result<Staged, E> {
        self.0.try_stage(|out| write(out))
    }
}

/// A finished file that is on disk, but not yet in place. Dropping it removes it.
#[derive(Debug)]
#[must_use = "the file appears only when it is published"]
pub struct Staged {
    path: PathBuf,
    file: replace::Staged,
}

impl Staged {
    #[doc(hidden)]
    pub fn new(path: &Path, file: replace::Staged) -> Self {
        Self { path: path.into(), file }
    }

    /// Gives the file its name in one step. It has the mode and the owner of any file that it replaces.
    pub fn publish(self) -> Result<()> {
        Self::publish_all([self])
    }

    /// Publishes the files in order. If one cannot be, those before it are put back as they were.
    pub fn publish_all(files: impl IntoIterator<Item = Self>) -> Result<()> {
        let (paths, files): (Vec<_>, _) = files.into_iter().map(|staged| (staged.path, staged.file)).unzip();
        replace::publish_all(files).map_err(|error| Error::write(&paths[error.position], error.cause))
    }
}
