//! From a vector file to the device, with the file's name on any fault in its data.

use std::error::Error as AnyError;
use std::path::{Path, PathBuf};

use warpline_ann::{Added, BuildParams, Element, ElementType, Index, IndexBuilder, Queries};
use warpline_device::{Error, Matrix, Resources};
use warpline_io::{RowIds, Skipped, Values, VectorReader, Vectors};

use crate::Result;
use crate::labels::Labels;
use crate::summary::Summary;

#[derive(clap::Args)]
pub struct Columns {
    /// In Parquet or Arrow files that have several columns of vectors, the one to read
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// In those files, a column of integers or strings that gives each row its id
    #[arg(long, value_name = "NAME")]
    pub id_column: Option<String>,
}

impl Columns {
    pub fn reader(&self) -> VectorReader {
        self.id_column.iter().fold(self.query_reader(), VectorReader::id_column)
    }

    /// Queries are known by their numbers.
    pub fn query_reader(&self) -> VectorReader {
        self.column.iter().fold(VectorReader::new(), VectorReader::column)
    }
}

pub struct VectorFile<'a> {
    path: &'a Path,
    vectors: Vectors,
}

/// Evaluates `$body` with the file's values, whatever their element type.
macro_rules! with_values {
    ($file:expr, |$values:ident| $body:expr) => {{
        let (path, shards) = ($file.path, $file.vectors.shards().to_vec());
        match $file.vectors.into_values() {
            Values::F32($values) => $body,
            Values::F16($values) => $body,
            Values::U8($values) => $body,
            Values::I8($values) => $body,
            _ => return Err(format!("{}: its element type cannot be searched; save it as f32", path.display()).into()),
        }
        .map_err(|error| blame(path, &shards, error))
    }};
}

impl<'a> VectorFile<'a> {
    pub fn read(path: &'a Path, reader: &VectorReader, summary: &mut Summary) -> Result<Self> {
        let vectors = reader.read(path)?;
        if let [first, others @ ..] = vectors.ignored_files() {
            let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            summary.note(format!("ignored {}{more}, as no shard of these vectors", first.display()));
        }
        note_skipped(path, vectors.skipped(), summary);
        Ok(Self { path, vectors })
    }

    pub fn rows(&self) -> usize {
        self.vectors.rows()
    }

    pub fn dim(&self) -> usize {
        self.vectors.dim()
    }

    pub fn ids(&self) -> Option<&RowIds> {
        self.vectors.ids()
    }

    pub fn check_dim(&self, other: &Path, expected: usize) -> Result<()> {
        let (ours, theirs, found) = (self.path.display(), other.display(), self.dim());
        if found == expected {
            return Ok(());
        }
        Err(format!("{ours} has dimension {found}, but {theirs} has dimension {expected}; the two must match").into())
    }

    pub fn into_queries(self, res: &Resources) -> Result<Queries> {
        let dim = self.dim();
        with_values!(self, |values| upload(res, values, dim).and_then(|matrix| Queries::new(res, &matrix)))
    }

    /// The vectors are kept as `store`, or else as their own type.
    pub fn into_index(
        self,
        res: &Resources,
        params: &BuildParams,
        store: Option<ElementType>,
        labels: Option<Labels>,
    ) -> Result<Index> {
        let (rows, dim) = (self.rows(), self.dim());
        let (labels, names) = labels.map(|labels| (labels.values, labels.names)).unzip();
        let index = with_values!(self, |values| match (store, labels.as_deref()) {
            (Some(element), labels) => IndexBuilder::new(res, rows, dim, &params.clone().store(element))
                .and_then(|builder| fill(res, builder, values)?.finish(res, labels)),
            (None, Some(labels)) => {
                upload(res, values, dim).and_then(|matrix| Index::build_labelled(res, &matrix, labels, params))
            }
            (None, None) => upload(res, values, dim).and_then(|matrix| Index::build(res, &matrix, params)),
        })?;
        names.map(|names| index.set_names(res, names)).transpose()?;
        Ok(index)
    }

    pub fn add_to(self, res: &Resources, index: &Index, labels: Option<Labels>) -> Result<Added> {
        let (dim, (labels, names)) = (self.dim(), labels.map(|labels| (labels.values, labels.names)).unzip());
        names.map(|names| index.set_names(res, names)).transpose()?;
        with_values!(self, |values| upload(res, values, dim).and_then(|matrix| match &labels {
            Some(labels) => index.add_labelled(res, &matrix, labels),
            None => index.add(res, &matrix),
        }))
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

/// As `upload`, but the device never holds all the values in their own type.
fn fill<T: Element>(
    res: &Resources,
    mut builder: IndexBuilder,
    values: Vec<T>,
) -> warpline_device::Result<IndexBuilder> {
    builder.push(res, &values).map(|()| builder)
}

fn blame(path: &Path, shards: &[(PathBuf, usize)], error: Error) -> Box<dyn AnyError> {
    match error {
        Error::NotFinite { what, row, .. }
            if let Some((shard, first)) = shards.iter().rfind(|shard| shard.1 <= row) =>
        {
            blame(shard, &[], Error::not_finite(what, row - first))
        }
        Error::NotFinite { .. } | Error::InvalidData { .. } | Error::InvalidArgument { .. } => {
            format!("{}: {error}", path.display()).into()
        }
        _ => error.into(),
    }
}
