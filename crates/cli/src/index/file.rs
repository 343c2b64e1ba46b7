//! Index files, with the file's name on any fault.

use std::error::Error as AnyError;
use std::path::Path;

use warpline_ann::{FileError, Index, IndexFile};
use warpline_device::Resources;
use warpline_io::{FileWriter, Staged, is_data_name};

use crate::Result;
use crate::destination::{self, Kind};
use crate::job::Job;

pub fn open(res: &Resources, path: &Path) -> Result<Index> {
    Index::open(res, path).map_err(|error| blame("read", path, error))
}

/// Checks that a new index may be written at `path`.
pub fn check_output(path: &Path, inputs: &[&Path]) -> Result<()> {
    if IndexFile::check_folder(path).map_err(|cause| blame("write", path, cause.into()))? {
        return inputs.iter().try_for_each(|input| destination::check_folder_outside(path, input));
    }
    destination::check(FileWriter::new(path)?.destination(), Kind::Index, inputs)?;
    if is_data_name(path) && !Index::is_index_file(path) {
        return Err(format!("{}: its extension names another format; use .index", path.display()).into());
    }
    Ok(())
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

    pub fn save(self, index: &Index, job: &mut Job) -> Result<()> {
        self.save_with(None, index, job)
    }

    /// Publishes both the index and `other`, or neither.
    pub fn save_with(mut self, other: Option<Staged>, index: &Index, job: &mut Job) -> Result<()> {
        job.timed("save", |res| {
            let staged = self.file.stage(res, index).map_err(|error| blame("write", self.path, error))?;
            Staged::publish_all(other.into_iter().chain([Staged::new(self.path, staged)]))?;
            self.file.settle(res).map_err(|error| format!("{}: {error}", self.path.display()).into())
        })
    }
}

pub fn blame(verb: &str, path: &Path, error: FileError) -> Box<dyn AnyError> {
    match error {
        FileError::Device(error) => error.into(),
        FileError::Io(cause) => format!("cannot {verb} {}: {cause}", path.display()).into(),
        _ => format!("{}: {error}", path.display()).into(),
    }
}
