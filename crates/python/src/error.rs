//! Warpline's errors as Python's built-in exceptions.

use std::io;
use std::path::Path;

use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyOSError, PyRuntimeError, PyValueError};
use warpline_ann::{ErrorKind, FileError};

pub type Result<T> = std::result::Result<T, Error>;

pub struct Error(PyErr);

impl Error {
    pub fn value(message: impl ToString) -> Self {
        PyValueError::new_err(message.to_string()).into()
    }

    /// `name` stands for the index, since these errors do not name it.
    pub fn of_index(name: &Path, error: FileError) -> Self {
        match error {
            FileError::Io(cause) => Self::of_file(name, &cause),
            FileError::Device(cause) => cause.into(),
            other => Self::value(format_args!("{}: {other}", name.display())),
        }
    }

    /// From a number, Python picks the subclass of `OSError`, such as `FileNotFoundError`.
    fn of_file(path: &Path, cause: &io::Error) -> Self {
        Self(match cause.raw_os_error().filter(|_| cfg!(unix)) {
            Some(number) => {
                let words = cause.to_string().replace(&format!(" (os error {number})"), "");
                PyOSError::new_err((number, words, path.as_os_str().to_owned()))
            }
            None => io::Error::new(cause.kind(), format!("{}: {cause}", path.display())).into(),
        })
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        error.0
    }
}

impl From<warpline_ann::Error> for Error {
    fn from(error: warpline_ann::Error) -> Self {
        Self(match error.kind() {
            ErrorKind::InvalidInput => PyValueError::new_err(error.to_string()),
            ErrorKind::OutOfMemory => PyMemoryError::new_err(error.to_string()),
            _ if matches!(error, warpline_ann::Error::File { .. }) => PyOSError::new_err(error.to_string()),
            _ => PyRuntimeError::new_err(error.to_string()),
        })
    }
}

impl From<warpline_io::Error> for Error {
    fn from(error: warpline_io::Error) -> Self {
        match error {
            warpline_io::Error::Read { path, cause, .. } => Self::of_file(&path, &cause),
            other => Self::value(other),
        }
    }
}

impl From<numpy::AsSliceError> for Error {
    fn from(error: numpy::AsSliceError) -> Self {
        Self(error.into())
    }
}
