//! Records as lines of text.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use super::{Cells, count_records};
use crate::RowIds;
use crate::formula::{escape, is_sheet};
use crate::id_list::is_plainly_text;

const LINES_IN_BLOCK: usize = 1 << 13;
const BLOCKS_AT_ONCE: usize = 64;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Dialect {
    separator: u8,
    /// Whether a spreadsheet is likely to open it.
    is_sheet: bool,
    quotes: Quotes,
}

/// Which text is quoted, beyond what would otherwise split or lose characters.
#[derive(Clone, Copy, Debug)]
enum Quotes {
    None,
    Numbers,
    All,
}

impl Dialect {
    pub const PRINTED: Self = Self { separator: b'\t', is_sheet: false, quotes: Quotes::None };

    /// CSV quotes all text, so that a reader can tell `"007"` from a number. Tabs are for `cut` too, which knows no quotes.
    pub fn of(path: &Path, separator: u8) -> Self {
        Self { separator, is_sheet: is_sheet(path), quotes: if separator == b',' { Quotes::All } else { Quotes::None } }
    }

    /// A lone column of text ids must read back as labels, with no index to tell them from numbers and gaps.
    fn suiting(self, columns: &[(&str, Cells)]) -> Self {
        match (self.quotes, columns) {
            (Quotes::None, [(_, Cells::Ids(RowIds::Texts(ids), _))]) => {
                Self { quotes: if ids.iter().any(String::is_empty) { Quotes::All } else { Quotes::Numbers }, ..self }
            }
            _ => self,
        }
    }
}

pub(super) fn write(
    out: &mut dyn Write,
    columns: &[(&str, Cells)],
    dialect: Dialect,
    has_names: bool,
) -> io::Result<()> {
    let (len, separator, dialect) = (count_records(columns)?, dialect.separator, dialect.suiting(columns));
    let end_of = |column: usize| [if column + 1 == columns.len() { b'\n' } else { separator }];
    for (column, (name, _)) in columns.iter().enumerate().filter(|_| has_names) {
        write_quoted_if(needs_quotes(name, separator), out, name).and_then(|()| out.write_all(&end_of(column)))?;
    }
    let format = |lines: Range<usize>| {
        let mut block = Vec::new();
        for line in lines {
            for (column, &(_, cells)) in columns.iter().enumerate() {
                write_cell(&mut block, cells, line, dialect)?;
                block.extend(end_of(column));
            }
        }
        Ok(block)
    };
    let starts = Vec::from_iter((0..len).step_by(LINES_IN_BLOCK));
    starts.chunks(BLOCKS_AT_ONCE).try_for_each(|starts| {
        let blocks = starts.par_iter().map(|&start| format(start..len.min(start + LINES_IN_BLOCK)));
        blocks.collect::<io::Result<Vec<_>>>()?.iter().try_for_each(|block| out.write_all(block))
    })
}

fn write_cell(out: &mut Vec<u8>, cells: Cells, line: usize, dialect: Dialect) -> io::Result<()> {
    match cells {
        Cells::Numbers(values) => write!(out, "{}", values[line]),
        Cells::Ids(RowIds::Integers(ids), positions) => write!(out, "{}", ids[positions[line] as usize]),
        Cells::Ids(RowIds::Texts(ids), positions) => write_text(out, &ids[positions[line] as usize], dialect),
        Cells::F32(values) => write!(out, "{}", values[line]),
        Cells::F64(values) => write!(out, "{}", values[line]),
    }
}

pub(crate) fn write_text(out: &mut dyn Write, text: &str, dialect: Dialect) -> io::Result<()> {
    let text = if dialect.is_sheet { escape(text) } else { text.into() };
    let is_quoted = match dialect.quotes {
        Quotes::None => false,
        Quotes::Numbers => !is_plainly_text(&text),
        Quotes::All => true,
    };
    write_quoted_if(is_quoted || needs_quotes(&text, dialect.separator), out, &text)
}

/// Spaces around bare text could be taken for padding.
fn needs_quotes(text: &str, separator: u8) -> bool {
    text.is_empty() || text.trim() != text || text.contains([separator.into(), '"', '\r', '\n', '\u{feff}'])
}

fn write_quoted_if(quoted: bool, out: &mut dyn Write, text: &str) -> io::Result<()> {
    if quoted { write!(out, "\"{}\"", text.replace('"', "\"\"")) } else { out.write_all(text.as_bytes()) }
}
