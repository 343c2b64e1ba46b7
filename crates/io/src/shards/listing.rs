//! Which files of a folder are its shards.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::format::{ArchiveFormat, Format, TableFormat};
use crate::vectors::EXTENSIONS;
use crate::{Error, Result};

/// Ends a loop of links.
const MAX_DEPTH: usize = 16;

pub(crate) struct Listing {
    /// In natural order.
    pub shards: Vec<PathBuf>,
    pub ignored: Vec<PathBuf>,
}

impl Listing {
    /// The shards are the tables, or failing those the binary files of vectors, the files of named arrays, or the text.
    /// So a `README.txt` or a `metadata.csv` beside the shards is not taken for one, nor are tables of metadata alone.
    pub fn of(folder: &Path) -> Result<Self> {
        let mut files = Vec::new();
        list(folder, 0, &mut files)?;
        let binary_rank = |path: &PathBuf| match Format::of(path) {
            Some(Format::Text(_)) => None,
            Some(_) => Some(2),
            None => ArchiveFormat::of(path).map(|_| 1),
        };
        let has_binaries = files.iter().any(|path| binary_rank(path).is_some());
        let tables_count = !has_binaries || files.iter().any(|path| may_be_table_of_vectors(path));
        let rank = |path: &PathBuf| match TableFormat::of(path) {
            Some(_) => tables_count.then_some(3),
            None => binary_rank(path).or(Format::of(path).map(|_| 0)),
        };
        let Some(best) = files.iter().filter_map(rank).max() else {
            return Err(Error::in_file(folder, format!("the folder has no file of vectors: {EXTENSIONS}")));
        };
        let (shards, ignored) = files.into_iter().partition(|path| rank(path) == Some(best));
        Ok(Self { shards, ignored })
    }

    /// One table, or those of a folder.
    pub fn tables(path: &Path) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        if path.is_dir() {
            list(path, 0, &mut files)?
        } else {
            files.push(path.into())
        }
        files.retain(|path| TableFormat::of(path).is_some());
        if files.is_empty() {
            return Err(Error::in_file(path, "this is a folder without Parquet or Arrow files; name a file in it"));
        }
        Ok(files)
    }
}

fn may_be_table_of_vectors(path: &Path) -> bool {
    #[cfg(feature = "parquet")]
    return TableFormat::of(path).is_some_and(|format| crate::table::may_hold_vectors(path, format));
    #[cfg(not(feature = "parquet"))]
    TableFormat::of(path).is_some()
}

/// Whether a folder's listing passes over a file or subfolder of this name, such as Spark's `_SUCCESS`.
pub fn is_hidden_name(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes(), [b'.' | b'_', ..])
}

fn list(folder: &Path, depth: usize, files: &mut Vec<PathBuf>) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(Error::in_file(
            folder,
            format!("folders are nested more than {MAX_DEPTH} deep; is there a loop of links?"),
        ));
    }
    let names = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
    let mut names: Vec<_> = names.map_err(|cause| Error::read(folder, cause))?;
    names.retain(|name| !is_hidden_name(name));
    names.sort_by(|a, b| alphanumeric_sort::compare_os_str(a, b).then(a.cmp(b)));
    for path in names.into_iter().map(|name| folder.join(name)) {
        if path.is_dir() { list(&path, depth + 1, files)? } else { files.push(path) }
    }
    Ok(())
}
