//! The choices in writing a sparse matrix.

use std::io::{BufWriter, IntoInnerError};
use std::path::Path;

use flate2::{Compression, write::GzEncoder};

use super::banner::{Banner, Field, Symmetry};
use super::mtx_write::Described;
use super::{SparseFormat, SparseMatrix, npz_write};
use crate::staged::Destination;
use crate::{Error, Result, RowIds, Staged};

/// How a file lists a matrix's entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// By rows: the default for `.npz`.
    Csr,
    /// By columns, for `.npz`.
    Csc,
    /// Each with its row and column: the default for Matrix Market, which calls it `coordinate`.
    Coo,
    /// Every cell, for Matrix Market.
    Array,
}

/// Writes a sparse matrix as `.mtx`, `.mtx.gz` or `.npz`.
#[derive(Debug)]
pub struct SparseWriter {
    destination: Destination,
    format: SparseFormat,
    layout: Layout,
    field: Field,
    symmetry: Symmetry,
    ids: Option<RowIds>,
}

impl SparseWriter {
    /// Checks the extension and that the file can be made, so call it before the work. Creates nothing that lasts.
    pub fn new(path: impl AsRef<Path>) -> Result<Self> {
        let format = SparseFormat::of(path.as_ref())?;
        let layout = if format == SparseFormat::Npz { Layout::Csr } else { Layout::Coo };
        let destination = Destination::check(path.as_ref())?;
        Ok(Self { destination, format, layout, field: Field::Real, symmetry: Symmetry::General, ids: None })
    }

    /// Picks another layout of the format.
    #[must_use]
    pub fn layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// For Matrix Market. A value that is not whole is refused as an integer.
    #[must_use]
    pub fn field(self, field: Field) -> Self {
        Self { field, ..self }
    }

    /// For Matrix Market. A matrix that lacks the symmetry is refused.
    #[must_use]
    pub fn symmetry(self, symmetry: Symmetry) -> Self {
        Self { symmetry, ..self }
    }

    /// For `.npz`: adds the array `ids`, which SciPy passes over and `numpy.load` reads.
    #[must_use]
    pub fn ids(self, ids: RowIds) -> Self {
        Self { ids: Some(ids), ..self }
    }

    /// Where the file will appear: an absolute path with no links in it.
    pub fn destination(&self) -> &Path {
        self.destination.resolved()
    }

    /// Writes the matrix, to be published later.
    pub fn stage(self, matrix: &SparseMatrix) -> Result<Staged> {
        let Self { destination, format, layout, field, symmetry, ids } = self;
        let invalid = |reason: String| Error::in_file(&destination.path, reason);
        if format == SparseFormat::Npz {
            if layout == Layout::Array || field != Field::Real || symmetry != Symmetry::General {
                return Err(invalid("arrays, fields and symmetries belong to Matrix Market; use .mtx".into()));
            }
            if i64::try_from(matrix.column_count()).is_err() {
                return Err(invalid(format!(
                    "{} columns are more than SciPy can count; use .mtx",
                    matrix.column_count()
                )));
            }
            let transposed = (layout == Layout::Csc).then(|| matrix.transposed()).transpose().map_err(invalid)?;
            let shape = [matrix.rows(), matrix.column_count()];
            return destination.stage(|out| {
                npz_write::write(out, transposed.as_ref().unwrap_or(matrix), shape, layout, ids.as_ref())
            });
        }
        if matches!(layout, Layout::Csr | Layout::Csc) {
            return Err(invalid("Matrix Market has no compressed rows or columns; use .npz".into()));
        }
        if ids.is_some() {
            return Err(invalid("Matrix Market has no place for ids; use .npz".into()));
        }
        let described =
            Described::new(matrix, Banner { is_array: layout == Layout::Array, field, symmetry }).map_err(invalid)?;
        destination.stage(|out| {
            if format == SparseFormat::Mtx {
                return described.write(out);
            }
            let mut packed = BufWriter::with_capacity(1 << 16, GzEncoder::new(out, Compression::fast()));
            described.write(&mut packed)?;
            packed.into_inner().map_err(IntoInnerError::into_error)?.finish().map(drop)
        })
    }
}
