//! Matrices in compressed sparse row form (CSR).

use super::check_len;
use crate::{Buffer, Index, Pattern, Plain, Resources, Result, Scratch, View, ViewMut};

/// A sparse matrix in compressed sparse row form: a [`Pattern`], and a value for each of its entries.
///
/// A row may be unsorted, and may repeat a column. Repeated entries stand for their sum.
///
/// ```
/// # use warpline_sparse::{Csr, Device, Resources};
/// // 1 0 2
/// // 0 0 3
/// let res = Resources::new(&Device::from_env()?)?;
/// let matrix = Csr::from_host(&res, &[0u32, 2, 3], &[0, 2, 2], &[1f32, 2.0, 3.0], 3)?;
/// assert_eq!((matrix.rows(), matrix.column_count(), matrix.entries()), (2, 3, 3));
/// # Ok::<(), warpline_sparse::Error>(())
/// ```
#[derive(Debug)]
pub struct Csr<T: Plain, I: Index = u32> {
    pattern: Pattern<I>,
    values: Buffer<T>,
}

impl<T: Plain, I: Index> Csr<T, I> {
    /// Fails unless there is one value for each entry.
    pub fn new(pattern: Pattern<I>, values: Buffer<T>) -> Result<Self> {
        check_len("values", values.len(), pattern.entries(), "entries")?;
        Ok(Self { pattern, values })
    }

    /// Copies the three arrays to the device, and validates them as [`Pattern::new`] does. Waits for the answer.
    pub fn from_host(res: &Resources, offsets: &[I], columns: &[I], values: &[T], column_count: usize) -> Result<Self> {
        check_len("values", values.len(), columns.len(), "entries")?;
        let pattern =
            Pattern::new(res, Buffer::from_host(res, offsets)?, Buffer::from_host(res, columns)?, column_count)?;
        Self::new(pattern, Buffer::from_host(res, values)?)
    }

    /// Where the entries are. Clone it to share it with another matrix.
    pub fn pattern(&self) -> &Pattern<I> {
        &self.pattern
    }

    /// The entries' values, in the order of the pattern's columns.
    pub fn values(&self) -> View<'_, T> {
        self.values.view()
    }

    /// The values, to change.
    pub fn values_mut(&mut self) -> ViewMut<'_, T> {
        self.values.view_mut()
    }

    /// The pattern and the values, with no copy.
    pub fn into_parts(self) -> (Pattern<I>, Buffer<T>) {
        (self.pattern, self.values)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.pattern.rows()
    }

    /// The number of columns.
    pub fn column_count(&self) -> usize {
        self.pattern.column_count()
    }

    /// The number of entries, with duplicates and stored zeros.
    pub fn entries(&self) -> usize {
        self.pattern.entries()
    }

    /// A matrix on `pattern`, all of whose values `write` must write.
    pub(crate) fn written_by(
        res: &Resources,
        pattern: &Pattern<I>,
        write: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Self> {
        let mut matrix = Self { pattern: pattern.clone(), values: Buffer::scratch(res, pattern.entries())? };
        write(&mut matrix)?;
        Ok(matrix)
    }

    /// The pattern, beside the values to change.
    pub(crate) fn parts_mut(&mut self) -> (&Pattern<I>, ViewMut<'_, T>) {
        (&self.pattern, self.values.view_mut())
    }
}
