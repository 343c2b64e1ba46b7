//! Signs that a first line could be a header, or a column an index. They only ever lead to a refusal.

use std::collections::HashSet;

use super::cells::{is_missing, is_name, is_number};
use super::records::Record;

/// So many rows show a pattern that a few typed by hand may have by chance.
const MANY: usize = 8;

pub(crate) fn counts_from(first: usize, cells: impl Iterator<Item = impl AsRef<str>>) -> bool {
    (first..).zip(cells).all(|(count, cell)| cell.as_ref() == count.to_string())
}

/// Numbers that name columns step evenly, or are whole and different and stand above fractions.
pub(super) fn may_be_header(first: &Record, below: &[Record]) -> bool {
    let Some(next) = below.first() else { return false };
    if (first.cell(0).is_empty() || is_name(&first.cell(0))) && first.len() > 1 {
        let tops_labels = first.cell(0).is_empty() && holds_labels(below, 0);
        return tops_labels || below.iter().all(|row| row.cell(0).parse().is_ok_and(|index: f64| index.fract() == 0.0));
    }
    if below.len() >= MANY && is_scale(first) && !is_scale(next) {
        return true;
    }
    let Some(names) = integers(first.cells()).filter(|names| names.iter().all(|&name| name >= 0)) else { return false };
    let steps_evenly =
        |row: &[i128]| row[0] < row[1] && row.windows(2).all(|pair| pair[1] - pair[0] == row[1] - row[0]);
    let is_series = match names[..] {
        [only] => only == 0,
        [1, 2] => below.len() >= MANY,
        [_, _] => false,
        _ => steps_evenly(&names),
    };
    let is_like_next =
        integers(next.cells()).is_some_and(|row| row.len() > 1 && row.len() == names.len() && steps_evenly(&row));
    (is_series && !is_like_next) || (distinct(&names) == names.len() && are_fractions(below, 0))
}

/// Such as `0.0,0.5,1.0,1.5`. Whole numbers with a point are how a first row is marked as data.
fn is_scale(line: &Record) -> bool {
    let Ok(marks) = line.cells().map(|cell| cell.parse()).collect::<Result<Vec<f64>, _>>() else { return false };
    let [first, second, _, _, ..] = marks[..] else { return false };
    let step = second - first;
    marks.iter().any(|mark| mark.fract() != 0.0)
        && marks.windows(2).all(|pair| (pair[1] - pair[0] - step).abs() < step.abs() * 1e-3)
}

/// The levels of an index such as pandas' `MultiIndex`: in each row one of them rises, and those after it start again.
pub(super) fn index_levels(rows: &[Record], column: usize) -> Option<usize> {
    let has_levels = |levels: &usize| {
        let keys: Option<Vec<_>> = rows.iter().map(|row| integers(row.cells().skip(column).take(*levels))).collect();
        keys.filter(|keys| keys.iter().all(|key| key.len() == *levels)).is_some_and(|keys| {
            keys.windows(2).all(|pair| {
                let kept = pair[0].iter().zip(&pair[1]).take_while(|(above, below)| above == below).count();
                pair[0] < pair[1] && pair[1][kept + 1..] == keys[0][kept + 1..]
            }) && keys.iter().any(|key| key.last() != keys[0].last())
        })
    };
    (2..=3).filter(|levels| rows.len() >= 2 * MANY && column + levels + 2 <= rows[0].len()).find(has_levels)
}

/// One whole number before fractions is a constant value, or the first of an index that changes further down.
pub(super) fn may_start_slow_index(rows: &[Record], column: usize) -> bool {
    integers(rows.iter().map(|row| row.cell(column))).is_some_and(|index| distinct(&index) == 1)
        && are_fractions(rows, column + 1)
}

/// An index is whole numbers that count, or that stand out from the columns after them.
pub(super) fn may_be_index(rows: &[Record], column: usize, is_named: bool) -> bool {
    let cells = |column| rows.iter().map(move |row| row.cell(column));
    let (is_wide, precedes_fractions) = (rows[0].len() > column + 2, are_fractions(rows, column + 1));
    // Before integers, pandas' index of floats counts as one of integers.
    let point = if precedes_fractions { "" } else { ".0" };
    let Some(index) = integers(cells(column).map(|cell| cell.strip_suffix(point).unwrap_or(&cell).to_owned())) else {
        // numpy.savetxt writes an index as floats.
        let counts = |first| (first..).zip(cells(column)).all(|(count, cell)| cell.parse() == Ok(f64::from(count)));
        return rows.len() >= MANY / 2 && is_wide && (counts(0) || counts(1));
    };
    let steps_of_one = index.windows(2).filter(|pair| pair[1] - pair[0] == 1).count();
    let counts = match index[..] {
        [0] => is_wide && precedes_fractions,
        [0, 1] => is_wide,
        [_] | [_, _] => false,
        _ => 3 * steps_of_one > 2 * (index.len() - 1),
    };
    let kinds = distinct(&index);
    let is_shuffled = || {
        let range = index.iter().max().zip(index.iter().min()).map_or(0, |(greatest, least)| greatest - least);
        let repeats = |column| integers(cells(column)).map_or(0, |values| rows.len() - distinct(&values));
        let later = column + 1..rows[0].len();
        2 * range < 3 * rows.len() as i128
            || 2 * later.clone().filter(|&at| repeats(at) >= MANY / 2).count() >= later.len()
    };
    counts
        || (precedes_fractions && kinds > 1 && (!is_named || 2 * kinds > rows.len()))
        || (rows.len() >= MANY && index.is_sorted_by(i128::lt))
        || (rows.len() >= MANY && kinds == rows.len() && is_shuffled())
}

/// Whether a column has text in every row, before numbers.
pub(super) fn holds_labels(rows: &[Record], column: usize) -> bool {
    let is_label = |cell: &str| !is_number(cell) && !is_missing(cell) && !cell.starts_with('[');
    rows.iter().all(|row| is_label(&row.cell(column)))
        && rows.iter().any(|row| row.cells().any(|cell| is_number(&cell)))
}

/// Such as `doc_id`, `Row ID` or `userId`.
pub(crate) fn suggests_ids(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let last_word = lower.rsplit(['_', ' ', '.', '-']).next().unwrap_or_default();
    ["id", "ids", "idx", "uid", "uuid", "rowid", "docid"].contains(&last_word)
        || lower == "index"
        || lower.starts_with("unnamed: ")
        || (name.ends_with("Id") || name.ends_with("ID")) && name.contains(char::is_lowercase)
}

fn integers(cells: impl Iterator<Item = impl AsRef<str>>) -> Option<Vec<i128>> {
    cells
        .map(|cell| {
            cell.as_ref().parse::<i64>().map(i128::from).or_else(|_| cell.as_ref().parse::<u64>().map(i128::from)).ok()
        })
        .collect()
}

fn distinct(values: &[i128]) -> usize {
    HashSet::<&i128>::from_iter(values).len()
}

/// Whether most numbers from this column on are written with a point or an exponent. A spreadsheet drops `.0`.
fn are_fractions(rows: &[Record], column: usize) -> bool {
    let numbers =
        rows.iter().flat_map(|row| row.cells().skip(column)).filter(|cell| is_number(cell) && !is_missing(cell));
    numbers.map(|cell| if cell.parse::<i128>().is_ok() { -1 } else { 1 }).sum::<i64>() > 0
}
