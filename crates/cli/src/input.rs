//! From a vector file to the device, with the file's name on any fault in its data.

use std::error::Error as AnyError;
use std::path::Path;

use warpline_ann::{BuildParams, Element, Index, Queries};
use warpline_device::{Error, Matrix, Resources};
use warpline_io::{Skipped, Values, Vectors, read_vectors};

use crate::Result;
use crate::summary::Summary;

pub struct VectorFile<'a> {
    path: &'a Path,
    vectors: Vectors,
}

/// Evaluates `$body` with the file's vectors on the device, whatever their element type.
macro_rules! with_matrix {
    ($file:expr, $res:expr, |$matrix:ident| $body:expr) => {{
        let (path, dim) = ($file.path, $file.dim());
        match $file.vectors.into_values() {
            Values::F32(values) => upload($res, values, dim).and_then(|$matrix| $body),
            Values::F16(values) => upload($res, values, dim).and_then(|$matrix| $body),
            Values::U8(values) => upload($res, values, dim).and_then(|$matrix| $body),
            Values::I8(values) => upload($res, values, dim).and_then(|$matrix| $body),
            _ => return Err(format!("{}: its element type cannot be searched; save it as f32", path.display()).into()),
        }
        .map_err(|error| blame(path, error))
    }};
}

impl<'a> VectorFile<'a> {
    pub fn read(path: &'a Path, summary: &mut Summary) -> Result<Self> {
        let vectors = read_vectors(path)?;
        note_skipped(path, vectors.skipped(), summary);
        Ok(Self { path, vectors })
    }

    pub fn rows(&self) -> usize {
        self.vectors.rows()
    }

    pub fn dim(&self) -> usize {
        self.vectors.dim()
    }

    pub fn check_same_dim(&self, other: &Self) -> Result<()> {
        if self.dim() == other.dim() {
            return Ok(());
        }
        let (ours, theirs) = (self.path.display(), other.path.display());
        let (found, expected) = (self.dim(), other.dim());
        Err(format!("{ours} has dimension {found}, but {theirs} has dimension {expected}; the two must match").into())
    }

    pub fn into_queries(self, res: &Resources) -> Result<Queries> {
        with_matrix!(self, res, |matrix| Queries::new(res, &matrix))
    }

    pub fn into_index(self, res: &Resources, params: &BuildParams) -> Result<Index> {
        with_matrix!(self, res, |matrix| Index::build(res, &matrix, params))
    }
}

pub fn note_skipped(path: &Path, skipped: &Skipped, summary: &mut Summary) {
    if !skipped.is_empty() {
        summary.note(format!("{}: skipped {skipped}", path.display()));
    }
}

/// Takes the values, so that the host's copy is freed before the work starts.
fn upload<T: Element>(res: &Resources, values: Vec<T>, dim: usize) -> warpline_device::Result<Matrix<T>> {
    Matrix::from_host(res, &values, dim)
}

fn blame(path: &Path, error: Error) -> Box<dyn AnyError> {
    match error {
        Error::NotFinite { .. } | Error::InvalidData { .. } | Error::InvalidArgument { .. } => {
            format!("{}: {error}", path.display()).into()
        }
        _ => error.into(),
    }
}
