//! Copies of a matrix in other forms.

use std::ops::{Bound, RangeBounds};

use super::check_fits;
use super::indices::{IndexOp, map};
use crate::{Coo, CooPattern, Csr, Error, Index, Pattern, Real, Resources, Result};

impl<T: Real, I: Index> Csr<T, I> {
    /// The entries as coordinates, sorted and merged. Waits only where [`Csr::canonical`] does.
    pub fn to_coo(&self, res: &Resources) -> Result<Coo<T, I>> {
        let _span = tracing::debug_span!("to_coo", entries = self.entries()).entered();
        let (pattern, values) = self.canonical(res)?.into_parts();
        let (rows, columns) = (pattern.entry_rows(res)?, pattern.columns().to_buffer(res)?);
        // SAFETY: These are the coordinates of a valid pattern.
        Coo::new(unsafe { CooPattern::new_unchecked(rows, columns, (self.rows(), self.column_count())) }, values)
    }

    /// The matrix with indices of type `J`, sorted and merged. Waits only where [`Csr::canonical`] does.
    ///
    /// Fails if `J` cannot count its rows, columns or entries.
    pub fn to_index<J: Index>(&self, res: &Resources) -> Result<Csr<T, J>> {
        let _span = tracing::debug_span!("to_index", entries = self.entries()).entered();
        check_fits::<J>("the row count", self.rows())?;
        check_fits::<J>("the column count", self.column_count())?;
        let (pattern, merge_map) = self.pattern().merged(res)?;
        check_fits::<J>("the entry count", pattern.entries())?;
        let (offsets, columns) =
            (map(res, pattern.offsets(), IndexOp::Minus, 0)?, map(res, pattern.columns(), IndexOp::Minus, 0)?);
        // SAFETY: These are the numbers of a canonical pattern, and all of them fit.
        let pattern =
            unsafe { Pattern::new_unchecked(offsets, columns, self.column_count(), true, pattern.longest_row()) };
        Csr::new(pattern, merge_map.sum(res, self.values())?)
    }

    /// A copy of some rows, sorted and merged, with work in proportion to those rows. Waits for the GPU.
    ///
    /// ```
    /// # use warpline_sparse::{Csr, Device, Resources};
    /// let res = Resources::new(&Device::from_env()?)?;
    /// let matrix = Csr::from_host(&res, &[0u32, 2, 3, 4], &[0, 2, 2, 1], &[1f32, 2.0, 3.0, 4.0], 3)?;
    /// let lower = matrix.slice_rows(&res, 1..)?.to_index::<u64>(&res)?;
    /// assert_eq!(lower.pattern().offsets().to_vec(&res)?, [0u64, 1, 2]);
    /// assert_eq!(lower.values().to_vec(&res)?, [3.0, 4.0]);
    /// # Ok::<(), warpline_sparse::Error>(())
    /// ```
    pub fn slice_rows(&self, res: &Resources, rows: impl RangeBounds<usize>) -> Result<Self> {
        let _span = tracing::debug_span!("slice_rows").entered();
        let (first, end) = checked_range(rows, self.rows())?;
        let offsets = self.pattern().offsets();
        let offset = |row| offsets.slice(row..=row).to_vec(res).map(|offset| offset[0].to_usize());
        let entries = offset(first)?..offset(end)?;
        let offsets = map(res, offsets.slice(first..=end), IndexOp::Minus, entries.start)?;
        let columns = self.pattern().columns().slice(entries.clone()).to_buffer(res)?;
        let (pattern, merge_map) = Pattern::new(res, offsets, columns, self.column_count())?.merged(res)?;
        Self::new(pattern, merge_map.sum(res, self.values().slice(entries))?)
    }
}

fn checked_range(range: impl RangeBounds<usize>, rows: usize) -> Result<(usize, usize)> {
    let first = match range.start_bound() {
        Bound::Included(&first) => first,
        Bound::Excluded(before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(last) => last.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => rows,
    };
    if first > end || end > rows {
        return Err(Error::invalid("rows", format!("is {first}..{end}, but must be a range within 0..{rows}")));
    }
    Ok((first, end))
}
