//! Index files, with the file's name on any fault.

use std::error::Error as AnyError;
use std::path::Path;

use warpline_ann::{FileError, Index, IndexFile};
use warpline_device::Resources;

use crate::Result;
use crate::job::Job;

pub fn open(res: &Resources, path: &Path) -> Result<Index> {
    Index::open(res, path).map_err(|error| blame("read", path, error))
}

/// The sole right to change an index file. Held from before it is opened until it is saved, it loses no other change.
pub struct Locked<'a> {
    path: &'a Path,
    file: IndexFile,
}

impl<'a> Locked<'a> {
    pub fn take(path: &'a Path, job: &Job) -> Result<Self> {
        job.stage("waiting for another command to finish with the index");
        let file = IndexFile::lock(path).map_err(|error| blame("write", path, error))?;
        Ok(Self { path, file })
    }

    /// Takes the lock of an index that exists, and opens it.
    pub fn open(path: &'a Path, job: &mut Job) -> Result<(Self, Index)> {
        // A mistyped name must leave no lock file behind.
        if !Index::is_index_file(path) {
            open(&job.res, path)?;
        }
        Ok((Self::take(path, job)?, job.timed("open", |res| open(res, path))?))
    }

    pub fn save(mut self, index: &Index, job: &mut Job) -> Result<()> {
        job.timed("save", |res| self.file.save(res, index).map_err(|error| blame("write", self.path, error)))
    }
}

pub fn blame(verb: &str, path: &Path, error: FileError) -> Box<dyn AnyError> {
    match error {
        FileError::Device(error) => error.into(),
        FileError::Io(cause) => format!("cannot {verb} {}: {cause}", path.display()).into(),
        _ => format!("{}: {error}", path.display()).into(),
    }
}
