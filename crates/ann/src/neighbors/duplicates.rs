//! Equal rows, of which only one need be searched.

use warpline_device::{Resources, Result};

use super::collection::Collection;
use crate::distance::keys::NO_ID;
use crate::graph::duplicates::find_duplicates;
use crate::vectors::statistics::statistics;

impl Collection {
    /// For each position, the first in its segment that holds an equal row.
    pub(super) fn originals(&self, res: &Resources) -> Result<Vec<u32>> {
        let mut originals = Vec::from_iter(0..self.len() as u32);
        for (part, live_rows, first) in self.parts() {
            let rows = part.segment.rows();
            let next_copy = match &part.segment.graph {
                Some(graph) => graph.next_copy().map(|next| next.to_vec(res)),
                None => find_duplicates(res, rows, &statistics(res, rows)?.hashes)?.1.map(|next| next.to_vec(res)),
            };
            let Some(next_copy) = next_copy.transpose()? else { continue };
            // Each row hands its original on to its next copy, which comes later. Deleted rows only pass it on.
            let (mut handed, mut live) = (vec![NO_ID; rows.len()], (first as u32..).zip(live_rows).peekable());
            for (row, next) in (0..).zip(next_copy) {
                let mut original = handed[row as usize];
                if let Some((position, _)) = live.next_if(|&(_, &live)| live == row) {
                    original = original.min(position);
                    originals[position as usize] = original;
                }
                if next != NO_ID {
                    handed[next as usize] = original;
                }
            }
        }
        Ok(originals)
    }
}
