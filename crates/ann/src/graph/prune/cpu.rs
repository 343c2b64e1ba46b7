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
    degree: usize,
    columns: &mut [u32],
    ranks: &mut [u32],
) -> Result<()> {
    let (all, width) = (neighbours.nodes.host(cpu)?, neighbours.width);
    assert!(degree <= width && width <= MAX_WIDTH);
    let nodes = all.len() / width;
    let tasks = columns.chunks_mut(TASK_NODES * degree).zip(ranks.chunks_mut(TASK_NODES * degree)).enumerate();
    for_each_with_scratch(res, cpu, tasks, nodes + 1, |(task, (columns, ranks)), rank_of| {
        ranks.iter_mut().zip((0..degree as u32).cycle()).for_each(|(to, rank)| *to = rank);
        let (mut listed, mut costs) = (vec![[0; MAX_WIDTH]; width], vec![0; width]);
        for (kept, mine) in columns.chunks_mut(degree).zip(all[task * TASK_NODES * width..].chunks(width)) {
            let present = &mine[..mine.partition_point(|&node| node != NO_ID)];
            count_detours(all, present, rank_of, &mut listed, &mut costs);
            for (rank, cost) in costs.iter_mut().enumerate() {
                *cost = if rank < present.len() { *cost } else { u8::MAX.into() } << 8 | rank as u16;
            }
            costs.sort_unstable();
            kept.iter_mut().zip(&costs).for_each(|(to, &cost)| *to = mine[usize::from(cost as u8)].min(nodes as u32));
        }
    })
}

/// Counts the detours of each of the edges `mine`. `rank_of` has a zero for every node and one for "none", and is left
/// so. Zero can stand for "not a neighbour" because the nearest has no detours. `listed` is scratch.
fn count_detours(all: &[u32], mine: &[u32], rank_of: &mut [u8], listed: &mut [[u8; MAX_WIDTH]], detours: &mut [u16]) {
    let (width, none) = (detours.len(), rank_of.len() - 1);
    let list_of = |node: u32| &all[node as usize * width..][..width];
    for (rank, &node) in mine.iter().enumerate() {
        rank_of[node as usize] = rank as u8;
        listed[rank][..width].fill(0);
        prefetch(list_of(node));
    }
    for (&via, listed) in mine.iter().zip(&mut *listed) {
        // This leaves only the farther neighbours.
        rank_of[via as usize] = 0;
        // Marks, since counts would each wait for the one before.
        list_of(via).iter().for_each(|&target| listed[usize::from(rank_of[none.min(target as usize)])] = 1);
    }
    detours.fill(0);
    for listed in &listed[..mine.len()] {
        detours.iter_mut().zip(listed).for_each(|(count, &mark)| *count = count.wrapping_add(mark.into()));
    }
    detours[0] = 0;
}
