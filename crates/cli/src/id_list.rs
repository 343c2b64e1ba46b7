//! A file that lists ids: labels, or rows to allow or delete.

use std::collections::HashSet;
use std::path::Path;

use warpline_ann::Names;
use warpline_io::{read_id_texts, read_ids};

use crate::Result;
use crate::input::note_skipped;
use crate::labels::{are_plain, own_label};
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
        if are_plain(names) {
            return Ok(Self { path, labels: read_plain(path, summary)?, nameless: 0 });
        }
        let (mut labels, mut nameless) = (Vec::new(), HashSet::new());
        for text in read_id_texts(path)? {
            let label = match text.trim().parse() {
                Ok(id) if !names.is_text() => own_label(id).or_else(|| names.label(&id.to_string())),
                _ => names.label(&text),
            };
            match label {
                Some(label) => labels.push(label),
                None => drop(nameless.insert(text)),
            }
        }
        Ok(Self { path, labels, nameless: nameless.len() })
    }

    /// Reads the labels of new rows, and gives a name to those that need one.
    pub fn read_new(path: &Path, names: &mut Names, summary: &mut Summary) -> Result<Vec<u64>> {
        if are_plain(names) {
            return read_plain(path, summary);
        }
        let label = |(row, text): (usize, &String)| match text.trim().parse() {
            _ if names.is_text() => Ok(names.insert(text)),
            Ok(id) => Ok(own_label(id).unwrap_or_else(|| names.insert(&id.to_string()))),
            Err(_) => {
                Err(format!("{}, row {row}: {text:?} is no integer, as the index's ids are", path.display()).into())
            }
        };
        read_id_texts(path)?.iter().enumerate().map(label).collect()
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

fn read_plain(path: &Path, summary: &mut Summary) -> Result<Vec<u64>> {
    let table = read_ids(path)?;
    note_skipped(path, table.skipped(), summary);
    // A second column may be a score or a count, and must not be taken for rows to delete.
    if table.rows() > 1 && table.columns() > 1 {
        let cause = format!("{} has {} rows of {} values", path.display(), table.rows(), table.columns());
        return Err(format!("{cause}; give one column of ids").into());
    }
    Ok(table.values().to_vec())
}
