//! A graph as a file has it, with no trace of its deleted rows' vectors.
//!
//! A deleted node keeps its edges, so that walks still pass through it, and takes the vector of a live node nearby.

use std::collections::VecDeque;

use warpline_device::{Buffer, Resources, Result};

use super::Graph;
use super::duplicates::chain;
use crate::ElementType;
use crate::common::sets::Bits;
use crate::distance::keys::NO_ID;
use crate::kmeans::groups::Groups;
use crate::kmeans::means::means;
use crate::quantize::Codes;
use crate::vectors::rows::Rows;

/// The deleted nodes whose edges come to the host at once.
const SLICE_NODES: usize = 1 << 12;

pub(crate) struct Erased {
    /// For each row, the live one whose vector it takes.
    pub sources: Vec<u32>,
    /// The means of the lists' live nodes, since a small list's centre would give its rows away.
    pub centres: Codes,
}

impl Graph {
    /// At least one of the `rows` is `live`. Waits for the device.
    pub(crate) fn erased(&self, res: &Resources, live: &Bits, rows: usize) -> Result<Erased> {
        let next = self.next_copy().map_or(Ok(Vec::new()), |next| next.to_vec(res))?;
        let firsts = self.node_rows.to_vec(res)?;
        let live_rows = Vec::from_iter(firsts.iter().map(|&row| chain(&next, row).find(|&row| live.has(row as usize))));
        let stand_ins = self.stand_ins(res, |node| live_rows[node as usize].is_some())?;
        let mut sources = vec![0; rows];
        for (&first, &stand_in) in firsts.iter().zip(&stand_ins) {
            let source = live_rows[stand_in as usize].expect("a stand-in is live");
            chain(&next, first)
                .for_each(|row| sources[row as usize] = if live.has(row as usize) { row } else { source });
        }
        Ok(Erased { sources, centres: means(res, self.codes.view(), &self.live_lists(res, &stand_ins)?, 0)? })
    }

    /// For each node: itself if it is live, or else its best live neighbour, or else that of a deleted node nearby.
    fn stand_ins(&self, res: &Resources, is_live: impl Fn(u32) -> bool) -> Result<Vec<u32>> {
        let nodes = 0..self.nodes() as u32;
        let mut stand_ins = Vec::from_iter(nodes.clone().map(|node| if is_live(node) { node } else { NO_ID }));
        let deleted = Vec::from_iter(nodes.clone().filter(|&node| !is_live(node)));
        let edges = self.edges_of(res, &deleted)?;
        let neighbours = |at: usize| edges[at * self.degree..][..self.degree].iter().copied().filter(|&to| to != NO_ID);
        let mut reached = VecDeque::new();
        for (at, &node) in deleted.iter().enumerate() {
            if let Some(neighbour) = neighbours(at).find(|&neighbour| is_live(neighbour)) {
                stand_ins[node as usize] = neighbour;
                reached.push_back(at);
            }
        }
        while let Some(at) = reached.pop_front() {
            for neighbour in neighbours(at) {
                if stand_ins[neighbour as usize] == NO_ID {
                    stand_ins[neighbour as usize] = stand_ins[deleted[at] as usize];
                    reached.push_back(deleted.partition_point(|&node| node < neighbour));
                }
            }
        }
        let any = nodes.clone().find(|&node| is_live(node)).expect("a row is live");
        Ok(stand_ins.into_iter().map(|node| if node == NO_ID { any } else { node }).collect())
    }

    fn edges_of(&self, res: &Resources, nodes: &[u32]) -> Result<Vec<u32>> {
        let (all, mut edges) = (Rows::new(ElementType::U8, self.edges.view().cast(), 4 * self.degree), Vec::new());
        for nodes in nodes.chunks(SLICE_NODES) {
            edges.extend(all.gather_raw::<u32>(res, nodes)?.to_vec(res)?);
        }
        Ok(edges)
    }

    /// Each list's live nodes, or a stand-in where it has none. A list begins at its first entry.
    fn live_lists(&self, res: &Resources, stand_ins: &[u32]) -> Result<Groups> {
        let (entries, nodes) = (self.entries.members.to_vec(res)?, self.nodes() as u32);
        let start = |offset: u32| entries.get(offset as usize).copied().unwrap_or(nodes);
        let (mut offsets, mut members) = (vec![0], Vec::new());
        for span in self.entries.offsets.to_vec(res)?.windows(2) {
            let (before, first) = (members.len(), start(span[0]));
            members.extend((first..start(span[1])).filter(|&node| stand_ins[node as usize] == node));
            if members.len() == before {
                members.push(stand_ins[first.min(nodes - 1) as usize]);
            }
            offsets.push(members.len() as u32);
        }
        Ok(Groups { offsets: Buffer::from_host(res, &offsets)?, members: Buffer::from_host(res, &members)? })
    }
}
