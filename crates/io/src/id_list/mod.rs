//! A list of ids: integers of either sign, or any text. It gives the ids that were meant, or a refusal.

pub(crate) mod array;
mod layout;
mod lines;
mod text;

use std::path::Path;

pub(crate) use self::layout::is_common_name;
pub(crate) use self::text::is_plainly_text;
use crate::format::{TableFormat, may_be_text};
use crate::shards::Listing;
use crate::text::{is_number, parse_id};
use crate::{Error, Result, RowIds, Setting, Skipped, sniff};

/// The name that picks every column.
const ALL: &str = "all";
pub(crate) const MASK: &str = "`np.flatnonzero(mask)` gives the ids of a mask";
pub(crate) const AMBIGUOUS_INDEX: &str =
    "the index does not just count the rows, so the ids could be there or beside it";

/// Reads a list of ids from text, `.npy`, `.npz`, `.safetensors`, `.ibin` or `.ivecs`, and with the feature `parquet`,
/// from a Parquet or Arrow file or a folder of them.
///
/// ```
/// # use warpline_io::{IdReader, RowIds, Setting};
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("ids.csv");
/// std::fs::write(&path, "0\n5\n7\n")?;
/// assert_eq!(IdReader::new().read(&path).unwrap_err().setting(), Some(Setting::Header));
/// assert_eq!(IdReader::new().header(true).read(&path)?.0, RowIds::Integers(vec![5, 7]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct IdReader<'a> {
    kind: Kind<'a>,
    header: Option<bool>,
    column: Option<String>,
    rows: Option<usize>,
}

#[derive(Clone, Copy, Default)]
enum Kind<'a> {
    #[default]
    AsWritten,
    Integers,
    Texts(&'a dyn Fn(&str) -> bool),
}

/// What a file lists, before an ambiguity about its first line is settled.
struct Listed {
    ids: RowIds,
    skipped: Skipped,
    /// The line of the first id, if that could be a header.
    ambiguity: Option<u64>,
    /// Leaving aside a first id above others, which could be a header.
    are_quoted: bool,
}

impl<'a> IdReader<'a> {
    /// Reads the only column, as integers if all its ids are integers without quotes, and otherwise as text.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads integers, and refuses any other id.
    #[must_use]
    pub fn integers(self) -> Self {
        Self { kind: Kind::Integers, ..self }
    }

    /// Reads text. `is_known` says which ids exist: a first line that is none of them raises no doubt, and a line
    /// loses the spaces around it only if that makes it one.
    #[must_use]
    pub fn texts(self, is_known: &'a dyn Fn(&str) -> bool) -> Self {
        Self { kind: Kind::Texts(is_known), ..self }
    }

    /// Says whether text starts with a header, where its first line could be an id too.
    #[must_use]
    pub fn header(self, is_present: bool) -> Self {
        Self { header: Some(is_present), ..self }
    }

    /// Picks a column by its name or by its number from 1. In text and arrays, `all` takes every column, row by row,
    /// unless they have names.
    #[must_use]
    pub fn column(self, name: impl Into<String>) -> Self {
        Self { column: Some(name.into()), ..self }
    }

    /// The list gives ids to so many rows in turn. Their count tells a usual header from an id. No row may be empty.
    #[must_use]
    pub fn for_rows(self, rows: usize) -> Self {
        Self { rows: Some(rows), ..self }
    }

    /// Also says what else text held.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<(RowIds, Skipped)> {
        let path = path.as_ref();
        let Listed { mut ids, mut skipped, ambiguity, .. } = self.list(path).map_err(sniff::explain)?;
        if self.rows.is_none() && !self.takes_all() && is_mask(&ids) {
            let reason = format!("it looks like a mask, with a yes or no for each row; {MASK}, or list each id once");
            return Err(Error::in_file(path, reason));
        }
        let is_usual_header = |first: &str| is_number(first) || is_common_name(first.trim());
        match (ambiguity, self.rows) {
            (Some(_), Some(rows)) if ids.len() == rows + 1 && is_usual_header(&ids.texts()[0]) => {
                ids.remove(&[0]);
                skipped.header = true;
            }
            (Some(line), None) => {
                let reason = format!("{:?} could be a header, or the first id", ids.texts()[0]);
                return Err(Error::in_line(path, line, reason).settled_by(Setting::Header));
            }
            _ => {}
        }
        Ok((ids, skipped))
    }

    fn takes_all(&self) -> bool {
        self.column.as_deref() == Some(ALL)
    }

    fn list(&self, path: &Path) -> Result<Listed> {
        let ids = if path.is_dir() || TableFormat::of(path).is_some() {
            let mut all = None;
            for shard in Listing::tables(path)? {
                let ids = read_table(&shard, self.column.as_deref())?;
                let joined = ids.map_or(Ok(()), |ids| RowIds::append(&mut all, ids));
                joined.map_err(|reason| Error::in_file(&shard, reason))?;
            }
            all.unwrap_or(RowIds::Integers(Vec::new()))
        } else if may_be_text(path) {
            return text::read(path, self);
        } else {
            array::read(path, self)?
        };
        let ids = match (ids, self.kind) {
            (ids @ RowIds::Integers(_), Kind::Texts(_)) => RowIds::Texts(ids.texts().into()),
            (RowIds::Texts(ids), Kind::Integers) => {
                let parse = |(row, id): (_, &String)| parse_id(id).map_err(|reason| Error::in_row(path, row, reason));
                RowIds::Integers(ids.iter().enumerate().map(parse).collect::<Result<_>>()?)
            }
            (ids, _) => ids,
        };
        Ok(Listed { ids, skipped: Skipped::default(), ambiguity: None, are_quoted: false })
    }
}

#[cfg(feature = "parquet")]
use crate::table::read_ids as read_table;

#[cfg(not(feature = "parquet"))]
fn read_table(path: &Path, _: Option<&str>) -> Result<Option<RowIds>> {
    Err(crate::format::needs_parquet(path))
}

/// Nothing but 0 and 1, with repeats. Text may have a header above them.
fn is_mask(ids: &RowIds) -> bool {
    let is_flag = |id: &String| id == "0" || id == "1" || text::is_boolean(id);
    match ids {
        RowIds::Integers(ids) => {
            ids.iter().all(|id| (0..=1).contains(id)) && (ids.len() > 2 || ids.len() == 2 && ids[0] == ids[1])
        }
        RowIds::Texts(ids) => ids.len() > 2 + usize::from(!ids.iter().all(is_flag)) && ids[1..].iter().all(is_flag),
    }
}

/// Reads integers with [`IdReader`].
///
/// ```
/// # use warpline_io::read_id_integers;
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("ids.csv");
/// std::fs::write(&path, "id\n7\n-2\n")?;
/// let (ids, skipped) = read_id_integers(&path)?;
/// assert_eq!((ids, skipped.header()), (vec![7, -2], true));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_id_integers(path: impl AsRef<Path>) -> Result<(Vec<i128>, Skipped)> {
    match IdReader::new().integers().read(path)? {
        (RowIds::Integers(ids), skipped) => Ok((ids, skipped)),
        _ => unreachable!("integers were asked for"),
    }
}

/// Reads text with [`IdReader`], from a file that has no header.
///
/// ```
/// # use warpline_io::read_id_texts;
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("ids.csv");
/// std::fs::write(&path, "cat\n\"dog, small\"\n")?;
/// assert_eq!(read_id_texts(&path)?, ["cat", "dog, small"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_id_texts(path: impl AsRef<Path>) -> Result<Vec<String>> {
    Ok(IdReader::new().texts(&|_| false).header(false).read(path)?.0.texts().into())
}
