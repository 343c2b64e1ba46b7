//! Ids in text: one a line, or a column of a table.

use std::cmp::Reverse;
use std::io::Read;
use std::path::Path;

use super::layout::Layout;
use super::lines::{Line, Lines};
use super::{AMBIGUOUS_INDEX, IdReader, Kind, Listed, MASK};
use crate::formula::{is_sheet, unescape};
use crate::input::Input;
use crate::text::{NOT_TEXT, is_missing, is_number, line_at, parse_id, quoted};
use crate::{Error, Result, RowIds, Setting, Skipped};

const SEPARATORS: [char; 5] = ['\t', ',', ';', '|', ' '];

struct TextFile<'a> {
    input: &'a Input<'a>,
    text: &'a str,
    /// The length of the byte-order mark.
    start: usize,
    is_csv: bool,
    reader: &'a IdReader<'a>,
}

pub(super) fn read(path: &Path, reader: &IdReader) -> Result<Listed> {
    let (mut input, mut bytes) = (Input::open_even_if_empty(path)?, Vec::new());
    input.file.read_to_end(&mut bytes).map_err(|cause| Error::read(path, cause))?;
    let whole = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0'));
    let whole = whole.ok_or_else(|| Error::in_file(path, NOT_TEXT))?;
    let text = whole.trim_start_matches('\u{feff}');
    let is_csv = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
    let file = TextFile { input: &input, text, start: whole.len() - text.len(), is_csv, reader };
    match reader.kind {
        Kind::Integers => file.integers(parse_id),
        Kind::Texts(is_known) => file.texts(is_known),
        Kind::AsWritten => file.as_written(),
    }
}

pub(super) fn is_boolean(cell: &str) -> bool {
    cell.eq_ignore_ascii_case("true") || cell.eq_ignore_ascii_case("false")
}

/// As an integer, `007` would come out as another id.
fn has_leading_zero(cell: &str) -> bool {
    matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..])
}

/// Whether this id is read as text even without quotes.
pub(crate) fn is_plainly_text(id: &str) -> bool {
    has_leading_zero(id) || id.split(SEPARATORS).any(|part| !is_number(part) && !is_missing(part))
}

impl TextFile<'_> {
    /// Bare numbers that are not integers stay refused: they are more likely spoiled ids than text.
    fn as_written(&self) -> Result<Listed> {
        let integers = self.integers(|cell| match has_leading_zero(cell) {
            true => Err(String::new()),
            false => {
                parse_id(cell).map_err(|reason| format!("{reason}; if the ids are text, put each in double quotes"))
            }
        });
        // A lone word is an id, and so is one above integers if there is said to be no header.
        let has_words =
            |listed: &Listed| listed.skipped.header && (listed.ids.len() == 0 || self.reader.header == Some(false));
        if integers.as_ref().is_ok_and(|listed| !has_words(listed) && !listed.are_quoted) {
            return integers;
        }
        let texts = self.texts(&|_| false)?;
        let header_lines = usize::from(texts.ambiguity.is_some() && integers.is_err());
        let has_text = texts.ids.texts().iter().skip(header_lines).any(|id| is_plainly_text(id));
        if has_text || texts.are_quoted { Ok(texts) } else { integers }
    }

    fn integers(&self, parse: fn(&str) -> Result<i128, String>) -> Result<Listed> {
        self.list(None, RowIds::Integers, |_, cell| match cell.trim() {
            "" => Ok(None),
            cell if is_boolean(cell) => Err(format!("{cell} is not an id; {MASK}")),
            cell => parse(cell).map(Some),
        })
    }

    fn texts(&self, is_known: &dyn Fn(&str) -> bool) -> Result<Listed> {
        let is_sheet = is_sheet(self.input.path);
        self.list(Some(is_known), RowIds::Texts, |line, cell| {
            let id = if is_sheet { unescape(cell) } else { cell };
            let (is_whole, is_quoted) = (!line.is_split(), line.raw.contains('"'));
            if !is_sheet && is_whole && line.raw != id && is_known(line.raw) && is_known(id) {
                let (bare, whole) = (line.raw, line.raw.replace('"', "\"\""));
                let remedy = format!("list it in a .csv, as \"{whole}\" to keep them or as {bare} to drop them");
                return Err(format!("{} is an id both with and without quotes around it; {remedy}", quoted(id)));
            }
            let others = [is_whole.then_some(line.raw), (!is_quoted).then(|| id.trim())];
            let known = [id].into_iter().chain(others.into_iter().flatten()).find(|id| !id.is_empty() && is_known(id));
            Ok(Some(known.unwrap_or(id).into()))
        })
    }

    /// The extension's own separator, unless the file plainly has another.
    fn separator(&self, is_known: Option<&dyn Fn(&str) -> bool>) -> u8 {
        let own = if self.is_csv { b',' } else { b'\t' };
        let others: &[u8] = if is_known.is_none() { b"\t,;| " } else { b"\t,;" };
        let split_lines = |separator: u8| {
            let head = Lines::new(self.text, separator, is_known).head();
            let split = head.iter().filter(|line| line.is_split()).count();
            // Elsewhere than in a table, a comma may be part of every id.
            let is_table = |is_known: &dyn Fn(&str) -> bool| {
                let has_ids = || head.iter().flat_map(Line::cells).any(is_known);
                split == head.len()
                    && (self.is_csv || self.reader.column.is_some() || head[0].cell(0).is_empty() || has_ids())
            };
            let is_likely = split > 0 && (separator == own || is_known.is_none_or(is_table));
            if is_likely && head.last().is_some_and(Line::is_split) { split } else { 0 }
        };
        [own].iter().chain(others).copied().min_by_key(|&separator| Reverse(split_lines(separator))).unwrap_or(own)
    }

    fn follows_blank_line(&self, line: &Line) -> bool {
        let before = &self.text[..line.offset];
        let space = &before[before.trim_end().len()..];
        // Python on Windows may end each line with two returns and a line feed.
        space.matches(if space.contains('\n') { '\n' } else { '\r' }).count() > 1
    }

    /// `convert` may find a cell blank, and give no id.
    fn list<T>(
        &self,
        is_known: Option<&dyn Fn(&str) -> bool>,
        wrap: fn(Vec<T>) -> RowIds,
        convert: impl Fn(&Line, &str) -> Result<Option<T>, String>,
    ) -> Result<Listed> {
        let (path, separator) = (self.input.path, self.separator(is_known));
        let line_of = |offset: usize| line_at(self.input, (self.start + offset) as u64).ok();
        let (head, mut ids) = (Lines::new(self.text, separator, is_known).head(), Vec::new());
        if head.is_empty() {
            return Ok(Listed { ids: wrap(ids), skipped: Skipped::default(), ambiguity: None, are_quoted: false });
        }
        let layout = Layout::find(&head, self.reader, is_known, self.is_csv);
        let layout = layout.map_err(|(reason, setting)| Error::in_file(path, reason).settled_by(setting))?;
        let Layout { title_lines, has_header, index_columns, .. } = layout;
        let mut skipped = Skipped { title_lines, header: has_header, index_columns, empty_rows: 0 };
        let (preamble, rows) = head.split_at(title_lines + usize::from(has_header));
        let preamble_end = preamble.last().map(|line| line.offset);
        let (column, are_labels) = (layout.columns.start, self.reader.rows.is_some());
        // pandas writes a missing value as `""` too, but does not quote the others.
        let has_empty_id = is_known
            .is_some_and(|is_known| is_known("") || (are_labels && rows.iter().all(|row| row.is_quoted(column))));

        let (mut lines, mut gap) = (Lines::new(self.text, separator, is_known), None);
        let (mut rows_read, mut are_quoted) = (0, false);
        while let Some(line) = lines.next() {
            if preamble_end.is_some_and(|end| line.offset <= end) {
                continue;
            }
            let row = ids.len();
            let fault = |offset, reason: String| Error::at(path, Some(row), line_of(offset), reason);
            if has_header && line.len() > 1 && line.raw == head[title_lines].raw {
                return Err(fault(line.offset, "the header is repeated here; remove the line".into()));
            }
            if line.len() > layout.width {
                let reason =
                    format!("there are {} cells; give one column of ids, and quote those that need it", line.len());
                return Err(fault(line.offset, reason));
            }
            if are_labels && row > 0 && !line.is_split() && self.follows_blank_line(line) {
                let reason = "the line above is blank, which could shift the ids after it; fill it in or remove it";
                return Err(fault(line.offset, reason.into()));
            }
            if layout.index_start.is_some_and(|start| line.has_other_index(index_columns, start + rows_read)) {
                return Err(fault(line.offset, AMBIGUOUS_INDEX.into()).settled_by(Setting::Column));
            }
            rows_read += 1;
            for column in column..layout.columns.end.min(line.len().max(column + 1)) {
                if !line.cell(column).is_empty() || (has_empty_id && line.is_quoted(column)) {
                    ids.extend(convert(line, line.cell(column)).map_err(|reason| fault(line.offset, reason))?);
                }
            }
            if ids.len() == row {
                gap.get_or_insert((line.offset, 0)).1 += 1;
                continue;
            }
            are_quoted = (are_quoted || row < 2) && line.is_quoted(column);
            if let Some((offset, rows)) = gap.take() {
                if are_labels {
                    return Err(fault(offset, "the id is empty; give every row one".into()));
                }
                skipped.empty_rows += rows;
            }
        }
        let ambiguity = line_of(head[title_lines].offset).filter(|_| layout.is_ambiguous);
        Ok(Listed { ids: wrap(ids), skipped, ambiguity, are_quoted })
    }
}
