//! Where a file is to appear.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::temporary::{Temporary, sync};
use crate::{Staged, access};

/// A place where a file could be made when it was checked.
#[derive(Clone, Debug)]
pub struct Destination {
    path: PathBuf,
    /// The file whose owner and mode it takes, if that exists.
    model: PathBuf,
    /// The name that a staged file takes, if it is not a random one.
    staging: Option<PathBuf>,
}

impl Destination {
    /// Checks that the file can be made or replaced, so call it before the work. Creates nothing that lasts.
    pub fn check(path: &Path) -> io::Result<Self> {
        let path = resolve(path)?;
        let destination = Self { model: path.clone(), path, staging: None };
        Temporary::create(&destination)?;
        Ok(destination)
    }

    /// Absolute and past any symbolic links, so that publishing replaces a link's file and not the link.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A file in the same folder, which takes the owner and the mode of this one. The two share a lock, so publish each
    /// before the other is staged.
    #[must_use]
    pub fn sibling(&self, name: &str) -> Self {
        Self { path: self.path.with_file_name(name), ..self.clone() }
    }

    /// Opens the empty file `NAME.lock`, for writers to take turns by. A new one gets the owner and mode of `NAME`.
    ///
    /// From now on, stage a file only while holding that lock. One name, `NAME.warpline-tmp`, then serves them all, so
    /// whatever a killed process leaves is removed by the next.
    pub fn open_lock(&mut self) -> io::Result<File> {
        let name = self.path.with_added_extension("lock");
        let lock = match File::create_new(&name) {
            Ok(lock) => access::copy(&self.path, &lock).map(|()| lock),
            // Another user's lock file may be open only to reading, which is enough to lock it on a local disk.
            // Windows cannot lock a file that is open only for appending.
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
                File::options().write(true).open(&name).or_else(|_| File::open(&name))
            }
            Err(cause) => Err(cause),
        }?;
        self.staging = Some(self.path.with_added_extension("warpline-tmp"));
        Ok(lock)
    }

    /// Lets `write` fill a file that is not yet in place, and syncs it. `failed` turns the system's errors into its own.
    pub fn stage<E>(
        &self,
        write: impl FnOnce(&mut BufWriter<&File>) -> Result<(), E>,
        failed: impl Fn(io::Error) -> E,
    ) -> Result<Staged, E> {
        let _ = self.staging.as_ref().map(fs::remove_file);
        let temporary = Temporary::create(self).map_err(&failed)?;
        access::copy(&self.model, temporary.file()).map_err(&failed)?;
        let mut out = BufWriter::with_capacity(1 << 16, temporary.file());
        write(&mut out)?;
        out.flush().and_then(|()| sync(temporary.file())).map_err(failed)?;
        drop(out);
        Ok(Staged { temporary, destination: self.clone() })
    }

    #[cfg(unix)]
    pub(crate) fn has_model(&self) -> bool {
        self.model.exists()
    }

    /// The folder that it is in.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub(crate) fn staging(&self) -> Option<&Path> {
        self.staging.as_deref()
    }
}

fn resolve(path: &Path) -> io::Result<PathBuf> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    match fs::metadata(path) {
        Ok(found) if found.is_dir() => Err(io::Error::other("it is a folder")),
        Ok(found) if !found.is_file() => Err(io::Error::other("it is a pipe or a device, not a file")),
        Ok(_) => access::check_writable(path).and_then(|()| path.canonicalize()),
        // A loop of links is one of these, so the next arm's recursion ends.
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(cause),
        Err(_) if path.is_symlink() => resolve(&folder.join(path.read_link()?)),
        Err(cause) => {
            // `file_name` overlooks a slash at the end.
            let name =
                path.file_name().filter(|name| path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes()));
            let absent = |cause: io::Error| {
                io::Error::new(cause.kind(), format!("the folder {} does not exist; create it first", folder.display()))
            };
            Ok(folder.canonicalize().map_err(absent)?.join(name.ok_or(cause)?))
        }
    }
}
