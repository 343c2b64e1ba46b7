//! From a vector file to the device, with the file's name on any fault in its data.

mod read;

use std::error::Error as AnyError;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use warpline_ann::{Added, AnyMatrix, BuildParams, Element, ElementType, Index, IndexBuilder, NewIds, Queries};
use warpline_device::{Error, Matrix, Resources};
use warpline_io::{RowIds, Values, Vectors};

use crate::Result;
use crate::labels::{Labels, are_plain, ids_of};
use crate::reading::SKIP_ADVICE;
use crate::tags::FileTags;

pub struct VectorFile<'a> {
    path: &'a Path,
    vectors: Vectors,
    skips_invalid: bool,
}

impl Deref for VectorFile<'_> {
    type Target = Vectors;

    fn deref(&self) -> &Vectors {
        &self.vectors
    }
}

/// Evaluates `$body` with the file's values, whatever their element type.
macro_rules! with_values {
    ($file:expr, |$values:ident| $body:expr) => {{
        let (path, shards) = ($file.path, $file.vectors.shards().to_vec());
        match $file.vectors.into_values() {
            Values::F32($values) => $body,
            Values::F16($values) => $body,
            Values::BF16($values) => $body,
            Values::U8($values) => $body,
            Values::I8($values) => $body,
            _ => return Err(format!("{}: its element type cannot be searched; save it as f32", path.display()).into()),
        }
        .map_err(|error| blame(path, &shards, error))
    }};
}

impl VectorFile<'_> {
    /// Rows without labels are known by their numbers. So an invalid one joins the index as a copy, and is deleted.
    fn add_placeholders(&mut self, labels: &Option<Labels>) -> Vec<u64> {
        let held = if labels.is_none() { self.vectors.fill_invalid_rows() } else { Vec::new() };
        held.into_iter().map(|row| row as u64).collect()
    }

    pub fn path(&self) -> &Path {
        self.path
    }

    pub fn check_dim(&self, other: &Path, expected: usize) -> Result<()> {
        let (ours, theirs, found) = (self.path.display(), other.display(), self.dim());
        if found == expected {
            return Ok(());
        }
        Err(format!("{ours} has dimension {found}, but {theirs} has dimension {expected}; the two must match").into())
    }

    pub fn into_queries(self, res: &Resources) -> Result<Queries> {
        self.with_matrix(res, |matrix| Queries::from_any(res, matrix))
    }

    pub fn with_matrix<R>(self, res: &Resources, work: impl Fn(&AnyMatrix) -> warpline_device::Result<R>) -> Result<R> {
        let dim = self.dim();
        with_values!(self, |values| upload(res, values, dim).and_then(|matrix| work(&matrix.into())))
    }

    /// The vectors are kept as `store`, or else as their own type.
    pub fn into_index(
        mut self,
        res: &Resources,
        params: &BuildParams,
        store: Option<ElementType>,
        labels: Option<Labels>,
    ) -> Result<Index> {
        let (held, rows, dim) = (self.add_placeholders(&labels), self.rows(), self.dim());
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
        delete_placeholders(res, &index, &held)?;
        Ok(index)
    }

    pub fn add_to(
        mut self,
        res: &Resources,
        index: &Index,
        labels: Option<Labels>,
        tags: Option<FileTags>,
    ) -> Result<Added> {
        let (held, tags) = (self.add_placeholders(&labels), tags.map(|tags| tags.of(&self)));
        let named =
            labels.as_ref().filter(|labels| !are_plain(&labels.names)).map(|own| ids_of(&own.values, &own.names));
        let (named, labels) = (named.as_ref().map(RowIds::texts), labels.as_ref().map(|labels| &labels.values[..]));
        let ids = named.as_deref().map(NewIds::Names).or(labels.map(NewIds::Labels)).unwrap_or(NewIds::Numbers);
        let added = self.with_matrix(res, |matrix| index.add_tagged(res, matrix, ids, tags.as_ref()))?;
        delete_placeholders(res, index, &Vec::from_iter(held.iter().map(|row| added.numbers.start + row)))?;
        Ok(added)
    }
}

fn delete_placeholders(res: &Resources, index: &Index, rows: &[u64]) -> Result<()> {
    if !rows.is_empty() {
        index.delete(res, rows)?;
    }
    Ok(())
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
        Error::NotFinite { .. } => format!("{}: {error}{SKIP_ADVICE}", path.display()).into(),
        Error::InvalidData { .. } | Error::InvalidArgument { .. } => format!("{}: {error}", path.display()).into(),
        _ => error.into(),
    }
}
