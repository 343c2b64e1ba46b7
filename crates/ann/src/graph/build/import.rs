//! Edges between rows, as a caller sees them, to and from edges between nodes.

use rayon::prelude::*;
use warpline_device::{Buffer, Resources, Result};

use super::entries::find_entries;
use super::link::fill_distinct;
use super::table::NodeTable;
use crate::distance::NO_ID;
use crate::graph::Graph;
use crate::graph::duplicates::chain;
use crate::ivf::Partition;
use crate::kmeans::Buckets;

/// The edges and entries of the nodes, from `degree` rows or `NO_ID` for each row. `node_of` lacks the duplicates.
pub(super) fn import_edges(
    res: &Resources,
    given: &[u32],
    degree: usize,
    lists: &Partition,
    node_of: &[u32],
    next_duplicate: Option<&Buffer<u32>>,
) -> Result<(Buffer<u32>, Buckets)> {
    let (node_rows, mut node_of) = (lists.groups.members.to_vec(res)?, node_of.to_vec());
    let next_duplicate = next_duplicate.map_or(Ok(Vec::new()), |next| next.to_vec(res))?;
    for (row, &duplicate) in next_duplicate.iter().enumerate().filter(|&(_, &duplicate)| duplicate != NO_ID) {
        node_of[duplicate as usize] = node_of[row];
    }
    let mut edges = vec![NO_ID; node_rows.len() * degree];
    edges.par_chunks_mut(degree).enumerate().for_each(|(node, edges)| {
        let rows = chain(&next_duplicate, node_rows[node]).flat_map(|row| &given[row as usize * degree..][..degree]);
        let targets = rows.filter_map(|&row| node_of.get(row as usize).copied());
        // The ring comes first, as in `link`, since the given graph may be in pieces.
        let ring = ((node + 1) % node_rows.len()) as u32;
        fill_distinct(edges, [ring].into_iter().chain(targets).filter(|&target| target as usize != node));
    });
    let neighbours = NodeTable::of(Buffer::from_host(res, &edges)?, degree);
    let entries = find_entries(res, &neighbours, lists.groups.offsets.view(), degree)?;
    Ok((neighbours.into_buffer(res)?, entries))
}

impl Graph {
    /// Waits for the device.
    pub(crate) fn node_of_each_row(&self, res: &Resources, rows: usize) -> Result<Vec<u32>> {
        let next_duplicate = self.host_duplicates(res)?;
        let mut node_of = vec![NO_ID; rows];
        for (node, first) in (0..).zip(self.ivf.node_rows.to_vec(res)?) {
            chain(&next_duplicate, first).for_each(|row| node_of[row as usize] = node);
        }
        Ok(node_of)
    }

    /// `degree` rows for each row, padded with `NO_ID`. Equal rows have the same edges, but that each gives its last to
    /// the next duplicate. Waits for the device.
    pub(crate) fn row_edges(&self, res: &Resources, rows: usize) -> Result<Vec<u32>> {
        let (degree, node_rows) = (self.degree, self.ivf.node_rows.to_vec(res)?);
        let next_duplicate = self.host_duplicates(res)?;
        let mut out = vec![NO_ID; rows * degree];
        for (edges, &first) in self.edges.to_vec(res)?.chunks(degree).zip(&node_rows) {
            for row in chain(&next_duplicate, first) {
                let duplicate = chain(&next_duplicate, row).nth(1);
                let targets = edges.iter().filter_map(|&node| node_rows.get(node as usize).copied());
                let targets = targets.take(degree - usize::from(duplicate.is_some())).chain(duplicate);
                out[row as usize * degree..].iter_mut().zip(targets).for_each(|(edge, target)| *edge = target);
            }
        }
        Ok(out)
    }
}
