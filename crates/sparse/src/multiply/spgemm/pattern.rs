//! The pattern of a product, while it is made and after.

use warpline_sort::exclusive_sum;

use super::Factors;
use crate::matrix::{IndexOp, check_fits, gather, map};
use crate::{Buffer, Index, Pattern, Resources, Result, Scratch, View};

/// Its two steps are to count each row's columns and to write them.
const STAGE: &str = "multiply";

/// Columns are numbered as [`Factors::b_columns`] are.
pub(super) struct RawPattern {
    pub offsets: Buffer<u64>,
    pub columns: Buffer<u32>,
}

#[derive(Debug)]
pub(super) struct Product<I: Index> {
    pub pattern: Pattern<I>,
    /// `None` if the pattern's own columns are their numbers.
    numbers: Option<Buffer<u32>>,
}

impl RawPattern {
    /// From the length of each row, and one more element. The columns are left to be written. Waits.
    pub fn with_lengths<I: Index>(res: &Resources, lengths: Buffer<u64>) -> Result<Self> {
        res.report(STAGE, 1, 2)?;
        let offsets = exclusive_sum(res, lengths.view())?;
        drop(lengths);
        let entries = last_of(res, &offsets)?;
        check_fits::<I>("the entry count of the product", entries)?;
        Ok(Self { offsets, columns: Buffer::scratch(res, entries)? })
    }

    /// Each row's columns must be written by now, and rise.
    pub fn finish<I: Index>(self, res: &Resources, factors: &Factors<I>) -> Result<Product<I>> {
        res.report(STAGE, 2, 2)?;
        let offsets = map(res, self.offsets.view(), IndexOp::Minus, 0)?;
        let (columns, numbers) = match &factors.used {
            // SAFETY: Each number is that of a column of B.
            Some(used) => (unsafe { gather(res, used.view(), self.columns.view()) }?, Some(self.columns)),
            None if factors.is_renumbered() => (map(res, self.columns.view(), IndexOp::Minus, 0)?, Some(self.columns)),
            None => (self.columns.into_cast(), None),
        };
        let longest_row = factors.a.longest_row().saturating_mul(factors.b.longest_row());
        // SAFETY: The offsets are a running sum that `I` holds. Each row has the distinct columns of its terms, rising.
        let pattern = unsafe { Pattern::new_unchecked(offsets, columns, factors.b.column_count(), true, longest_row) };
        Ok(Product { pattern, numbers })
    }
}

impl<I: Index> Product<I> {
    /// The number of each entry's column.
    pub fn columns(&self) -> View<'_, u32> {
        self.numbers.as_ref().map_or_else(|| self.pattern.columns().cast(), Buffer::view)
    }
}

/// The last of some running sums. Waits.
pub(super) fn last_of(res: &Resources, sums: &Buffer<u64>) -> Result<usize> {
    Ok(sums.slice(sums.len() - 1..).to_vec(res)?[0] as usize)
}
