//! A graph as a file has it, with no trace of its deleted rows' vectors.
//!
//! A deleted node keeps its edges, so that beam searches still pass through it, and takes the vector of a live node nearby.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;
use warpline_device::{Buffer, Resources, Result};

use super::Graph;
use super::duplicates::chain;
use crate::ElementType;
use crate::common::Slicing;
use crate::distance::{NO_ID, Span};
use crate::kmeans::{Buckets, means};
use crate::quantize::Codes;
use crate::vectors::Rows;

/// The deleted nodes whose edges come to the host at once.
const SLICE_NODES: usize = 1 << 12;
/// A centre tells little of a deleted row if its list has this many live nodes.
const LEAST_HIDING_NODES: usize = 32;

/// What takes the place of a graph's deleted rows.
pub(crate) struct StandIns {
    /// For each row, the live one whose vector it takes.
    pub sources: Vec<u32>,
    /// For each node, the live one whose code it takes.
    pub substitutes: Vec<u32>,
    /// Each node's first row.
    firsts: Vec<u32>,
    next: Vec<u32>,
}

impl StandIns {
    /// Each row whose vector changes, and its source. A deleted row keeps its vector if a live one equals it.
    pub(crate) fn changed_rows(&self) -> Vec<[u32; 2]> {
        let rows = self.changed_nodes().flat_map(|[node, _]| chain(&self.next, self.firsts[node as usize]));
        let mut pairs = Vec::from_iter(rows.map(|row| [row, self.sources[row as usize]]));
        pairs.sort_unstable();
        pairs
    }

    /// Each node that has no live row, and its substitute.
    pub(crate) fn changed_nodes(&self) -> impl Iterator<Item = [u32; 2]> {
        (0..).zip(&self.substitutes).filter(|(node, other)| node != *other).map(|(node, &other)| [node, other])
    }
}

impl Graph {
    /// At least one of the `rows` is `live`. Waits for the device.
    pub(crate) fn stand_ins(&self, res: &Resources, live: &FixedBitSet, rows: usize) -> Result<StandIns> {
        let next = self.host_duplicates(res)?;
        let firsts = self.ivf.node_rows.to_vec(res)?;
        let live_rows =
            Vec::from_iter(firsts.iter().map(|&row| chain(&next, row).find(|&row| live.contains(row as usize))));
        let substitutes = self.substitutes(res, |node| live_rows[node as usize].is_some())?;
        let mut sources = vec![0; rows];
        for (&first, &substitute) in firsts.iter().zip(&substitutes) {
            let source = live_rows[substitute as usize].expect("a stand-in is live");
            chain(&next, first)
                .for_each(|row| sources[row as usize] = if live.contains(row as usize) { row } else { source });
        }
        Ok(StandIns { sources, substitutes, firsts, next })
    }

    /// The means of the lists' live nodes, since a small list's centre would give its rows away.
    pub(crate) fn live_centres(&self, res: &Resources, rows: Rows, stand_ins: &StandIns) -> Result<Codes> {
        let StandIns { substitutes, firsts, .. } = stand_ins;
        let (offsets, members) = live_lists(substitutes, &self.ivf.spans(res)?);
        if self.ivf.quantizer.rabitq.is_some() {
            self.means_of_rows(res, rows, &offsets, &Vec::from_iter(members.iter().map(|&node| firsts[node as usize])))
        } else {
            let [offsets, members] = [offsets, members].map(|words| Buffer::from_host(res, &words));
            means(res, self.ivf.codes.view(), &Buckets { offsets: offsets?, members: members? }, 0)
        }
    }

    /// As [`Self::live_centres`], but it changes only the lists that deletions have left with few nodes, and names them.
    /// So it reads few rows, and codes that were made from the other centres still hold.
    pub(crate) fn thin_centres(&self, res: &Resources, rows: Rows, stand_ins: &StandIns) -> Result<(Codes, Vec<u32>)> {
        let StandIns { substitutes, firsts, .. } = stand_ins;
        let is_thin = |&(_, [first, end]): &(u32, Span)| {
            let live = (first..end).filter(|&node| substitutes[node as usize] == node).count();
            live < (end - first) as usize && live < LEAST_HIDING_NODES
        };
        let (lists, spans): (Vec<u32>, Vec<Span>) = (0..).zip(self.ivf.spans(res)?).filter(is_thin).unzip();
        let (centres, columns) = (self.ivf.centres.view(), self.ivf.quantizer.scaling.centre.len());
        let mut values = centres.decode(res, columns)?;
        if !lists.is_empty() {
            let (offsets, members) = live_lists(substitutes, &spans);
            let members = Vec::from_iter(members.iter().map(|&node| firsts[node as usize]));
            let means = self.means_of_rows(res, rows, &offsets, &members)?.view().decode(res, columns)?;
            for (&list, mean) in lists.iter().zip(means.chunks(columns)) {
                values[list as usize * columns..][..columns].copy_from_slice(mean);
            }
        }
        Ok((Codes::of_values(res, centres.encoding, &values, columns)?, lists))
    }

    /// The centres of these groups of `rows`, from the codes of a few groups at a time.
    fn means_of_rows(&self, res: &Resources, rows: Rows, offsets: &[u32], members: &[u32]) -> Result<Codes> {
        let (encoder, lists, mut values) = (self.ivf.quantizer.for_rows(), offsets.len() - 1, Vec::new());
        let (columns, list_rows) = (encoder.columns(rows.dim), members.len().div_ceil(lists));
        let item_bytes = list_rows * encoder.encoding.row_bytes(columns);
        Slicing { most: SLICE_NODES * 64 / list_rows, unit: 1, item_bytes }.run(res, 0..lists, |slice| {
            let (first, end) = (offsets[slice.start], offsets[slice.end]);
            let ids = Buffer::from_host(res, &members[first as usize..end as usize])?;
            let own_offsets = Vec::from_iter(offsets[slice.start..=slice.end].iter().map(|offset| offset - first));
            let [offsets, members] =
                [own_offsets, (0..end - first).collect()].map(|words| Buffer::from_host(res, &words));
            let (codes, groups) =
                (encoder.encode(res, rows.select(ids.view()))?, Buckets { offsets: offsets?, members: members? });
            values.extend(means(res, codes.view(), &groups, 0)?.view().decode(res, columns)?);
            Ok(())
        })?;
        Codes::of_values(res, encoder.encoding, &values, columns)
    }

    /// For each node: itself if it is live, or else its best live neighbour, or else that of a deleted node nearby.
    fn substitutes(&self, res: &Resources, is_live: impl Fn(u32) -> bool) -> Result<Vec<u32>> {
        let nodes = 0..self.nodes() as u32;
        let mut substitutes = Vec::from_iter(nodes.clone().map(|node| if is_live(node) { node } else { NO_ID }));
        let deleted = Vec::from_iter(nodes.clone().filter(|&node| !is_live(node)));
        let edges = self.edges_of(res, &deleted)?;
        let neighbours = |at: usize| edges[at * self.degree..][..self.degree].iter().copied().filter(|&to| to != NO_ID);
        let mut reached = VecDeque::new();
        for (at, &node) in deleted.iter().enumerate() {
            if let Some(neighbour) = neighbours(at).find(|&neighbour| is_live(neighbour)) {
                substitutes[node as usize] = neighbour;
                reached.push_back(at);
            }
        }
        while let Some(at) = reached.pop_front() {
            for neighbour in neighbours(at) {
                if substitutes[neighbour as usize] == NO_ID {
                    substitutes[neighbour as usize] = substitutes[deleted[at] as usize];
                    reached.push_back(deleted.partition_point(|&node| node < neighbour));
                }
            }
        }
        let any = nodes.clone().find(|&node| is_live(node)).expect("a row is live");
        Ok(substitutes.into_iter().map(|node| if node == NO_ID { any } else { node }).collect())
    }

    fn edges_of(&self, res: &Resources, nodes: &[u32]) -> Result<Vec<u32>> {
        let (all, mut edges) = (Rows::new(ElementType::U8, self.edges.view().cast(), 4 * self.degree), Vec::new());
        for nodes in nodes.chunks(SLICE_NODES) {
            edges.extend(all.gather_raw::<u32>(res, nodes)?.to_vec(res)?);
        }
        Ok(edges)
    }
}

/// The offsets and members of some lists' live nodes, with a stand-in where a list has none.
fn live_lists(substitutes: &[u32], spans: &[Span]) -> (Vec<u32>, Vec<u32>) {
    let (nodes, mut offsets, mut members) = (substitutes.len() as u32, vec![0], Vec::new());
    for &[first, end] in spans {
        let before = members.len();
        members.extend((first..end).filter(|&node| substitutes[node as usize] == node));
        if members.len() == before {
            members.push(substitutes[first.min(nodes - 1) as usize]);
        }
        offsets.push(members.len() as u32);
    }
    (offsets, members)
}
