//! Tables of numbers in text, as NumPy, pandas, R and spreadsheets save them.

mod cells;
mod preamble;
mod records;
mod skipped;

pub(crate) use cells::{Coordinates, Integers, WholeNumbers};
pub use skipped::Skipped;

use crate::input::Input;
use crate::{Error, Result};
use cells::{CellParser, quoted};
use preamble::Preamble;
use records::{Record, Records};

/// Rows of at least one value. Only ids may have no row.
pub(crate) struct Table<T> {
    pub values: Vec<T>,
    pub columns: usize,
    pub skipped: Skipped,
    pub residues: Vec<f64>,
}

pub(crate) fn read<P: CellParser>(input: Input, mut parser: P) -> Result<Table<P::Value>> {
    let mut records = Records::open(&input)?;
    let head = records.head()?;
    let preamble = Preamble::find(&head, P::ARE_IDS);
    if P::ARE_IDS && head.len() <= preamble.lines().min(1) {
        let skipped = Skipped { header: !head.is_empty(), ..Skipped::default() };
        return Ok(Table { values: Vec::new(), columns: 1, skipped, residues: Vec::new() });
    }
    let Some(first) = head.get(preamble.lines()) else {
        let seen = head.last().map(|last| format!(": there is only text such as {}", quoted(&last.cell(0))));
        return Err(Error::in_file(input.path, format!("no row of numbers was found{}", seen.unwrap_or_default())));
    };
    let (start, width) = (usize::from(preamble.index_column), first.len());
    let fault = |row, offset, reason| Error::Invalid {
        path: input.path.into(),
        row: Some(row),
        line: records::line_at(&input, offset).ok(),
        reason,
    };
    if width == start {
        return Err(fault(0, first.offset(), "the row has an index but no values".into()));
    }

    parser.start(width - start);
    let mut values = Vec::new();
    let (mut row, mut empty_rows) = (0, 0);
    let mut first_doubt = None;
    let mut push = |record: &Record| {
        let fault = |reason| fault(row, record.offset(), reason);
        for column in start..record.len() {
            let value = parser.parse(&record.cell(column));
            values.push(value.map_err(|reason| fault(format!("in column {}, {reason}", column + 1)))?);
        }
        if record.len() != width {
            let (found, expected) = (record.len() - start, width - start);
            let plural = if found == 1 { "" } else { "s" };
            return Err(fault(format!(
                "{found} value{plural} where earlier rows have {expected}; rows must be of one length"
            )));
        }
        if first_doubt.is_none() {
            first_doubt = parser.doubt().map(|reason| (row, record.offset(), reason));
        }
        if row > 0 {
            empty_rows += record.empty_rows_before;
        }
        row += 1;
        Ok(())
    };
    head[preamble.lines()..].iter().try_for_each(&mut push)?;
    let mut record = Record::default();
    while records.read(&mut record)? {
        push(&record)?;
    }
    if let (Some((row, offset, reason)), Some(_)) = (first_doubt, parser.doubt()) {
        return Err(fault(row, offset, reason));
    }
    let Preamble { title_lines, header, index_column } = preamble;
    let skipped = Skipped { title_lines, header, index_column, empty_rows };
    Ok(Table { values, columns: width - start, skipped, residues: parser.into_residues() })
}
