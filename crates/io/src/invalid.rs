//! Passing over rows that are null, not finite or repeated.

use crate::{Values, Vectors};

/// Removes these rising rows, of `width` items each.
pub(crate) fn remove_rows<T>(items: &mut Vec<T>, width: usize, rows: &[usize]) {
    let (mut rows, mut at) = (rows.iter().peekable(), 0);
    items.retain(|_| {
        rows.next_if(|&&row| at == (row + 1) * width);
        at += 1;
        rows.peek().is_none_or(|&&row| at <= row * width)
    });
}

/// Undoes `remove_rows`, with copies of other rows.
fn insert_copies<T: Copy>(values: &mut Vec<T>, dim: usize, rows: &[usize]) {
    let valid = values.len() / dim;
    values.reserve_exact(rows.len() * dim);
    values.resize((valid + rows.len()) * dim, values[0]);
    let last = values[(valid - 1) * dim..][..dim].to_vec();
    for row in (0..valid + rows.len()).rev() {
        match row - rows.partition_point(|&invalid| invalid < row) {
            from if from < valid => values.copy_within(from * dim..(from + 1) * dim, row * dim),
            _ => values[row * dim..][..dim].copy_from_slice(&last),
        }
    }
}

macro_rules! with_values {
    ($all:expr, |$values:ident| $body:expr) => {
        match $all {
            Values::F32($values) => $body,
            Values::F16($values) => $body,
            Values::BF16($values) => $body,
            Values::U8($values) => $body,
            Values::I8($values) => $body,
        }
    };
}

impl Vectors {
    /// The rising numbers of the rows that [`skip_invalid`](crate::VectorReader::skip_invalid) passed over.
    pub fn invalid_rows(&self) -> &[usize] {
        &self.invalid
    }

    /// The number that each row has in the file, where invalid rows count too.
    pub fn row_numbers(&self) -> impl Iterator<Item = usize> {
        let mut invalid = self.invalid.iter().peekable();
        (0..self.rows + self.invalid.len()).filter(move |row| invalid.next_if_eq(&row).is_none())
    }

    /// Passes over more rows: each for whose number in the file `is_invalid` holds. It is asked in order.
    pub fn skip_rows(&mut self, mut is_invalid: impl FnMut(usize) -> bool) {
        let skipped = self.row_numbers().enumerate().filter(|&(_, number)| is_invalid(number));
        let (rows, numbers): (Vec<_>, Vec<_>) = skipped.unzip();
        if rows.is_empty() {
            return;
        }
        with_values!(&mut self.values, |values| remove_rows(values, self.dim, &rows));
        self.ids.iter_mut().for_each(|ids| ids.remove(&rows));
        self.rows -= rows.len();
        self.invalid.extend(numbers);
        self.invalid.sort_unstable();
    }

    /// Puts a copy of the next valid row, or of the last, in the place of each invalid one, and returns their numbers.
    /// Every row then has its number in the file. The ids are dropped.
    pub fn fill_invalid_rows(&mut self) -> Vec<usize> {
        let invalid = std::mem::take(&mut self.invalid);
        if !invalid.is_empty() && self.rows > 0 {
            // A stream's values come later.
            if !self.values.bytes().is_empty() {
                with_values!(&mut self.values, |values| insert_copies(values, self.dim, &invalid));
            }
            (self.rows, self.ids) = (self.rows + invalid.len(), None);
        }
        invalid
    }

    /// Whether each row is null or not finite. It forgets the nulls.
    pub(crate) fn invalid_flags(&mut self) -> Vec<bool> {
        let mut is_invalid = vec![false; self.rows];
        std::mem::take(&mut self.nulls).into_iter().for_each(|row| is_invalid[row] = true);
        match &self.values {
            Values::F32(values) => mark(&mut is_invalid, values, f32::is_finite),
            Values::F16(values) => mark(&mut is_invalid, values, half::f16::is_finite),
            Values::BF16(values) => mark(&mut is_invalid, values, half::bf16::is_finite),
            Values::U8(_) | Values::I8(_) => {}
        }
        is_invalid
    }

    /// Of the valid rows that share an id, the first stays.
    pub(crate) fn skip_invalid(&mut self) {
        let mut is_invalid = self.invalid_flags();
        let repeats = self.ids.iter().flat_map(|ids| ids.repeats(|row| !is_invalid[row]));
        Vec::from_iter(repeats).into_iter().for_each(|(row, _)| is_invalid[row] = true);
        self.skip_rows(|row| is_invalid[row]);
    }
}

fn mark<T: Copy>(is_invalid: &mut [bool], values: &[T], is_finite: impl Fn(T) -> bool) {
    let dim = values.len().checked_div(is_invalid.len()).unwrap_or(1).max(1);
    for (is_invalid, row) in is_invalid.iter_mut().zip(values.chunks(dim)) {
        *is_invalid |= !row.iter().all(|&value| is_finite(value));
    }
}
