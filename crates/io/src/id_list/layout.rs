//! Which lines and which column of a text file hold its ids.

use std::ops::Range;

use super::IdReader;
use super::lines::Line;
use crate::Setting;
use crate::text::{counts_from, is_name, is_number, names_an_index, parse_id, quoted, suggests_ids};

/// What pandas and R call a column without a name. A series of ids may well start with one.
const DEFAULT_NAMES: &str = "0 x v1";
/// Headers that a list of words may well have among its ids too.
const COMMON_NAMES: &str = "key name word term token lemma text title label tag item doc document value entity \
    query sentence phrase file filename path url hash slug code sku user username email identifier row";

pub(super) struct Layout {
    pub title_lines: usize,
    pub has_header: bool,
    /// The line after the titles is taken for an id, but could be a header.
    pub is_ambiguous: bool,
    pub index_columns: usize,
    /// Nothing says that the ids are not in the index, so it must only count the rows, from this number.
    pub index_start: Option<usize>,
    pub columns: Range<usize>,
    /// The most cells that a line may have.
    pub width: usize,
}

impl Layout {
    /// `is_known` is absent for integers. A refusal means that a column must be picked.
    pub fn find(
        head: &[Line],
        reader: &IdReader,
        is_known: Option<&dyn Fn(&str) -> bool>,
        is_csv: bool,
    ) -> Result<Self, (String, Setting)> {
        let width = head.last().map_or(1, Line::len);
        let words = head.iter().take_while(|line| is_words(line, width)).count();
        let title_lines = match is_known {
            // A file of nothing but words is no list of integers, and is refused at its second line.
            None if words < head.len() => words.saturating_sub(1),
            None => 0,
            // Any line may be a label, and the count of rows shows one too many.
            Some(_) if width == 1 && (reader.rows.is_some() || reader.header == Some(false)) => 0,
            Some(is_known) => titles_above_text(head, width, is_known),
        };
        let first = &head[title_lines];
        let position = reader.column.as_deref().and_then(|name| name.parse::<usize>().ok()?.checked_sub(1));
        let name = reader.column.as_deref().filter(|_| position.is_none() && !reader.takes_all());
        let named = name.and_then(|name| {
            let exactly = first.cells().position(|cell| cell == name);
            exactly.or_else(|| first.cells().position(|cell| cell.eq_ignore_ascii_case(name)))
        });
        if named.is_some() && first.span() < width {
            let reason =
                format!("the header names only {} of {width} columns, so give the number of one", first.span());
            return Err((reason, Setting::Column));
        }
        let starts_with_id = !first.cell(0).is_empty() || (first.is_quoted(0) && is_known.is_some_and(|is| is("")));
        let index_columns = match reader.takes_all() && starts_with_id {
            true => 0,
            false => first.cells().take(first.len() - 1).take_while(|name| names_an_index(name, true)).count(),
        };
        let is_header = named.is_some() || index_columns > 0 || (is_known.is_none() && words > 0);

        let width = if is_header && width > 1 { width.max(first.len()) } else { width };
        let names = || (index_columns..first.len()).map(|column| first.cell(column)).filter(|cell| is_name(cell));
        let is_no_hit =
            |name: &str| suggests_ids(name) || (is_plain_word(name) && is_known.is_some_and(|is| !is(name)));
        let tops_columns = is_header || reader.header.unwrap_or(names().any(is_common_name) && names().any(is_no_hit));
        let has_names = width > index_columns + 1 && tops_columns && names().next().is_some();
        let (columns, width) = match position.or(named) {
            _ if reader.takes_all() && !has_names => (index_columns..usize::MAX, usize::MAX),
            Some(column) if column < width => (column..column + 1, usize::MAX),
            None if name.is_none() && width <= index_columns + 1 => {
                (index_columns..index_columns + 1, index_columns + 1)
            }
            _ => {
                let cells = Vec::from_iter(first.cells().take(20).map(quoted)).join(", ");
                let cause = match &reader.column {
                    Some(_) if reader.takes_all() => "the columns have names, so they are not all ids".into(),
                    Some(name) => format!("there is no column {name:?}"),
                    None => format!("there are {width} columns, but a list is one column"),
                };
                let is_of_ids = |row: &Line| is_known.is_some() || row.cells().all(|cell| parse_id(cell).is_ok());
                let may_take_all = !has_names && width > index_columns + 1 && head.last().is_some_and(is_of_ids);
                let setting = if may_take_all { Setting::ColumnOrAll } else { Setting::Column };
                // Text ids can be the very words that name columns.
                let is_guess = reader.takes_all() && !is_header && reader.header.is_none();
                let way_out = if is_guess { " (if those are ids, say that there is no header)" } else { "" };
                return Err((format!("{cause}; the first line has {cells}{way_out}"), setting));
            }
        };

        let cell = first.cell(columns.start).trim();
        let is_numbered = is_numbered(first, columns.end);
        let (may_be_header, may_be_id) = match is_known {
            None => (is_numbered || (cell == "0" && !reader.takes_all()), true),
            // Most programs put a header on a CSV, but this crate quotes every id there.
            Some(is_known) => (
                is_numbered || is_common_name(cell) || (is_csv && !first.is_quoted(0) && is_plain_word(cell)),
                is_known(cell) || !is_common_name(cell) || (reader.rows.is_some() && is_among(DEFAULT_NAMES, cell)),
            ),
        };
        let is_harmless = reader.rows.is_none() && is_known.is_some_and(|is_known| !is_known(cell));
        let has_header = is_header || reader.header.unwrap_or(may_be_header && !may_be_id);
        let is_ambiguous = !has_header && reader.header.is_none() && may_be_header && !is_harmless;
        // R quotes the empty name, and counts from 1.
        let index_start = (reader.column.is_none() && !suggests_ids(cell)).then(|| first.is_quoted(0).into());
        Ok(Self { title_lines, has_header, is_ambiguous, index_columns, index_start, columns, width })
    }
}

/// Whether so many first cells are pandas' `0,1,2,...`, after any names.
fn is_numbered(line: &Line, cells: usize) -> bool {
    let mut numbers = line.cells().take(cells).skip_while(|cell| !is_number(cell)).peekable();
    numbers.peek().is_some() && counts_from(0, numbers)
}

/// Whether this is a title or a header, above integers in rows of `width` cells.
fn is_words(line: &Line, width: usize) -> bool {
    let is_row = line.len() == width && line.cells().any(is_number);
    (!is_row && line.cells().any(is_name)) || (line.cell(0).is_empty() && line.len() == width)
}

/// Above a table, a title is narrower. Above one column, it is a phrase that is no id, with a header under it.
fn titles_above_text(head: &[Line], width: usize, is_known: &dyn Fn(&str) -> bool) -> usize {
    let is_title = |line: &&Line| line.len() < width.max(2) && line.raw.contains(' ') && !is_known(line.cell(0));
    let titles = head.iter().take_while(is_title).count();
    let is_header = |line: &Line| line.len() > 1 || is_common_name(line.cell(0));
    if head.get(titles).is_some_and(is_header) { titles } else { 0 }
}

pub(crate) fn is_common_name(cell: &str) -> bool {
    let is = |cell: &str| is_among(DEFAULT_NAMES, cell) || is_among(COMMON_NAMES, cell);
    is(cell) || cell.strip_suffix('s').is_some_and(is) || (suggests_ids(cell) && is_plain_word(cell))
}

fn is_among(names: &str, cell: &str) -> bool {
    names.split(' ').any(|name| name.eq_ignore_ascii_case(cell))
}

fn is_plain_word(cell: &str) -> bool {
    cell.starts_with(char::is_alphabetic) && cell.chars().all(|letter| letter.is_alphabetic() || "_ ".contains(letter))
}
