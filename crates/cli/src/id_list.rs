//! A file that lists ids: labels, or rows to allow or delete.

use std::collections::HashMap;
use std::path::Path;

use warpline_io::{Ids, read_ids};

use crate::Result;
use crate::input::{VectorFile, note_skipped};
use crate::summary::{Summary, count};

pub struct IdList<'a> {
    path: &'a Path,
    table: Ids,
}

impl<'a> IdList<'a> {
    pub fn read(path: &'a Path, summary: &mut Summary) -> Result<Self> {
        let table = read_ids(path)?;
        note_skipped(path, table.skipped(), summary);
        // A second column may be a score or a count, and must not be taken for rows to delete.
        if table.rows() > 1 && table.columns() > 1 {
            let cause = format!("{} has {} rows of {} values", path.display(), table.rows(), table.columns());
            return Err(format!("{cause}; give one column of ids").into());
        }
        Ok(Self { path, table })
    }

    /// Reads a different label for each of the vectors.
    pub fn read_labels(path: &'a Path, vectors: &VectorFile, summary: &mut Summary) -> Result<Self> {
        let list = Self::read(path, summary)?;
        let (name, labels) = (path.display(), list.ids());
        if labels.len() != vectors.rows() {
            let (found, wanted) = (count(labels.len(), "label", "labels"), count(vectors.rows(), "vector", "vectors"));
            return Err(format!("{name} has {found} for {wanted}; give one for each").into());
        }
        let mut rows = HashMap::with_capacity(labels.len());
        for (row, &label) in labels.iter().enumerate() {
            if label == Ids::MISSING {
                let cause = "-1, or the largest number of the file's type, marks a missing hit and cannot be a label";
                return Err(format!("{name}, row {row}: {cause}").into());
            }
            if let Some(earlier) = rows.insert(label, row) {
                return Err(format!("{name}, row {row}: the label {label} is also in row {earlier}").into());
            }
        }
        Ok(list)
    }

    pub fn ids(&self) -> &[u64] {
        self.table.values()
    }

    pub fn note_unknown(&self, unknown: usize, summary: &mut Summary) {
        summary.field("unknown_ids", unknown);
        if unknown > 0 {
            let ids = count(unknown, "id that names", "ids that name");
            summary.note(format!("{}: skipped {ids} no row", self.path.display()));
        }
    }
}
