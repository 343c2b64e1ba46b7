//! Opening a file to read.

use std::fs::{self, File};
use std::path::Path;

use crate::{Error, Result};

/// A regular file. Its size bounds whatever its header promises.
pub(crate) struct Input<'a> {
    pub path: &'a Path,
    pub file: File,
    pub size: u64,
}

impl<'a> Input<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let input = Self::open_even_if_empty(path)?;
        if input.size == 0 { Err(Error::in_file(path, "the file is empty")) } else { Ok(input) }
    }

    pub fn open_even_if_empty(path: &'a Path) -> Result<Self> {
        // Asked before opening, which would block on a pipe that has no writer.
        let metadata = fs::metadata(path).map_err(|cause| Error::read(path, cause))?;
        let reason = if metadata.is_dir() {
            "this is a folder; name a file in it"
        } else if !metadata.is_file() {
            "this is a pipe or a device; save the data to a file first"
        } else {
            let file = File::open(path).map_err(|cause| Error::read(path, cause))?;
            return Ok(Self { path, file, size: metadata.len() });
        };
        Err(Error::in_file(path, reason))
    }
}
