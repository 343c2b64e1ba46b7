//! The lines of a Matrix Market file, one at a time, and the words on each.

use std::borrow::Cow;
use std::io::BufRead;
use std::path::Path;

use crate::{Error, Result};

const MAX_LINE_BYTES: usize = 1 << 24;

pub(super) struct Lines<'a, R> {
    path: &'a Path,
    reader: R,
    line: Vec<u8>,
    number: u64,
    after_return: bool,
}

impl<'a, R: BufRead> Lines<'a, R> {
    pub fn new(path: &'a Path, reader: R) -> Self {
        Self { path, reader, line: Vec::new(), number: 0, after_return: false }
    }

    /// Moves to the next line, whatever ends this one. False at the end of the file.
    pub fn advance(&mut self) -> Result<bool> {
        self.line.clear();
        loop {
            let bytes = self.reader.fill_buf().map_err(|cause| Error::read(self.path, cause))?;
            if std::mem::take(&mut self.after_return) && bytes.first() == Some(&b'\n') {
                self.reader.consume(1);
                continue;
            }
            let end = bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let (taken, is_over) = (end.unwrap_or(bytes.len()), bytes.is_empty());
            self.line.extend_from_slice(&bytes[..taken]);
            self.after_return = bytes.get(taken) == Some(&b'\r');
            self.reader.consume(taken + usize::from(end.is_some()));
            if is_over && self.line.is_empty() {
                return Ok(false);
            } else if is_over || end.is_some() {
                self.number += 1;
                return Ok(true);
            } else if self.line.len() > MAX_LINE_BYTES {
                return Err(Error::in_line(self.path, self.number + 1, "the line is longer than 16 MiB"));
            }
        }
    }

    /// Moves past blank lines and comments.
    pub fn advance_to_data(&mut self) -> Result<bool> {
        while self.advance()? {
            if words(&self.text()).next().is_some_and(|word| !word.starts_with(['%', '#'])) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.line)
    }

    pub fn number(&self) -> u64 {
        self.number
    }

    pub fn invalid(&self, reason: impl Into<String>) -> Error {
        Error::in_line(self.path, self.number, reason)
    }
}

/// Spreadsheets put commas, semicolons and quotes around the words, and editors a byte-order mark before the first.
pub(super) fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| c.is_whitespace() || matches!(c, ',' | ';' | '|' | '"' | '\u{feff}'))
        .filter(|word| !word.is_empty())
}
