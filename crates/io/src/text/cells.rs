//! Turns one cell of text into a number.

use crate::format::Scalar;
use crate::ids::from_signed;
use crate::narrowing::{Narrowing, too_large};

pub(crate) trait CellParser: Sized {
    type Value;
    const ARE_IDS: bool;

    /// Comes before the first cell.
    fn start(&mut self, _columns: usize) {}

    /// The cell's value, or the reason to refuse it.
    fn parse(&mut self, cell: &str) -> Result<Self::Value, String>;

    /// The reason to refuse a value already parsed, unless a later cell settles its meaning.
    fn doubt(&self) -> Option<String> {
        None
    }

    /// What rounding took from each row, if it took anything.
    fn into_residues(self) -> Vec<f64> {
        Vec::new()
    }
}

/// Finite f32 values, all with decimal points or all with decimal commas.
#[derive(Default)]
pub(crate) struct Coordinates {
    seen_point: bool,
    seen_decimal_comma: bool,
    /// The first value, such as `1,234`, whose comma might mark thousands.
    ambiguous: Option<String>,
    narrowing: Narrowing,
}

impl CellParser for Coordinates {
    type Value = f32;
    const ARE_IDS: bool = false;

    fn start(&mut self, columns: usize) {
        self.narrowing = Narrowing::new(Scalar::F64, columns);
    }

    fn parse(&mut self, cell: &str) -> Result<f32, String> {
        let value: f64 = if let Ok(value) = cell.parse() {
            self.seen_point = self.seen_point || cell.contains('.');
            value
        } else {
            let value = with_decimal_comma(cell).ok_or_else(|| not_a_number(cell))?;
            if !may_group_thousands(cell, ',') {
                self.seen_decimal_comma = true;
            } else if self.ambiguous.is_none() {
                self.ambiguous = Some(cell.into());
            }
            value
        };
        if self.seen_point && self.seen_decimal_comma {
            Err(format!("{} mixes decimal points and commas with earlier values; {PLAIN}", quoted(cell)))
        } else if (value as f32).is_finite() {
            self.narrowing.narrow(value)
        } else if cell.contains(|c: char| c.is_ascii_digit()) {
            Err(too_large(quoted(cell)))
        } else {
            Err(format!("{} is not finite; remove the row, or replace its NaN and infinite values", quoted(cell)))
        }
    }

    fn doubt(&self) -> Option<String> {
        let cell = self.ambiguous.as_ref().filter(|_| !self.seen_decimal_comma)?;
        Some(format!("the comma in {} could mark decimals or thousands; {PLAIN}", quoted(cell)))
    }

    fn into_residues(self) -> Vec<f64> {
        self.narrowing.into_residues()
    }
}

/// Ids of either sign.
pub(crate) struct Integers;

impl CellParser for Integers {
    type Value = i128;
    const ARE_IDS: bool = true;

    fn parse(&mut self, cell: &str) -> Result<i128, String> {
        /// Past this, a float may have rounded the id.
        const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
        if let Ok(id) = cell.parse::<u64>().map(i128::from).or_else(|_| cell.parse::<i64>().map(i128::from)) {
            return Ok(id);
        }
        // numpy.savetxt writes integers as floats unless told otherwise.
        match cell.parse::<f64>() {
            Ok(id) if id.fract() == 0.0 && id.abs() < EXACT && !may_group_thousands(cell, '.') => Ok(id as i128),
            _ if cell.is_empty() => Err("the cell is empty; write -1 for a missing id".into()),
            _ => Err(format!("{} is not an id; write whole numbers, with no thousands separators", quoted(cell))),
        }
    }
}

/// Ids, with -1 for a missing one.
pub(crate) struct WholeNumbers;

impl CellParser for WholeNumbers {
    type Value = u64;
    const ARE_IDS: bool = true;

    fn parse(&mut self, cell: &str) -> Result<u64, String> {
        let id = Integers.parse(cell)?;
        u64::try_from(id).or_else(|_| from_signed(id as i64))
    }
}

const PLAIN: &str = "save the numbers with decimal points and no thousands separators";

pub(super) fn is_number(cell: &str) -> bool {
    cell.parse::<f32>().is_ok() || with_decimal_comma(cell).is_some()
}

/// Whether a cell reads as words, rather than as a missing or mistyped number.
pub(super) fn is_name(cell: &str) -> bool {
    const MISSING: [&str; 6] = ["na", "n/a", "#n/a", "<na>", "null", "none"];
    let has_digits = cell.contains(|c: char| c.is_ascii_digit());
    let exponent = |c| has_digits && matches!(c, 'e' | 'E') && !cell.starts_with(c);
    cell.contains(|c: char| c.is_alphabetic() && !exponent(c))
        && !is_number(cell)
        && !MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

fn with_decimal_comma(cell: &str) -> Option<f64> {
    let (whole, fraction) = cell.split_once(',')?;
    let between_digits =
        whole.ends_with(|c: char| c.is_ascii_digit()) && fraction.starts_with(|c: char| c.is_ascii_digit());
    between_digits.then(|| format!("{whole}.{fraction}").parse().ok())?
}

fn may_group_thousands(cell: &str, mark: char) -> bool {
    cell.trim_start_matches(['-', '+']).split_once(mark).is_some_and(|(high, low)| {
        (1..=3).contains(&high.len())
            && !high.starts_with('0')
            && low.len() == 3
            && low.bytes().all(|b| b.is_ascii_digit())
    })
}

fn not_a_number(cell: &str) -> String {
    let advice = match cell {
        "" => return "the cell is empty; fill it in, or remove the row".into(),
        _ if cell.contains(['[', ']']) => "save each value in a column of its own, with no brackets",
        _ if cell.contains('\u{2212}') => "write its minus sign as a plain hyphen",
        _ if is_name(cell) => "remove any labels, so that every cell holds a number",
        _ => PLAIN,
    };
    format!("{} is not a number; {advice}", quoted(cell))
}

/// The start of a cell, fit to show in a one-line message.
pub(super) fn quoted(cell: &str) -> String {
    match cell.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}...", &cell[..end]),
        None => format!("{cell:?}"),
    }
}
