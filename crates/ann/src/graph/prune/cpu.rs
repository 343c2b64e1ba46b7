//! Pruning on the CPU.

use warpline_device::{Cpu, Resources, Result};

use crate::graph::neighbours::Neighbours;
use crate::keys::NO_ID;
use crate::simd::prefetch;
use crate::workers::for_each_with_scratch;

const TASK_NODES: usize = 256;
/// A rank fits a byte.
const MAX_WIDTH: usize = 256;

/// Writes `degree` columns and ranks for each node.
pub(super) fn prune(
    res: &Resources,
    cpu: &Cpu,
    neighbours: &Neighbours,
    held_out: &[u8],
    degree: usize,
    columns: &mut [u32],
    ranks: &mut [u32],
) -> Result<()> {
    let (all, width) = (neighbours.nodes.host(cpu)?, neighbours.width);
    assert!(degree <= width && width <= MAX_WIDTH);
    let nodes = all.len() / width;
    let tasks = columns.chunks_mut(TASK_NODES * degree).zip(ranks.chunks_mut(TASK_NODES * degree)).enumerate();
    for_each_with_scratch(res, cpu, tasks, nodes, |(task, (columns, ranks)), rank_of| {
        ranks.iter_mut().zip((0..degree as u32).cycle()).for_each(|(to, rank)| *to = rank);
        let mut detours = Detours { all, held_out, width, rank_of, marks: vec![[0; MAX_WIDTH]; width] };
        let mut costs = vec![0; width];
        for (kept, mine) in columns.chunks_mut(degree).zip(all[task * TASK_NODES * width..].chunks(width)) {
            let present = mine.partition_point(|&node| node != NO_ID);
            let mut counts = detours.count(&mine[..present]);
            counts[present..width].fill(u8::MAX);
            for (rank, (cost, count)) in costs.iter_mut().zip(counts).enumerate() {
                *cost = u16::from_be_bytes([count, rank as u8]);
            }
            costs.sort_unstable();
            kept.iter_mut().zip(&costs).for_each(|(to, &cost)| *to = mine[usize::from(cost as u8)].min(nodes as u32));
        }
    })
}

struct Detours<'a> {
    all: &'a [u32],
    held_out: &'a [u8],
    width: usize,
    /// A rank for every node. Zero also stands for "not a neighbour", as the nearest has no detours.
    rank_of: &'a mut [u8],
    /// For each neighbour, a one at each rank to which it is a detour. Counts would each wait for the one before.
    marks: Vec<[u8; MAX_WIDTH]>,
}

impl Detours<'_> {
    /// The detours of each of the edges `mine`. It finds the ranks and the marks all zero, and leaves them so.
    fn count(&mut self, mine: &[u32]) -> [u8; MAX_WIDTH] {
        let list_of = |node: u32| &self.all[node as usize * self.width..][..self.width];
        for (rank, &node) in mine.iter().enumerate() {
            self.rank_of[node as usize] = rank as u8;
            prefetch(list_of(node));
        }
        for (&via, marks) in mine.iter().zip(&mut self.marks) {
            // This leaves only the farther neighbours.
            self.rank_of[via as usize] = 0;
            if self.held_out[via as usize] == 0 {
                mark(list_of(via), self.rank_of, marks);
            }
        }
        let mut counts = [0; MAX_WIDTH];
        for (piece, counts) in counts.as_chunks_mut::<16>().0[..self.width.div_ceil(16)].iter_mut().enumerate() {
            for marks in &mut self.marks {
                let marks = std::mem::take(&mut marks.as_chunks_mut::<16>().0[piece]);
                *counts = std::array::from_fn(|at| marks[at].wrapping_add(counts[at]));
            }
        }
        counts[0] = 0;
        counts
    }
}

fn mark(targets: &[u32], rank_of: &[u8], marks: &mut [u8; MAX_WIDTH]) {
    for (second, &target) in targets.iter().enumerate() {
        // Only padding is out of range, and it comes last.
        let Some(&rank) = rank_of.get(target as usize) else { break };
        marks[usize::from(rank)] = u8::from(second <= rank.into());
    }
}
