//! Matrices in compressed sparse row form (CSR).

use super::accessors::accessors;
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
    accessors!(Pattern);

    /// Copies the three arrays to the device, and validates them as [`Pattern::new`] does. Waits for the answer.
    pub fn from_host(res: &Resources, offsets: &[I], columns: &[I], values: &[T], column_count: usize) -> Result<Self> {
        check_len("values", values.len(), columns.len(), "entries")?;
        let pattern =
            Pattern::new(res, Buffer::from_host(res, offsets)?, Buffer::from_host(res, columns)?, column_count)?;
        Self::new(pattern, Buffer::from_host(res, values)?)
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
