//! The one error of this crate.

use std::io;
use std::path::{Path, PathBuf};

/// The result of reading or writing a file.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file could not be read or written. A message about a file names it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system could not read the file.
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The system could not write the file.
    #[error("cannot write {}: {cause}", path.display())]
    #[non_exhaustive]
    Write {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file's extension names no format for what is to be read or written.
    #[error("{}: {reason}", path.display())]
    #[non_exhaustive]
    Extension {
        /// The file.
        path: PathBuf,
        /// The cause, and the extensions to use.
        reason: String,
    },
    /// The file's contents do not fit its format.
    #[error("{}{}: {reason}", path.display(), place(*row, *line))]
    #[non_exhaustive]
    Invalid {
        /// The file.
        path: PathBuf,
        /// The row at fault, if one is, counted from 0 as ids are.
        row: Option<usize>,
        /// The line at fault in a text file, counted from 1 as editors do.
        line: Option<u64>,
        /// The cause, and its remedy unless that is the setting.
        reason: String,
        /// See [`Error::setting`].
        setting: Option<Setting>,
    },
    /// The arrays given to [`SparseMatrix::new`](crate::SparseMatrix::new) make no matrix.
    #[error("invalid sparse matrix: {reason}")]
    #[non_exhaustive]
    Matrix {
        /// The rule that they break, and where.
        reason: String,
    },
}

/// An option of [`VectorReader`](crate::VectorReader) or [`IdReader`](crate::IdReader) that settles an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Setting {
    /// `header`: the first line could be a header or data.
    Header,
    /// `index_columns`: some first columns could be an index.
    IndexColumns {
        /// So many surely are.
        least: usize,
        /// So many seem to be.
        likely: usize,
    },
    /// `column`: there are several to pick from.
    Column,
    /// `column`: there are several, and `all` of them may be ids.
    ColumnOrAll,
    /// `skip_invalid`: a row is null, not finite or repeated.
    SkipInvalid,
}

impl Error {
    /// The reader's option with which the file can be read as it is.
    pub fn setting(&self) -> Option<Setting> {
        if let Self::Invalid { setting, .. } = self { *setting } else { None }
    }

    pub(crate) fn settled_by(mut self, option: Setting) -> Self {
        if let Self::Invalid { setting, .. } = &mut self {
            *setting = Some(option);
        }
        self
    }

    /// For an error that counts rows from the `first`.
    pub(crate) fn after_rows(mut self, first: usize) -> Self {
        if let Self::Invalid { row: Some(row), .. } = &mut self {
            *row += first;
        }
        self
    }

    pub(crate) fn read(path: &Path, cause: impl Into<io::Error>) -> Self {
        Self::Read { path: path.into(), cause: cause.into() }
    }

    pub(crate) fn write(path: &Path, cause: impl Into<io::Error>) -> Self {
        Self::Write { path: path.into(), cause: cause.into() }
    }

    pub(crate) fn at(path: &Path, row: Option<usize>, line: Option<u64>, reason: impl Into<String>) -> Self {
        Self::Invalid { path: path.into(), row, line, reason: reason.into(), setting: None }
    }

    pub(crate) fn in_file(path: &Path, reason: impl Into<String>) -> Self {
        Self::at(path, None, None, reason)
    }

    pub(crate) fn in_line(path: &Path, line: u64, reason: impl Into<String>) -> Self {
        Self::at(path, None, Some(line), reason)
    }

    pub(crate) fn in_row(path: &Path, row: usize, reason: impl Into<String>) -> Self {
        Self::at(path, Some(row), None, reason)
    }
}

fn place(row: Option<usize>, line: Option<u64>) -> String {
    match (row, line) {
        (Some(row), Some(line)) => format!(", row {row} (line {line})"),
        (Some(row), None) => format!(", row {row}"),
        (None, Some(line)) => format!(", line {line}"),
        (None, None) => String::new(),
    }
}
