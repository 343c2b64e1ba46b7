//! Splits a text file into records of cells, with the separator that it uses.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};

use csv::ByteRecord;

use super::cells::is_number;
use crate::input::Input;
use crate::{Error, Result};

/// In order of preference, for a tie: `0,5;1,5` is two numbers whether split at commas or at semicolons.
const SEPARATORS: [u8; 5] = *b"\t;,| ";
/// The records from which the separator, the title and the header are judged.
const HEAD: usize = 64;
pub(crate) const NOT_TEXT: &str = "this is not UTF-8 text (it may be UTF-16, or a binary format); save it as UTF-8 CSV";

/// Lines such as `,,,`, which is how pandas writes a row of NaN. A blank line is no row.
#[derive(Clone, Copy, Default)]
pub(super) struct EmptyRows {
    pub count: usize,
    /// Of the first.
    pub offset: u64,
}

/// A line with at least one cell that is not blank. Blank cells at its end do not count.
#[derive(Default)]
pub(super) struct Record {
    fields: ByteRecord,
    /// The positions in `fields` of the cells.
    cells: Vec<usize>,
    is_aligned: bool,
    pub empty_rows_before: EmptyRows,
}

impl Record {
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// With the blank cells at its end, which may be missing values.
    pub fn span(&self) -> usize {
        if self.is_aligned { self.len() } else { self.fields.len() }
    }

    /// Past the last, a cell is empty.
    pub fn cell(&self, column: usize) -> Cow<'_, str> {
        // `csv` leaves the quotes on a cell that has a space before it.
        let padding = |c: char| c.is_whitespace() || c == '"';
        let bytes = self.cells.get(column).map_or(&[][..], |&field| &self.fields[field]);
        match str::from_utf8(bytes) {
            Ok(text) => text.trim_matches(padding).into(),
            Err(_) => String::from_utf8_lossy(bytes),
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = Cow<'_, str>> {
        (0..self.len()).map(|column| self.cell(column))
    }

    /// The byte at which the search for this record began.
    pub fn offset(&self) -> u64 {
        self.fields.position().map_or(0, csv::Position::byte)
    }
}

pub(super) struct Records<'a> {
    input: &'a Input<'a>,
    reader: csv::Reader<&'a File>,
    separator: u8,
    /// The fields of the last record.
    width: usize,
    empty_rows: EmptyRows,
}

impl<'a> Records<'a> {
    /// Starts at the top of the file, with the separator that finds the most numbers there.
    pub fn open(input: &'a Input) -> Result<Self> {
        let mut start = BufReader::new(&input.file);
        if start.fill_buf().map_err(|cause| Error::read(input.path, cause))?.contains(&0) {
            return Err(Error::in_file(input.path, NOT_TEXT));
        }
        let mut best = (0, b',');
        for separator in SEPARATORS {
            let head = Self::split_at(input, separator)?.head()?;
            let numbers = head.iter().flat_map(Record::cells).filter(|cell| is_number(cell)).count();
            if numbers > best.0 {
                best = (numbers, separator);
            }
        }
        Self::split_at(input, best.1)
    }

    fn split_at(input: &'a Input, separator: u8) -> Result<Self> {
        (&input.file).rewind().map_err(|cause| Error::read(input.path, cause))?;
        let reader =
            csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(&input.file);
        Ok(Self { input, reader, separator, width: 0, empty_rows: EmptyRows::default() })
    }

    /// Takes the first records.
    pub fn head(&mut self) -> Result<Vec<Record>> {
        let mut head = Vec::new();
        let mut record = Record::default();
        while head.len() < HEAD && self.read(&mut record)? {
            head.push(std::mem::take(&mut record));
        }
        Ok(head)
    }

    /// Takes the next record, past blank lines and comments. False at the end of the file.
    pub fn read(&mut self, record: &mut Record) -> Result<bool> {
        let aligned = self.separator == b' ';
        let Record { fields, cells, is_aligned, empty_rows_before } = record;
        while self.reader.read_byte_record(fields).map_err(|cause| Error::read(self.input.path, cause))? {
            let filled = |&field: &usize| !fields[field].trim_ascii().is_empty();
            let Some(last) = (0..fields.len()).rfind(filled) else {
                // A line of spaces is a row only if it has one for each gap, and one of a single column is `""`.
                let is_row = match fields.len() {
                    1 => fields[0].is_empty(),
                    len => !aligned || self.width == 0 || len == self.width,
                };
                if is_row {
                    let offset = fields.position().map_or(0, csv::Position::byte);
                    let EmptyRows { count, offset: first } = self.empty_rows;
                    self.empty_rows = EmptyRows { count: count + 1, offset: if count == 0 { offset } else { first } };
                }
                continue;
            };
            // Not any `#`: a spreadsheet's `#N/A` is a bad value, and must not drop its row in silence.
            if fields[0].starts_with(b"# ") || (&fields[0] == b"#" && (aligned || last == 0)) {
                continue;
            }
            cells.clear();
            cells.extend((0..=last).filter(|field| !aligned || filled(field)));
            (*is_aligned, *empty_rows_before, self.width) =
                (aligned, std::mem::take(&mut self.empty_rows), fields.len());
            return Ok(true);
        }
        Ok(false)
    }

    /// Those after the last record, once it has been read.
    pub fn last_empty_rows(&self) -> EmptyRows {
        self.empty_rows
    }
}

/// The line, from 1, of the first record at or after byte `offset`. `csv`'s own count lags after CRLF and blank lines.
pub(crate) fn line_at(input: &Input, offset: u64) -> io::Result<u64> {
    (&input.file).rewind()?;
    let (mut line, mut previous) = (1, 0);
    for (position, byte) in (0..).zip(BufReader::new(&input.file).bytes()) {
        let byte = byte?;
        match byte {
            b'\n' if previous == b'\r' => {}
            b'\n' | b'\r' => line += 1,
            _ if position >= offset => break,
            _ => {}
        }
        previous = byte;
    }
    Ok(line)
}
