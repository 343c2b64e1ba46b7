//! Rounding wider numbers to f32, and refusing vectors that this would change too much.

use crate::format::Scalar;

/// From here on, every f64 is a whole number.
const ALL_WHOLE: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
/// The rows must spread over this many times the worst rounding error, about as many steps as an f16 has.
const LEAST_STEPS: f64 = 1024.0;
/// Fewer rows than this may lie close together by chance.
const LEAST_ROWS: usize = 16;
const REMEDY: &str = "subtract each column's mean, and scale the rows to a length near 1";

/// Takes a table's values row by row.
#[derive(Default)]
pub(crate) struct Narrowing {
    are_integers: bool,
    dim: usize,
    columns: Vec<Column>,
    column: usize,
    row: usize,
    worst_error: f64,
}

struct Column {
    least: f64,
    greatest: f64,
    is_whole: bool,
    /// The row and the value of the first whole number that rounding changed.
    changed: Option<(usize, f64)>,
}

impl Narrowing {
    pub fn new(scalar: Scalar, dim: usize) -> Self {
        Self { are_integers: !matches!(scalar, Scalar::F16 | Scalar::F32 | Scalar::F64), dim, ..Self::default() }
    }

    /// The next value of the row, or the reason to refuse it.
    pub fn narrow(&mut self, value: f64) -> Result<f32, String> {
        let narrow = value as f32;
        let error = (f64::from(narrow) - value).abs();
        if narrow.is_infinite() && value.is_finite() {
            return Err(too_large(format_args!("{value:e}")));
        }
        if self.are_integers && (error > 0.0 || value.abs() >= ALL_WHOLE) {
            return Err(changed(value));
        }
        if self.row == 0 {
            self.columns.push(Column { least: value, greatest: value, is_whole: true, changed: None });
        }
        let column = &mut self.columns[self.column];
        (column.least, column.greatest) = (column.least.min(value), column.greatest.max(value));
        column.is_whole = column.is_whole && value.fract() == 0.0 && value.abs() < ALL_WHOLE;
        // A large f32 is printed with its last digits as zeros, and reading that back loses nothing.
        if column.is_whole && column.changed.is_none() && error > 0.0 && narrow.to_string().parse() != Ok(value) {
            column.changed = Some((self.row, value));
        }
        self.worst_error = self.worst_error.max(error);
        (self.row, self.column) =
            if self.column + 1 < self.dim { (self.row, self.column + 1) } else { (self.row + 1, 0) };
        Ok(narrow)
    }

    /// Judges the table as a whole. A refusal has a row and the reason.
    pub fn finish(&self) -> Result<(), (usize, String)> {
        let counts = self.columns.iter().filter(|column| column.is_whole);
        if let Some((row, value)) = counts.filter_map(|column| column.changed).min_by_key(|&(row, _)| row) {
            return Err((row, changed(value)));
        }
        let spread = self.columns.iter().map(|column| column.greatest - column.least).fold(0.0, f64::max);
        if self.row < LEAST_ROWS || spread == 0.0 || spread >= LEAST_STEPS * self.worst_error {
            return Ok(());
        }
        let error = self.worst_error;
        Err((0, format!("the rows differ by {spread:.1e} at most, and f32 would round them by {error:.1e}; {REMEDY}")))
    }
}

#[cold]
fn changed(value: f64) -> String {
    format!("f32 would round {value}, since it holds every whole number only up to 16777216; {REMEDY}")
}

#[cold]
pub(crate) fn too_large(value: impl std::fmt::Display) -> String {
    format!("{value} is too large for f32, which ends at 3.4e38; scale the vectors down")
}
