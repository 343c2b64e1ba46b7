//! Pruning on the CPU.

use warpline_device::{Cpu, Resources, Result};

use super::{MAX_WIDTH, Step};
use crate::common::{Simd, for_each_with_scratch, prefetch};
use crate::distance::NO_ID;

const TASK_NODES: usize = 256;

pub(super) fn prune(
    res: &Resources,
    cpu: &Cpu,
    step: Step,
    detours: Option<&mut [u8]>,
    kept: &mut [u32],
) -> Result<()> {
    let (Step { first_via, width, degree, .. }, simd) = (step, Simd::detect());
    let (vias, held_out) = (step.vias.host(cpu)?, step.held_out.host(cpu)?);
    let list_of =
        |node: u32| (node as usize).checked_sub(first_via).and_then(|at| vias.get(at * width..(at + 1) * width));
    let mut detours = detours.into_iter().flat_map(|all| all.chunks_mut(TASK_NODES * width));
    let tasks = kept.chunks_mut(TASK_NODES * degree).zip(step.own.host(cpu)?.chunks(TASK_NODES * width));
    let tasks = tasks.map(|(kept, own)| (kept, own, detours.next().unwrap_or_default()));
    for_each_with_scratch(res, cpu, tasks, held_out.len() + 1, |(kept, own, detours), rank_of| {
        let mut detours = detours.chunks_mut(width);
        for (kept, mine) in kept.chunks_mut(degree).zip(own.chunks(width)) {
            let present = mine.partition_point(|&node| node != NO_ID);
            let mut costs = simd.vectorise(
                #[inline(always)]
                || count_detours(list_of, width, held_out, &mine[..present], rank_of),
            );
            for (cost, so_far) in costs.iter_mut().zip(detours.next().unwrap_or_default()) {
                *cost += u16::from(*so_far);
                *so_far = *cost as u8;
            }
            costs[present..width].fill(u8::MAX.into());
            costs[..width].iter_mut().enumerate().for_each(|(rank, cost)| *cost = *cost << 8 | rank as u16);
            costs[..width].sort_unstable();
            kept.iter_mut().zip(&costs).for_each(|(to, &cost)| *to = mine[usize::from(cost as u8)]);
        }
    })
}

/// The detours of each of the edges `mine`, through the nodes that have a list. `rank_of` has a zero for every node and
/// one for "none", and is left so. Zero can stand for "not a neighbour" because the nearest has no detours.
#[inline(always)]
fn count_detours<'a>(
    list_of: impl Fn(u32) -> Option<&'a [u32]>,
    width: usize,
    held_out: &[u8],
    mine: &[u32],
    rank_of: &mut [u8],
) -> [u16; MAX_WIDTH] {
    const UNLISTED: i16 = i16::MAX;
    for (rank, &node) in mine.iter().enumerate() {
        rank_of[node as usize] = rank as u8;
        prefetch(list_of(node).unwrap_or_default());
    }
    let (mut detours, mut second_ranks) = ([0u16; MAX_WIDTH], [UNLISTED; MAX_WIDTH]);
    let none = rank_of.len().checked_sub(1).expect("there is a place for none");
    for &via in mine {
        // This leaves only the farther neighbours.
        rank_of[via as usize] = 0;
        let Some(targets) = list_of(via).filter(|_| held_out[via as usize] == 0) else { continue };
        // Only a store, since counting here would make each step wait for the one before.
        for (second, &target) in targets.iter().enumerate() {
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
