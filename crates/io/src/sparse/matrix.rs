//! A sparse matrix in host memory.

use std::ops::Range;

use crate::{Error, Result};

/// Rows take memory even when they are empty, so a header cannot ask for more than this.
const MAX_ROWS: usize = u32::MAX as usize;

/// The values of a sparse matrix.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reals {
    /// From an `.npz` of f32.
    F32(Vec<f32>),
    /// From every other file.
    F64(Vec<f64>),
}

impl Reals {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::F32(values) => values.len(),
            Self::F64(values) => values.len(),
        }
    }

    pub(super) fn get(&self, entry: usize) -> f64 {
        match self {
            Self::F32(values) => values[entry].into(),
            Self::F64(values) => values[entry],
        }
    }

    pub(super) fn picked(&self, entries: &[usize]) -> Self {
        match self {
            Self::F32(values) => Self::F32(entries.iter().map(|&entry| values[entry]).collect()),
            Self::F64(values) => Self::F64(entries.iter().map(|&entry| values[entry]).collect()),
        }
    }
}

/// A matrix in compressed sparse row form. A row keeps its file's order, so it may be unsorted and repeat a column.
#[derive(Clone, Debug, PartialEq)]
pub struct SparseMatrix {
    offsets: Vec<u64>,
    columns: Vec<u64>,
    values: Reals,
    column_count: usize,
}

impl SparseMatrix {
    /// A matrix whose row `r` has the entries `offsets[r]..offsets[r + 1]`.
    ///
    /// Offsets must start at 0, never decrease and end at the number of entries, and every column be below the count.
    pub fn new(offsets: Vec<u64>, columns: Vec<u64>, values: Reals, column_count: usize) -> Result<Self> {
        Self::checked(offsets, columns, values, column_count).map_err(|reason| Error::Matrix { reason })
    }

    /// As [`new`](Self::new), but gives the bare reason, for a reader to add its file's name.
    pub(super) fn checked(
        offsets: Vec<u64>,
        columns: Vec<u64>,
        values: Reals,
        column_count: usize,
    ) -> Result<Self, String> {
        let entries = columns.len();
        if values.len() != entries {
            return Err(format!("there are {entries} indices but {} values", values.len()));
        }
        if offsets.first() != Some(&0) || offsets.last() != Some(&(entries as u64)) {
            let (first, last) = (offsets.first().unwrap_or(&0), offsets.last().unwrap_or(&0));
            return Err(format!(
                "the offsets must start at 0 and end at the {entries} entries, but run from {first} to {last}"
            ));
        }
        if let Some(at) = offsets.windows(2).position(|pair| pair[1] < pair[0]) {
            return Err(format!("offset {} is {}, below the {} before it", at + 1, offsets[at + 1], offsets[at]));
        }
        check_indices(&columns, column_count)?;
        Ok(Self { offsets, columns, values, column_count })
    }

    /// Groups entries by row, and keeps their order within each.
    pub(super) fn from_entries(
        rows: &[u64],
        columns: &[u64],
        values: &Reals,
        shape: [usize; 2],
    ) -> Result<Self, String> {
        if rows.len() != values.len() || columns.len() != values.len() {
            return Err(format!(
                "there are {} rows and {} columns for {} values",
                rows.len(),
                columns.len(),
                values.len()
            ));
        }
        check_rows(shape[0])?;
        check_indices(rows, shape[0])?;
        check_indices(columns, shape[1])?;
        let mut offsets: Vec<u64> =
            bytemuck::try_zeroed_vec(shape[0] + 1).map_err(|()| format!("{} rows do not fit in memory", shape[0]))?;
        rows.iter().for_each(|&row| offsets[row as usize] += 1);
        (1..offsets.len()).for_each(|row| offsets[row] += offsets[row - 1]);
        // Each row is filled from its end, which leaves its offset at its start.
        let mut order = vec![0; rows.len()];
        for (entry, &row) in rows.iter().enumerate().rev() {
            offsets[row as usize] -= 1;
            order[offsets[row as usize] as usize] = entry;
        }
        let columns = order.iter().map(|&entry| columns[entry]).collect();
        Ok(Self { offsets, columns, values: values.picked(&order), column_count: shape[1] })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of columns.
    pub fn column_count(&self) -> usize {
        self.column_count
    }

    /// Where each row starts among the entries, and then where the last one ends.
    pub fn offsets(&self) -> &[u64] {
        &self.offsets
    }

    /// The column of each entry.
    pub fn columns(&self) -> &[u64] {
        &self.columns
    }

    /// The value of each entry.
    pub fn values(&self) -> &Reals {
        &self.values
    }

    pub(super) fn row(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    pub(super) fn entry_rows(&self) -> impl Iterator<Item = u64> {
        (0..self.rows()).flat_map(|row| self.row(row).map(move |_| row as u64))
    }

    /// Its rows are sorted.
    pub(super) fn transposed(&self) -> Result<Self, String> {
        let rows = Vec::from_iter(self.entry_rows());
        Self::from_entries(&self.columns, &rows, &self.values, [self.column_count, self.rows()])
    }
}

pub(super) fn check_rows(rows: usize) -> Result<(), String> {
    if rows <= MAX_ROWS { Ok(()) } else { Err(format!("{rows} rows are more than the limit of {MAX_ROWS}")) }
}

fn check_indices(indices: &[u64], size: usize) -> Result<(), String> {
    match indices.iter().position(|&index| index >= size as u64) {
        Some(at) => {
            Err(format!("entry {at} has the index {}, but the shape allows only those below {size}", indices[at]))
        }
        None => Ok(()),
    }
}
