//! Starting each row's walk at its own node, and in another segment at that of an equal row, so that it cannot miss them.

use std::collections::HashMap;

use warpline_device::{Resources, Result};

use super::collection::Collection;
use crate::distance::keys::NO_ID;
use crate::vectors::range::Extremes;
use crate::vectors::statistics::statistics;

impl Collection {
    /// Readies the collection for its own rows to be the queries.
    pub(super) fn of_own_rows(mut self, res: &Resources) -> Result<Self> {
        self.snapshot.check_range(Extremes { zero: Some(0), ..Extremes::default() })?;
        // With one segment, no row need be looked up.
        let mut hashes = Vec::new();
        for (part, rows, _) in self.parts().filter(|_| self.places.len() > 1) {
            let all = statistics(res, part.segment.rows())?.hashes.to_vec(res)?;
            hashes.extend(rows.iter().map(|&row| all[row as usize]));
        }
        for (part, places) in self.snapshot.parts.iter().zip(&mut self.places) {
            let Some(graph) = &part.segment.graph else { continue };
            let node_of = graph.node_of_each_row(res, part.segment.len())?;
            let own = places.rows.iter().map(|&row| node_of[row as usize]);
            places.seeds = Some(if hashes.is_empty() {
                own.collect()
            } else {
                // Two rows that only share a hash cost a wider search, and change no result.
                let nodes: HashMap<u64, u32> = hashes[places.first..].iter().copied().zip(own).collect();
                hashes.iter().map(|hash| nodes.get(hash).copied().unwrap_or(NO_ID)).collect()
            });
        }
        Ok(self)
    }
}
