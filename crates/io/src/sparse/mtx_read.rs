//! Reading Matrix Market: a banner, comments, a line of sizes, then one entry a line.

use std::io::BufRead;
use std::path::Path;

use super::banner::{Banner, EXAMPLE, Field};
use super::lines::{Lines, words};
use super::matrix::check_rows;
use super::{Reals, SparseMatrix};
use crate::{Error, Result};

/// A title may stand above the banner.
const MAX_LINES_ABOVE_BANNER: u64 = 100;

/// Nothing is allocated on the word of the line of sizes: these grow as entries are read.
#[derive(Default)]
struct Entries {
    rows: Vec<u64>,
    columns: Vec<u64>,
    values: Vec<f64>,
}

impl Entries {
    fn push(&mut self, row: usize, column: usize, value: f64) {
        self.rows.push(row as u64);
        self.columns.push(column as u64);
        self.values.push(value);
    }
}

pub(super) fn read(path: &Path, reader: impl BufRead) -> Result<SparseMatrix> {
    let mut lines = Lines::new(path, reader);
    let banner = read_banner(path, &mut lines)?;
    if !lines.advance_to_data()? {
        return Err(lines.invalid("the file ends before its line of sizes; it is truncated"));
    }
    let (shape, promised) = parse_sizes(&lines.text(), banner).map_err(|reason| lines.invalid(reason))?;
    let promise = format!("line {} promises {promised} entries", lines.number());

    let mut cells =
        (0..shape[1]).flat_map(|column| (banner.symmetry.first_row(column)..shape[0]).map(move |row| (row, column)));
    let mut entries = Entries::default();
    for found in 0..promised {
        if !lines.advance_to_data()? {
            return Err(lines.invalid(format!("the file ends after {found} entries, but {promise}; it is truncated")));
        }
        let cell = if banner.is_array { cells.next() } else { None };
        let (row, column, value) = parse_entry(&lines.text(), banner, shape, cell).map_err(|why| lines.invalid(why))?;
        if banner.is_array && value == 0.0 {
            continue;
        }
        entries.push(row, column, value);
        if let Some(sign) = banner.symmetry.mirror().filter(|_| row != column) {
            entries.push(column, row, sign * value);
        }
    }
    if lines.advance_to_data()? {
        return Err(lines.invalid(format!("this is one entry too many: {promise}")));
    }
    SparseMatrix::from_entries(&entries.rows, &entries.columns, &Reals::F64(entries.values), shape)
        .map_err(|reason| Error::in_file(path, reason))
}

fn read_banner(path: &Path, lines: &mut Lines<'_, impl BufRead>) -> Result<Banner> {
    while lines.number() < MAX_LINES_ABOVE_BANNER && lines.advance()? {
        if let Some(banner) = Banner::parse(&Vec::from_iter(words(&lines.text()))) {
            return banner.map_err(|reason| lines.invalid(reason));
        }
    }
    Err(Error::in_line(
        path,
        1,
        format!("there is no banner; a Matrix Market file is UTF-8 text that starts as `{EXAMPLE}`"),
    ))
}

/// The shape, and the number of entries that follow.
fn parse_sizes(line: &str, banner: Banner) -> Result<([usize; 2], u128), String> {
    let sizes: Option<Vec<usize>> = words(line).map(|word| word.parse().ok()).collect();
    let (rows, columns, entries) = match (sizes.as_deref(), banner.is_array) {
        (Some(&[rows, columns, entries]), false) => (rows, columns, entries as u128),
        (Some(&[rows, columns]), true) => {
            let below_first = rows.saturating_sub(banner.symmetry.first_row(0)) as u128;
            let triangle = below_first * (below_first + 1) / 2;
            (rows, columns, banner.symmetry.mirror().map_or(rows as u128 * columns as u128, |_| triangle))
        }
        (_, true) => return Err("the sizes of an array are two whole numbers: its rows and columns".into()),
        (_, false) => return Err("the sizes must be three whole numbers: the rows, the columns and the entries".into()),
    };
    check_rows(rows)?;
    banner.check_shape(rows, columns)?;
    Ok(([rows, columns], entries))
}

/// `cell` is where an array's next value belongs.
fn parse_entry(
    line: &str,
    banner: Banner,
    shape: [usize; 2],
    cell: Option<(usize, usize)>,
) -> Result<(usize, usize, f64), String> {
    let mut words = words(line);
    let found = [(); 4].map(|()| words.next());
    let value = |word| parse_value(word, banner.field);
    let index = |word, axis: usize| parse_index(word, ["row", "column"][axis], shape[axis]);
    let needed = match (found, cell, banner.field) {
        ([Some(word), None, ..], Some((row, column)), _) => return Ok((row, column, value(word)?)),
        (_, Some(_), _) => "one value",
        ([Some(row), Some(column), None, _], _, Field::Pattern) => return Ok((index(row, 0)?, index(column, 1)?, 1.0)),
        (_, _, Field::Pattern) => "a row and a column",
        ([Some(row), Some(column), Some(word), None], ..) => {
            return Ok((index(row, 0)?, index(column, 1)?, value(word)?));
        }
        _ => "a row, a column and a value",
    };
    let count = found.iter().flatten().count() + words.count();
    let advice = if line.contains(',') { "; write decimals with a point, and no thousands separator" } else { "" };
    Err(format!("the line has {count} numbers, but by the banner an entry is {needed}{advice}"))
}

fn parse_index(word: &str, axis: &str, size: usize) -> Result<usize, String> {
    match word.parse::<usize>() {
        Ok(index) if (1..=size).contains(&index) => Ok(index - 1),
        _ => Err(format!("the {axis} is {word:.40}, but must be a whole number from 1 to {size}")),
    }
}

fn parse_value(word: &str, field: Field) -> Result<f64, String> {
    // Fortran writes the exponent of a double after a D.
    let value = word.parse().or_else(|_| word.replace(['d', 'D'], "e").parse::<f64>());
    match value {
        Ok(value) if field == Field::Integer && value.fract() != 0.0 => {
            Err(format!("{word:.40} is not a whole number, but the banner says integer; change that to real"))
        }
        Ok(value) => Ok(value),
        Err(_) => Err(format!("the value {word:.40} is not a number")),
    }
}
