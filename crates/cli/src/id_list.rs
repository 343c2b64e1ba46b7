//! A file that lists ids: labels, or rows to allow or delete.

use std::collections::HashSet;
use std::path::Path;

use warpline_ann::Names;
use warpline_io::{read_id_integers, read_id_texts};

use crate::Result;
use crate::input::note_skipped;
use crate::labels::{label_of, own_label};
use crate::summary::{Summary, count};

pub struct IdList<'a> {
    path: &'a Path,
    pub labels: Vec<u64>,
    /// How many different ids have no label.
    nameless: usize,
}

impl<'a> IdList<'a> {
    /// Reads the ids of rows in an index that has these names.
    pub fn read(path: &'a Path, names: &Names, summary: &mut Summary) -> Result<Self> {
        let (mut labels, mut nameless) = (Vec::new(), HashSet::new());
        let mut look_up =
            |id: String| names.label(&id).or_else(|| names.label(id.trim())).ok_or_else(|| nameless.insert(id)).ok();
        if names.is_text() {
            labels.extend(read_id_texts(path)?.into_iter().filter_map(look_up));
        } else {
            let ids = read_integers(path, summary)?;
            labels.extend(ids.into_iter().filter_map(|id| own_label(id).or_else(|| look_up(id.to_string()))));
        }
        Ok(Self { path, labels, nameless: nameless.len() })
    }

    /// Reads the labels of new rows, and gives a name to those that need one.
    pub fn read_new(path: &Path, names: &mut Names, summary: &mut Summary) -> Result<Vec<u64>> {
        if names.is_text() {
            return Ok(read_id_texts(path)?.iter().map(|id| names.insert(id)).collect());
        }
        Ok(read_integers(path, summary)?.into_iter().map(|id| label_of(id, names)).collect())
    }

    /// `unknown` of the labels named no row.
    pub fn note_unknown(&self, unknown: usize, summary: &mut Summary) {
        let unknown = unknown + self.nameless;
        summary.field("unknown_ids", unknown);
        if unknown > 0 {
            let ids = count(unknown, "id that names", "ids that name");
            summary.note(format!("{}: skipped {ids} no row", self.path.display()));
        }
    }
}

fn read_integers(path: &Path, summary: &mut Summary) -> Result<Vec<i128>> {
    let (ids, skipped) = read_id_integers(path)?;
    note_skipped(path, &skipped, summary);
    let is_csv = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
    if is_csv && skipped.is_empty() && ids.first() == Some(&0) {
        let doubt = "pandas writes one as a header, unless it is given header=False";
        summary.note(format!("{}: took the first 0 for an id; {doubt}", path.display()));
    }
    Ok(ids)
}
