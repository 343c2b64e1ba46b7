//! Canonical form, as SciPy's `sum_duplicates` makes it: sorting and merging a matrix's rows.

use std::ops::Deref;

use super::{MergeMap, SortedEntries};
use crate::{Csr, Index, Pattern, Real, Resources, Result};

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
    /// If the pattern [is canonical](crate::Pattern::is_canonical), the copy shares it. Otherwise this waits for the GPU
    /// once, and scratch memory is up to six indices for each entry. Other operations sort and merge their inputs in
    /// the same way, at each call, so convert a matrix that is used often.
    ///
    /// ```
    /// # use warpline_sparse::{Csr, Device, Resources};
    /// # let res = Resources::new(&Device::from_env()?)?;
    /// let matrix = Csr::from_host(&res, &[0u32, 3], &[2, 0, 2], &[1f32, 2.0, 3.0], 3)?.canonical(&res)?;
    /// assert_eq!(matrix.pattern().columns().to_vec(&res)?, [0, 2]);
    /// assert_eq!(matrix.values().to_vec(&res)?, [2.0, 4.0]);
    /// # Ok::<(), warpline_sparse::Error>(())
    /// ```
    pub fn canonical(&self, res: &Resources) -> Result<Self> {
        let _span = tracing::debug_span!("canonical", entries = self.entries()).entered();
        let (pattern, merge_map) = self.pattern().merged(res)?;
        Self::new(pattern, merge_map.sum(res, self.values())?)
    }

    /// [`Csr::canonical`], at no cost if the matrix is so already.
    pub(crate) fn as_canonical(&self, res: &Resources) -> Result<Canonical<'_, T, I>> {
        if self.pattern().is_canonical() {
            return Ok(Canonical::Borrowed(self));
        }
        self.canonical(res).map(Canonical::Owned)
    }
}

impl<I: Index> Pattern<I> {
    /// The canonical pattern, and the way to its values from this one's. It costs nothing if this one is canonical.
    pub(crate) fn merged(&self, res: &Resources) -> Result<(Self, MergeMap<I>)> {
        if self.is_canonical() {
            return Ok((self.clone(), MergeMap::IDENTITY));
        }
        SortedEntries::of_rows(res, self)?.merge(res)
    }
}
