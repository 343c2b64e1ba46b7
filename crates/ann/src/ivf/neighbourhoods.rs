//! Telling a filter that follows the data from one that passes rows at random.

use fixedbitset::FixedBitSet;

/// The sample has at most so many runs of so many adjacent nodes.
const MOST_RUNS: usize = 256;
const RUN_NODES: usize = 64;

/// The first rows of some runs of nodes. A run lies mostly in one list.
pub(crate) struct Neighbourhoods(Vec<[u32; RUN_NODES]>);

impl Neighbourhoods {
    pub(super) fn new(node_rows: &[u32]) -> Self {
        let runs = node_rows.as_chunks().0;
        Self(runs.iter().step_by(runs.len().div_ceil(MOST_RUNS).max(1)).copied().collect())
    }

    /// The share of them that have under half the usual number of `allowed` rows.
    pub(crate) fn starved_share(&self, allowed: &FixedBitSet) -> f64 {
        let counts = Vec::from_iter(self.0.iter().map(|run| run.iter().filter(|&&row| allowed[row as usize]).count()));
        let total: usize = counts.iter().sum();
        counts.iter().filter(|&&count| 2 * count * counts.len() < total).count() as f64 / counts.len().max(1) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::bitmap_where;

    #[test]
    fn only_a_filter_that_follows_the_lists_starves_any() {
        let sample = Neighbourhoods::new(&Vec::from_iter((0..1 << 16).rev()));
        let starved = |allows: fn(usize) -> bool| sample.starved_share(&bitmap_where(1 << 16, allows));
        assert_eq!([starved(|row| row % 4 == 0), starved(|row| row < 1 << 14), starved(|_| false)], [0.0, 0.75, 0.0]);
    }
}
