//! Pruning on the CPU.

use warpline_device::{Cpu, Resources, Result};

use crate::common::{Simd, for_each_with_scratch, prefetch};
use crate::distance::NO_ID;
use crate::graph::build::knn::KnnGraph;

const TASK_NODES: usize = 256;
/// A rank fits a byte.
const MAX_WIDTH: usize = 256;

/// Writes `degree` columns and ranks for each node.
pub(crate) fn prune(
    res: &Resources,
    cpu: &Cpu,
    neighbours: &KnnGraph,
    held_out: &[u8],
    degree: usize,
    columns: &mut [u32],
    ranks: &mut [u32],
) -> Result<()> {
    let (all, width) = (neighbours.nodes.host(cpu)?, neighbours.width);
    assert!(degree <= width && width <= MAX_WIDTH);
    let (simd, nodes) = (Simd::detect(), all.len() / width);
    let tasks = columns.chunks_mut(TASK_NODES * degree).zip(ranks.chunks_mut(TASK_NODES * degree)).enumerate();
    for_each_with_scratch(res, cpu, tasks, nodes + 1, |(task, (columns, ranks)), rank_of| {
        ranks.iter_mut().zip((0..degree as u32).cycle()).for_each(|(to, rank)| *to = rank);
        for (kept, mine) in columns.chunks_mut(degree).zip(all[task * TASK_NODES * width..].chunks(width)) {
            let present = mine.partition_point(|&node| node != NO_ID);
            let mut costs = simd.vectorise(
                #[inline(always)]
                || count_detours(all, width, held_out, &mine[..present], rank_of),
            );
            costs[present..width].fill(u8::MAX.into());
            costs[..width].iter_mut().enumerate().for_each(|(rank, cost)| *cost = *cost << 8 | rank as u16);
            costs[..width].sort_unstable();
            kept.iter_mut().zip(&costs).for_each(|(to, &cost)| *to = mine[usize::from(cost as u8)].min(nodes as u32));
        }
    })
}

/// The detours of each of the edges `mine`. `rank_of` has a zero for every node and one for "none", and is left so.
/// Zero can stand for "not a neighbour" because the nearest has no detours.
#[inline(always)]
fn count_detours(all: &[u32], width: usize, held_out: &[u8], mine: &[u32], rank_of: &mut [u8]) -> [u16; MAX_WIDTH] {
    const UNLISTED: i16 = i16::MAX;
    let list_of = |node: u32| &all[node as usize * width..][..width];
    for (rank, &node) in mine.iter().enumerate() {
        rank_of[node as usize] = rank as u8;
        prefetch(list_of(node));
    }
    let (mut detours, mut second_ranks) = ([0u16; MAX_WIDTH], [UNLISTED; MAX_WIDTH]);
    let none = rank_of.len().checked_sub(1).expect("there is a place for none");
    for &via in mine {
        // This leaves only the farther neighbours.
        rank_of[via as usize] = 0;
        if held_out[via as usize] != 0 {
            continue;
        }
        // Only a store, since counting here would make each step wait for the one before.
        for (second, &target) in list_of(via).iter().enumerate() {
            second_ranks[usize::from(rank_of[none.min(target as usize)])] = second as i16;
        }
        for rank in 0..width.next_multiple_of(32).min(MAX_WIDTH) {
            detours[rank] = detours[rank].wrapping_add(u16::from(second_ranks[rank] <= rank as i16));
            second_ranks[rank] = UNLISTED;
        }
    }
    detours[0] = 0;
    detours
}
