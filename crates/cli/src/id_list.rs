//! A file that lists ids: labels, tags, or rows to allow or delete.

use std::collections::HashSet;
use std::path::Path;

use warpline_ann::Names;
use warpline_io::{IdReader, RowIds, may_be_text};

use crate::Result;
use crate::job::Job;
use crate::summary::{Summary, count};

pub struct IdList<'a> {
    path: &'a Path,
    pub labels: Vec<u64>,
    /// How many different ids have no label.
    nameless: usize,
}

impl<'a> IdList<'a> {
    /// Reads the ids of rows in an index that has these names.
    pub fn read(path: &'a Path, names: &Names, job: &mut Job) -> Result<Self> {
        let mut nameless = HashSet::new();
        let mut note_nameless = |id: &dyn ToString| {
            nameless.insert(id.to_string());
            None
        };
        let labels = match read_ids(path, IdReader::new(), Some(names), job)? {
            RowIds::Integers(ids) => {
                ids.iter().filter_map(|id| names.integer_label(*id).or_else(|| note_nameless(id))).collect()
            }
            ids => ids.texts().iter().filter_map(|id| names.label(id).or_else(|| note_nameless(id))).collect(),
        };
        Ok(Self { path, labels, nameless: nameless.len() })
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

/// Reads ids of the kind that an index with these `names` has, or without one, of the kind that the file has.
pub fn read_ids(path: &Path, reader: IdReader, names: Option<&Names>, job: &mut Job) -> Result<RowIds> {
    let is_known = |id: &str| names.is_some_and(|names| names.label(id).is_some());
    let reader = match names {
        Some(names) if names.is_text() => reader.texts(&is_known),
        Some(_) => reader.integers(),
        None => reader,
    };
    let reader = job.reading.list_column.iter().fold(reader, IdReader::column);
    read_list(path, reader, "--list-column", job)
}

pub fn read_list(path: &Path, reader: IdReader, column_option: &str, job: &mut Job) -> Result<RowIds> {
    job.reading.read(path, &format!("{column_option}, by its name or its number from 1"), &mut job.summary, |stated| {
        stated.header.into_iter().fold(reader.clone(), IdReader::header).read(path)
    })
}

/// Refuses a list that does not have one of its `noun` for each of so many vectors.
pub fn check_one_each(path: &Path, found: usize, noun: &str, rows: usize) -> Result<()> {
    let name = path.display();
    let header = match found as isize - rows as isize {
        0 => return Ok(()),
        1 if may_be_text(path) => format!(", or pass --header={name} if the first line is one"),
        -1 if may_be_text(path) => format!(", or pass --no-header={name} if a {noun} was taken for a header"),
        _ => String::new(),
    };
    let (found, wanted) = (count(found, noun, &format!("{noun}s")), count(rows, "vector", "vectors"));
    Err(format!("{name} has {found} for {wanted}; give one for each{header}").into())
}
