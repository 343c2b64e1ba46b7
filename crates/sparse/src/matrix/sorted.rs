//! From entries in any order to a canonical pattern.

use warpline_sort::{SortParams, segmented_sort_pairs, sort_pairs};

use super::indices::{gather, offsets_of, sequence};
use super::{MergeMap, bits_for, flags::run_starts};
use crate::{Buffer, CooPattern, Index, Pattern, Resources, Result, View};

/// A valid matrix's entries, ordered by row, then by column, and then as they were stored.
pub(crate) struct SortedEntries<I: Index> {
    rows: Buffer<I>,
    columns: Buffer<I>,
    /// Where each was stored.
    order: Buffer<I>,
    shape: (usize, usize),
}

impl<I: Index> SortedEntries<I> {
    pub(super) fn of_coordinates(res: &Resources, pattern: &CooPattern<I>) -> Result<Self> {
        let (rows, columns) = (pattern.row_indices(), pattern.columns());
        let shape = (pattern.rows(), pattern.column_count());
        let by = |count| SortParams::new().key_bits(bits_for(count));
        let mut order = sequence(res, rows.len())?;
        sort_pairs(res, columns.to_buffer(res)?.view_mut(), order.view_mut(), &by(shape.1))?;
        // SAFETY: `order` is a permutation of the entries.
        let mut rows = unsafe { gather(res, rows, order.view()) }?;
        sort_pairs(res, rows.view_mut(), order.view_mut(), &by(shape.0))?;
        // SAFETY: It still is.
        Ok(Self { rows, columns: unsafe { gather(res, columns, order.view()) }?, order, shape })
    }

    pub(super) fn of_rows(res: &Resources, pattern: &Pattern<I>) -> Result<Self> {
        let mut entries = Self::as_stored(res, pattern, sequence(res, pattern.entries())?)?;
        let params = SortParams::new();
        segmented_sort_pairs(res, entries.columns.view_mut(), entries.order.view_mut(), pattern.segments(), &params)?;
        Ok(entries)
    }

    /// `order` must be a permutation of the entries, and by the time of `merge` no row's columns may fall.
    pub fn as_stored(res: &Resources, pattern: &Pattern<I>, order: Buffer<I>) -> Result<Self> {
        let (rows, columns) = (pattern.entry_rows(res)?, pattern.columns().to_buffer(res)?);
        Ok(Self { rows, columns, order, shape: (pattern.rows(), pattern.column_count()) })
    }

    /// The pattern with one entry for each place, and the way to its values. Waits once.
    pub fn merge(self, res: &Resources) -> Result<(Pattern<I>, MergeMap<I>)> {
        let Self { mut rows, mut columns, order, shape } = self;
        let starts = Some(run_starts(res, rows.view(), columns.view())?).filter(|starts| starts.len() <= order.len());
        if let Some(starts) = &starts {
            for indices in [&mut rows, &mut columns] {
                // SAFETY: Every start but the last is an entry.
                *indices = unsafe { gather(res, indices.view(), starts.slice(..starts.len() - 1)) }?;
            }
        }
        // SAFETY: The entries are valid and in order, and no place is left twice.
        let pattern = unsafe { Pattern::of_rising_entries(res, rows.view(), columns, shape) }?;
        Ok((pattern, MergeMap::new(order, starts)))
    }
}

impl<I: Index> Pattern<I> {
    /// # Safety
    /// The coordinates must lie within `shape`, and rise by row, then column. `I` must hold their count and the shape.
    pub(super) unsafe fn of_rising_entries(
        res: &Resources,
        rows: View<'_, I>,
        columns: Buffer<I>,
        shape: (usize, usize),
    ) -> Result<Self> {
        let offsets = offsets_of(res, rows, shape.0)?;
        // SAFETY: The offsets count the entries before each row, and the caller vouches for the rest.
        Ok(unsafe { Self::new_unchecked(offsets, columns, shape.1, true, usize::MAX) })
    }
}
