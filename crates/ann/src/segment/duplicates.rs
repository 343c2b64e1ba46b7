//! The host's knowledge of which rows of a graph are equal.

use crate::common::sets::Bits;
use crate::distance::keys::NO_ID;
use crate::graph::duplicates::chain;

/// A search steps over this many copies that are not allowed, at most, before it is given chains that leave them out.
const LONGEST_GAP: usize = 64;

pub(super) struct Duplicates {
    /// Each row's next copy, or `NO_ID`.
    pub next: Vec<u32>,
    /// The first of each group of equal rows.
    firsts: Vec<u32>,
}

impl Duplicates {
    pub(super) fn new(next: Vec<u32>) -> Self {
        let later = Bits::from_rows(next.iter().filter(|&&copy| copy != NO_ID).map(|&copy| copy as usize), next.len());
        let firsts = (0..).zip(&next).filter(|&(row, &copy)| copy != NO_ID && !later.has(row as usize));
        Self { firsts: firsts.map(|(row, _)| row).collect(), next }
    }

    /// The first rows of the nodes that have an `allowed` row and, if the gaps are long, each row's next allowed copy.
    pub(super) fn leads(&self, allowed: &Bits) -> (Bits, Option<Vec<u32>>) {
        let (mut leads, mut has_long_gap) = (allowed.clone(), false);
        for &first in &self.firsts {
            let (mut any, mut gap) = (false, 0);
            for row in chain(&self.next, first) {
                leads.set(row as usize, false);
                (any, gap) = if allowed.has(row as usize) { (true, 0) } else { (any, gap + 1) };
                has_long_gap |= gap > LONGEST_GAP;
            }
            leads.set(first as usize, any);
        }
        (leads, has_long_gap.then(|| self.next_allowed(allowed)))
    }

    fn next_allowed(&self, allowed: &Bits) -> Vec<u32> {
        let mut next = self.next.clone();
        for row in (0..next.len()).rev() {
            if next[row] != NO_ID && !allowed.has(next[row] as usize) {
                next[row] = next[next[row] as usize];
            }
        }
        next
    }
}
