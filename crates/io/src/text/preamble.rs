//! Decides where the data starts. A line that might be a damaged row is left as data, to be refused with its cause.

use super::Options;
use super::ambiguity::{self, counts_from};
use super::cells::{is_missing, is_name, is_number};
use super::records::Record;
use crate::Setting;

pub(super) struct Preamble<'a> {
    pub title_lines: usize,
    pub header: Option<&'a Record>,
    pub index_columns: usize,
    /// The cells of a row, with its index.
    pub width: usize,
    /// What every row of the head starts with. Should it change to another whole number, the column is ambiguous.
    pub steady_start: Option<String>,
}

pub(super) const MAY_BE_INDEX: &str = "could be an index, or the first value of each vector";

/// The record at fault, the reason to refuse it, and what would settle that.
pub(super) type Ambiguity<'a> = (&'a Record, String, Option<Setting>);

impl<'a> Preamble<'a> {
    /// Tables of ids are never ambiguous: any row of theirs could be a header, so the caller counts them.
    pub fn find(head: &'a [Record], options: Options, are_ids: bool) -> Result<Self, Ambiguity<'a>> {
        let words = count_words(head);
        let (above, rest) = head.split_at(words);
        let Some((first, below)) = rest.split_first() else {
            return Ok(Self { title_lines: words, header: None, index_columns: 0, width: 0, steady_start: None });
        };
        let names = above.last().filter(|names| names_columns(names, first, are_ids));
        let is_header = match options.header {
            Some(false) => false,
            _ if is_numbered_after_index(first, below, names) => true,
            _ if names.is_some() => false,
            _ if are_ids => false,
            _ if is_numbered(first, below) => true,
            None if ambiguity::may_be_header(first, below) => {
                let reason = "this line could be a header of numbers, or the first row".into();
                return Err((first, reason, Some(Setting::Header)));
            }
            stated => stated == Some(true) && (above.is_empty() || ambiguity::may_be_header(first, below)),
        };
        let (title_lines, header, rows) =
            if is_header { (words, Some(first), below) } else { (words - usize::from(names.is_some()), names, rest) };
        let widest = rows.iter().map(Record::len).max().unwrap_or(0);
        let width = rows.first().map_or(0, |row| row.len().max(row.span().min(widest)));
        let mut found = Self { title_lines, header, index_columns: 0, width, steady_start: None };
        found.index_columns = options.index_columns.unwrap_or_else(|| found.named_index(rows, is_header, are_ids));
        if options.index_columns.is_none() && !are_ids && !rows.is_empty() {
            found.check_columns(rows)?;
            let may_be_index = header.is_none() && ambiguity::may_start_slow_index(rows, 0);
            found.steady_start = may_be_index.then(|| rows[0].cell(0).into());
        }
        Ok(found)
    }

    pub fn lines(&self) -> usize {
        self.title_lines + usize::from(self.header.is_some())
    }

    /// R, and pandas without an index label, give the index no cell in the header.
    fn lacks_first_name(&self) -> bool {
        self.header.is_some_and(|names| names.len() + 1 == self.width)
    }

    fn name(&self, column: usize) -> Option<String> {
        Some(self.header?.cell(column.checked_sub(self.lacks_first_name().into())?).into())
    }

    /// The first columns that the header shows to be an index.
    fn named_index(&self, rows: &[Record], has_numbers: bool, are_ids: bool) -> usize {
        let counts = |first| rows.len() > 1 && counts_from(first, rows.iter().map(|row| row.cell(0)));
        let unnamed = usize::from(self.lacks_first_name());
        if self.width < 2 || (unnamed == 1 && !(has_numbers || counts(0) || counts(1))) {
            return 0;
        }
        let is_index = |&column: &usize| self.name(column).is_some_and(|name| names_an_index(&name, are_ids));
        let named = unnamed + (unnamed..self.width).take_while(is_index).count();
        let is_numbered_after = |names: &Record| !is_number(&names.cell(0)) && counts_from(0, names.cells().skip(1));
        let before_numbers = has_numbers && self.header.is_some_and(is_numbered_after);
        named.max(before_numbers.into())
    }

    fn check_columns(&self, rows: &'a [Record]) -> Result<(), Ambiguity<'a>> {
        let column = self.index_columns;
        let called = |column: usize| match self.name(column) {
            Some(name) => format!("column {} ({})", column + 1, super::quoted(&name)),
            None => format!("column {}", column + 1),
        };
        let has_id_name = |column| self.name(column).is_some_and(|name| ambiguity::suggests_ids(&name));
        // A word among numbered columns was added to them.
        let is_added = self.name(column).is_some_and(|name| is_name(&name))
            && self.name(self.width - 1).is_some_and(|name| is_number(&name));
        let ambiguity = |reason, levels| {
            Err((&rows[0], reason, Some(Setting::IndexColumns { least: column, likely: column + levels })))
        };
        if let Some(levels) = ambiguity::index_levels(rows, column) {
            return ambiguity(
                format!("columns {} to {} could be an index, or values", column + 1, column + levels),
                levels,
            );
        }
        let reason = if column + 1 >= self.width {
            None
        } else if ambiguity::holds_labels(rows, column) {
            Some("holds labels, not numbers")
        } else {
            let is_unnamed = column == 0 && self.lacks_first_name();
            let is_odd = is_unnamed || is_added || has_id_name(column);
            (is_odd || ambiguity::may_be_index(rows, column, self.header.is_some())).then_some(MAY_BE_INDEX)
        };
        if let Some(reason) = reason {
            return ambiguity(format!("{} {reason}", called(column)), 1);
        }
        match (column + 1..self.width).find(|&column| has_id_name(column)) {
            Some(later) => {
                let remedy = "remove it, or rename it if it is part of each vector";
                Err((&rows[0], format!("{} is named like an index; {remedy}", called(later)), None))
            }
            None => Ok(()),
        }
    }
}

/// The titles and lines of names. A label with only missing values after it is a row, if the next row has a label too.
fn count_words(head: &[Record]) -> usize {
    let words = head.iter().take_while(|record| head.last().is_some_and(|row| is_words(record, row))).count();
    let Some((first, below)) = head[words..].split_first() else { return words };
    let labels = first.cells().take_while(|cell| !is_number(cell) && !is_missing(cell)).count();
    if labels == 0
        || below.first().is_some_and(|next| is_number(&next.cell(0)))
        || is_numbered_after_index(first, below, None)
    {
        return words;
    }
    words
        - head[..words]
            .iter()
            .rev()
            .take_while(|record| record.cells().skip(labels).all(|cell| is_missing(&cell)))
            .count()
}

/// Whether this is a title or a line of names, above rows like `row`.
fn is_words(record: &Record, row: &Record) -> bool {
    if record.cells().any(|cell| is_number(&cell)) {
        record.len() != row.len() && record.len() != row.span() && is_name(&record.cell(0))
    } else {
        record.cells().any(|cell| is_name(&cell))
    }
}

fn names_columns(names: &Record, row: &Record, are_ids: bool) -> bool {
    let is_indexed = row.len() > 1 && names_an_index(&names.cell(0), are_ids);
    names.len() == row.len()
        || (names.len() > row.len() && (is_indexed || names.len() <= row.span()))
        || (names.len() > 1 && names.len() + 1 == row.len())
}

/// pandas names columns 0, 1, 2..., after the names of the index.
fn is_numbered_after_index(first: &Record, below: &[Record], names: Option<&Record>) -> bool {
    let labels = first.cells().take_while(|cell| !is_number(cell)).count();
    let is_labelled_row = !first.cell(0).is_empty() && names.is_some_and(|names| names.len() == first.len());
    let is_numbered = (1..first.len()).contains(&labels) && counts_from(0, first.cells().skip(labels));
    // Other numbers as names, such as years, are told from a row with a gap by the index below the gap.
    let tops_index = below.len() > 1 && first.cell(0).is_empty() && counts_from(0, below.iter().map(|row| row.cell(0)));
    (is_numbered && !is_labelled_row && !below.is_empty()) || tops_index
}

/// A lone 0 is surely a header only above floats as pandas writes them, which always have a point or an exponent.
fn is_numbered(first: &Record, below: &[Record]) -> bool {
    let is_like_pandas = first.len() > 1 || below.iter().all(|row| row.cells().any(|cell| cell.contains(['.', 'e'])));
    !below.is_empty() && is_like_pandas && counts_from(0, first.cells())
}

/// pandas gives such names to an index that has none, and to one that was read back or reset.
pub(crate) fn names_an_index(name: &str, are_ids: bool) -> bool {
    let name = name.to_ascii_lowercase();
    let is_numbered = |prefix| name.strip_prefix(prefix).is_some_and(is_number);
    name.is_empty()
        || name == "index"
        || is_numbered("unnamed: ")
        || is_numbered("level_")
        || (name == "id" && !are_ids)
}
