//! The host's knowledge of which rows of a graph are equal.

use fixedbitset::FixedBitSet;

use crate::common::bitmap_of;
use crate::distance::NO_ID;
use crate::graph::chain;

/// A search steps over this many duplicates that are not allowed, at most, before it is given chains that leave them out.
const LONGEST_GAP: usize = 64;

pub(super) struct Duplicates {
    /// Each row's next duplicate, or `NO_ID`.
    pub next: Vec<u32>,
    /// The first of each group of equal rows.
    firsts: Vec<u32>,
}

impl Duplicates {
    pub(super) fn new(next: Vec<u32>) -> Self {
        let later = bitmap_of(next.iter().copied().filter(|&duplicate| duplicate != NO_ID), next.len());
        let firsts = (0..).zip(&next).filter(|&(row, &duplicate)| duplicate != NO_ID && !later.contains(row as usize));
        Self { firsts: firsts.map(|(row, _)| row).collect(), next }
    }

    /// The first rows of the nodes that have an `allowed` row and, if the gaps are long, each row's next allowed duplicate.
    pub(super) fn allowed_nodes(&self, allowed: &FixedBitSet) -> (FixedBitSet, Option<Vec<u32>>) {
        let (mut allowed_nodes, mut has_long_gap) = (allowed.clone(), false);
        for &first in &self.firsts {
            let (mut any, mut gap) = (false, 0);
            for row in chain(&self.next, first) {
                allowed_nodes.set(row as usize, false);
                (any, gap) = if allowed.contains(row as usize) { (true, 0) } else { (any, gap + 1) };
                has_long_gap |= gap > LONGEST_GAP;
            }
            allowed_nodes.set(first as usize, any);
        }
        (allowed_nodes, has_long_gap.then(|| self.next_allowed(allowed)))
    }

    fn next_allowed(&self, allowed: &FixedBitSet) -> Vec<u32> {
        let mut next = self.next.clone();
        for row in (0..next.len()).rev() {
            if next[row] != NO_ID && !allowed.contains(next[row] as usize) {
                next[row] = next[next[row] as usize];
            }
        }
        next
    }
}
