//! Sorting and merging a matrix's rows.

use std::ops::Deref;

use crate::{Csr, Index, Real, Resources, Result};

/// A matrix with sorted and merged rows: the caller's own if it has them, and otherwise a copy.
pub(crate) enum Canonical<'a, T: Real, I: Index> {
    Borrowed(&'a Csr<T, I>),
    Owned(Csr<T, I>),
}

impl<T: Real, I: Index> Deref for Canonical<'_, T, I> {
    type Target = Csr<T, I>;

    fn deref(&self) -> &Csr<T, I> {
        match self {
            Self::Borrowed(matrix) => matrix,
            Self::Owned(matrix) => matrix,
        }
    }
}

impl<T: Real, I: Index> Csr<T, I> {
    /// A copy with each row sorted by column, and duplicates summed in their stored order. Stored zeros stay.
    ///
    /// If the pattern [is canonical](crate::Pattern::is_canonical), the copy shares it. Otherwise this waits once.
    pub fn canonical(&self, res: &Resources) -> Result<Self> {
        if self.pattern().is_canonical() {
            return Self::new(self.pattern().clone(), self.values().to_buffer(res)?);
        }
        by_host(res, self, false)
    }

    /// [`Csr::canonical`], at no cost if the matrix is so already.
    pub(crate) fn as_canonical(&self, res: &Resources) -> Result<Canonical<'_, T, I>> {
        if self.pattern().is_canonical() {
            return Ok(Canonical::Borrowed(self));
        }
        self.canonical(res).map(Canonical::Owned)
    }
}

pub(crate) fn by_host<T: Real, I: Index>(res: &Resources, matrix: &Csr<T, I>, swap: bool) -> Result<Csr<T, I>> {
    let (offsets, columns) = (matrix.pattern().offsets().to_vec(res)?, matrix.pattern().columns().to_vec(res)?);
    let (values, mut sums) = (matrix.values().to_vec(res)?, std::collections::BTreeMap::new());
    let order = |row, column| if swap { (column, row) } else { (row, column) };
    for row in 0..matrix.rows() {
        for at in offsets[row].to_usize()..offsets[row + 1].to_usize() {
            sums.entry(order(row, columns[at].to_usize())).and_modify(|sum| *sum += values[at]).or_insert(values[at]);
        }
    }
    let (rows, width) = order(matrix.rows(), matrix.column_count());
    let places: Vec<_> = sums.keys().collect();
    let offsets: Vec<_> = (0..=rows).map(|row| I::from_usize(places.partition_point(|place| place.0 < row))).collect();
    let columns: Vec<_> = places.iter().map(|place| I::from_usize(place.1)).collect();
    Csr::from_host(res, &offsets, &columns, &sums.into_values().collect::<Vec<_>>(), width)
}
