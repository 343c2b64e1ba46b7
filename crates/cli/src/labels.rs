//! Between the user's ids and an index's labels. An integer that fits is its own label, and any other id has a name.

use std::collections::HashMap;
use std::path::Path;

use warpline_ann::Names;
use warpline_io::{IdReader, RowIds};

use crate::Result;
use crate::id_list::{check_one_each, read_ids};
use crate::input::VectorFile;
use crate::job::Job;
use crate::reading::SKIP_ADVICE;

/// A different label for each row, as an index of these rows alone has them.
pub struct Labels {
    pub values: Vec<u64>,
    pub names: Names,
}

impl Labels {
    /// From `file` if there is one, or else from the vectors' id column. `known` are those of the index that they join.
    pub fn of(
        vectors: &mut VectorFile,
        file: Option<&Path>,
        known: Option<&Names>,
        job: &mut Job,
    ) -> Result<Option<Self>> {
        let Some(path) = file else { return Ok(vectors.ids().map(Self::new)) };
        Self::read(path, vectors, known, job).map(Some)
    }

    fn new(ids: &RowIds) -> Self {
        let mut names = if let RowIds::Integers(_) = ids { Names::of_integers() } else { Names::of_text() };
        let values = match ids {
            RowIds::Integers(ids) => ids.iter().map(|&id| names.insert_integer(id)).collect(),
            _ => ids.texts().iter().map(|id| names.insert(id)).collect(),
        };
        Self { values, names }
    }

    /// The file has a label for every row, also for those that are invalid.
    fn read(path: &Path, vectors: &mut VectorFile, known: Option<&Names>, job: &mut Job) -> Result<Self> {
        let (name, rows) = (path.display(), vectors.rows_in_file());
        let ids = read_ids(path, IdReader::new().for_rows(rows), known, job)?;
        let Self { values: all, names } = Self::new(&ids);
        check_one_each(path, all.len(), "label", rows)?;
        let mut firsts = HashMap::with_capacity(rows);
        let repeats =
            Vec::from_iter(vectors.row_numbers().filter(|&row| *firsts.entry(all[row]).or_insert(row) != row));
        if !vectors.skip_repeats(&repeats, &mut job.summary)
            && let Some(&row) = repeats.first()
        {
            let first = firsts[&all[row]];
            let label = names.name(all[row]).map_or_else(|| all[row].to_string(), |name| format!("{name:?}"));
            return Err(format!("{name}, row {row}: the label {label} is also in row {first}{SKIP_ADVICE}").into());
        }
        Ok(Self { values: vectors.row_numbers().map(|row| all[row]).collect(), names })
    }
}

/// Whether every id is its own label.
pub fn are_plain(names: &Names) -> bool {
    !names.is_text() && names.is_empty()
}

/// The ids for which these labels stand.
pub fn ids_of(labels: &[u64], names: &Names) -> RowIds {
    if names.is_text() {
        let text = |&label: &u64| names.name(label).map_or_else(|| label.to_string(), String::from);
        return RowIds::Texts(labels.iter().map(text).collect());
    }
    let integer = |&label: &u64| names.name(label).and_then(|name| name.parse().ok()).unwrap_or(label.into());
    RowIds::Integers(labels.iter().map(integer).collect())
}
