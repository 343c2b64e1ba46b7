//! From a vector file to the device, with the file's name on any fault in its data.

use std::error::Error as AnyError;
use std::path::{Path, PathBuf};

use warpline_ann::{Added, BuildParams, Element, ElementType, Index, IndexBuilder, Queries};
use warpline_device::{Error, Matrix, Resources};
use warpline_io::{RowIds, Values, VectorReader, Vectors};

use crate::Result;
use crate::columns::Columns;
use crate::job::Job;
use crate::labels::Labels;
use crate::reading::{Advice, SKIP_ADVICE};
use crate::summary::{Summary, count};

pub struct VectorFile<'a> {
    path: &'a Path,
    vectors: Vectors,
    /// Whether `--skip-invalid` was given. Queries do not take it.
    skips_invalid: Option<bool>,
}

/// Evaluates `$body` with the file's values, whatever their element type.
macro_rules! with_values {
    ($file:expr, |$values:ident| $body:expr) => {{
        let (path, shards, may_skip) =
            ($file.path, $file.vectors.shards().to_vec(), $file.skips_invalid == Some(false));
        match $file.vectors.into_values() {
            Values::F32($values) => $body,
            Values::F16($values) => $body,
            Values::BF16($values) => $body,
            Values::U8($values) => $body,
            Values::I8($values) => $body,
            _ => return Err(format!("{}: its element type cannot be searched; save it as f32", path.display()).into()),
        }
        .map_err(|error| blame(path, &shards, may_skip, error))
    }};
}

impl<'a> VectorFile<'a> {
    /// Reads the rows of an index.
    pub fn read(path: &'a Path, columns: &Columns, job: &mut Job) -> Result<Self> {
        let file = Self::read_with(path, &columns.reader(), Some(columns.skip_invalid), job)?;
        if columns.skip_invalid {
            file.report_invalid(file.vectors.invalid_rows(), "null, not finite or repeated", &mut job.summary);
        }
        Ok(file)
    }

    pub fn read_queries(path: &'a Path, reader: &VectorReader, job: &mut Job) -> Result<Self> {
        Self::read_with(path, reader, None, job)
    }

    fn read_with(path: &'a Path, reader: &VectorReader, skips_invalid: Option<bool>, job: &mut Job) -> Result<Self> {
        let (advice, summary) = (Advice { column: "--column", may_skip: skips_invalid.is_some() }, &mut job.summary);
        let vectors = job.reading.read(path, advice, summary, |stated| {
            let reader = stated.header.into_iter().fold(reader.clone(), VectorReader::header);
            let vectors = stated.index_columns.into_iter().fold(reader, VectorReader::index_columns).read(path)?;
            let skipped = *vectors.skipped();
            Ok((vectors, skipped))
        })?;
        if let [first, others @ ..] = vectors.ignored_files() {
            let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            summary.note(format!("ignored {}{more}, as no shard of these vectors", first.display()));
        }
        Ok(Self { path, vectors, skips_invalid })
    }

    fn report_invalid(&self, rows: &[usize], cause: &str, summary: &mut Summary) {
        summary.field("invalid_rows", self.vectors.invalid_rows().len());
        if let Some(first) = rows.first() {
            let (name, rows) = (self.path.display(), count(rows.len(), "row", "rows"));
            summary.note(format!("{name}: skipped {rows} as {cause}, first row {first}"));
        }
    }

    /// Passes over the rows whose label `is_repeat`, and says whether that was asked for.
    pub fn skip_rows(&mut self, mut is_repeat: impl FnMut(usize) -> bool, summary: &mut Summary) -> bool {
        let repeats = Vec::from_iter(self.vectors.row_numbers().filter(|&row| is_repeat(row)));
        if self.skips_invalid == Some(true) {
            self.vectors.skip_rows(|row| repeats.binary_search(&row).is_ok());
            self.report_invalid(&repeats, "repeated", summary);
        }
        self.skips_invalid == Some(true)
    }

    /// With those that were passed over.
    pub fn rows_in_file(&self) -> usize {
        self.rows() + self.vectors.invalid_rows().len()
    }

    pub fn has_row(&self, row: usize) -> bool {
        row < self.rows_in_file() && self.vectors.invalid_rows().binary_search(&row).is_err()
    }

    /// Rows without labels are known by their numbers. So an invalid one joins the index as a copy, and is deleted.
    fn hold_places(&mut self, labels: &Option<Labels>) -> Vec<u64> {
        let held = if labels.is_none() { self.vectors.fill_invalid_rows() } else { Vec::new() };
        held.into_iter().map(|row| row as u64).collect()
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
        mut self,
        res: &Resources,
        params: &BuildParams,
        store: Option<ElementType>,
        labels: Option<Labels>,
    ) -> Result<Index> {
        let (held, rows, dim) = (self.hold_places(&labels), self.rows(), self.dim());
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
        delete_held(res, &index, &held)?;
        Ok(index)
    }

    pub fn add_to(mut self, res: &Resources, index: &Index, labels: Option<Labels>) -> Result<Added> {
        let held = self.hold_places(&labels);
        let (dim, (labels, names)) = (self.dim(), labels.map(|labels| (labels.values, labels.names)).unzip());
        names.map(|names| index.set_names(res, names)).transpose()?;
        let added = with_values!(self, |values| upload(res, values, dim).and_then(|matrix| match &labels {
            Some(labels) => index.add_labelled(res, &matrix, labels),
            None => index.add(res, &matrix),
        }))?;
        delete_held(res, index, &Vec::from_iter(held.iter().map(|row| added.numbers.start + row)))?;
        Ok(added)
    }
}

fn delete_held(res: &Resources, index: &Index, rows: &[u64]) -> Result<()> {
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

fn blame(path: &Path, shards: &[(PathBuf, usize)], may_skip: bool, error: Error) -> Box<dyn AnyError> {
    match error {
        Error::NotFinite { what, row, .. }
            if let Some((shard, first)) = shards.iter().rfind(|shard| shard.1 <= row) =>
        {
            blame(shard, &[], may_skip, Error::not_finite(what, row - first))
        }
        Error::NotFinite { .. } if may_skip => format!("{}: {error}{SKIP_ADVICE}", path.display()).into(),
        Error::NotFinite { .. } | Error::InvalidData { .. } | Error::InvalidArgument { .. } => {
            format!("{}: {error}", path.display()).into()
        }
        _ => error.into(),
    }
}
