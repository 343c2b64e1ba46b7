//! The sizes of the lists, as the host plans with them.

use crate::distance::{JOB_STRIPS, Span, strips_of};

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub lists: usize,
    /// The strips of all lists, and of the longest.
    pub strips: usize,
    pub(super) longest: usize,
    /// The jobs of a scan in which every list has one query.
    pub(super) pieces: usize,
}

impl Shape {
    pub(super) fn of(spans: &[Span]) -> Self {
        let strips = || spans.iter().map(|&span| strips_of(span));
        let pieces = strips().map(|strips| strips.div_ceil(JOB_STRIPS)).sum();
        Self { lists: spans.len(), strips: strips().sum(), longest: strips().max().unwrap_or(0), pieces }
    }

    /// The number of lists of the mean length that have so many strips.
    pub(crate) fn probes(&self, strips: usize) -> usize {
        ((strips * self.lists + self.strips / 2) / self.strips).max(1)
    }

    /// The inverse of [`Self::probes`].
    pub(crate) fn strips_of(&self, probes: usize) -> usize {
        (probes.min(self.lists) * self.strips).div_ceil(self.lists)
    }

    /// The most strips that a query gets, whose last list may overrun its `budget`.
    pub(super) fn width(&self, budget: usize) -> usize {
        (budget - 1 + self.longest).min(self.strips)
    }

    /// The scratch memory for one query: its ranks of the lists, its pairs, and each strip's source and summaries.
    pub(super) fn scratch_bytes(&self, budget: usize) -> usize {
        2 * self.lists + 16 * budget.min(self.lists) + 21 * self.width(budget) + 160
    }
}
