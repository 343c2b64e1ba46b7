//! Splits a list of ids into lines of cells. Unlike a number, an id may have any character in it.

use std::io::Cursor;

use csv::{Position, Reader, ReaderBuilder, StringRecord};

#[derive(Clone, Default)]
pub(super) struct Line<'a> {
    /// As it stands in the file.
    pub raw: &'a str,
    pub offset: usize,
    cells: StringRecord,
    len: usize,
}

impl Line<'_> {
    /// Blank cells at the end do not count, unless they are ids.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default()
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().take(self.len()).map(str::trim)
    }

    /// With the blank cells at its end.
    pub fn span(&self) -> usize {
        self.cells.len()
    }

    pub fn is_split(&self) -> bool {
        self.span() > 1
    }

    pub fn is_quoted(&self, column: usize) -> bool {
        let next_start = |start: usize, cell: &str| {
            let quotes = if self.has_quote_at(start) { 2 + cell.matches('"').count() } else { 0 };
            start + cell.len() + quotes + 1
        };
        self.has_quote_at(self.cells.iter().take(column).fold(0, next_start))
    }

    /// Whether one of so many first cells is neither the row's number nor the id after them.
    pub fn has_other_index(&self, index_columns: usize, row: usize) -> bool {
        self.cells().take(index_columns).any(|index| index.parse() != Ok(row) && index != self.cell(index_columns))
    }

    fn has_quote_at(&self, byte: usize) -> bool {
        self.raw.as_bytes().get(byte) == Some(&b'"')
    }

    fn keep_whole(&mut self) {
        self.cells = StringRecord::from(vec![self.raw]);
    }
}

/// Lends one line at a time, so that a long list costs no more than its ids.
pub(super) struct Lines<'a> {
    text: &'a str,
    separator: u8,
    reader: Reader<Cursor<&'a str>>,
    /// Absent for integers, among which a line may be a comment.
    is_known: Option<&'a dyn Fn(&str) -> bool>,
    line: Line<'a>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str, separator: u8, is_known: Option<&'a dyn Fn(&str) -> bool>) -> Self {
        let reader =
            ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(Cursor::new(text));
        Self { text, separator, reader, is_known, line: Line::default() }
    }

    /// The first lines that have a cell.
    pub fn head(mut self) -> Vec<Line<'a>> {
        std::iter::from_fn(|| self.next().cloned()).filter(|line| line.len() > 0).take(64).collect()
    }

    pub fn next(&mut self) -> Option<&Line<'a>> {
        loop {
            let start = self.reader.position().byte() as usize;
            // Text in memory that is UTF-8 leaves the reader nothing to fail on.
            self.reader.read_record(&mut self.line.cells).ok()?.then_some(())?;
            let rest = self.text[start..self.reader.position().byte() as usize].trim_end_matches(['\r', '\n']);
            let (line, raw) = (&mut self.line, rest.trim_start_matches(['\r', '\n']));
            (line.raw, line.offset) = (raw, start + rest.len() - raw.len());

            if raw.starts_with('"') && !raw.starts_with(&format!("\"{}\"", line.cell(0).replace('"', "\"\""))) {
                // The quote is part of an id, and must not swallow the lines after it.
                line.raw = raw.split(['\r', '\n']).next()?;
                line.keep_whole();
                self.reader.seek(Position::new().set_byte((line.offset + line.raw.len()) as u64).clone()).ok()?;
            } else if self.separator == b' ' {
                line.cells = line.cells.iter().filter(|cell| !cell.is_empty()).collect();
            } else if line.is_split() && self.is_known.is_some_and(|is_known| is_known(raw)) {
                line.keep_whole();
            }
            let is_filled = |&column: &usize| {
                let cell = line.cell(column);
                !cell.trim().is_empty()
                    || (self.is_known.is_some_and(|is_known| is_known(cell)) && line.is_quoted(column))
            };
            line.len = (0..line.span()).rfind(is_filled).map_or(0, |last| last + 1);
            let is_blank = raw.trim().is_empty() && !self.is_known.is_some_and(|is_known| is_known(raw));
            let is_comment = self.is_known.is_none() && (raw.starts_with("# ") || raw == "#");
            if !is_blank && !is_comment {
                return Some(&self.line);
            }
        }
    }
}
