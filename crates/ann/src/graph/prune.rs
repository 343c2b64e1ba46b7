//! Dropping the edges that a walk can do without: those with many two-step detours, as CAGRA does.

use std::collections::HashMap;

use rayon::prelude::*;
use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, kernel_params};
use warpline_sparse::{Csr, Pattern};

use super::neighbours::Neighbours;
use crate::keys::NO_ID;
use crate::tuning::knob;

/// A matrix whose row for each node has its `degree` neighbours with the fewest detours, best first, valued by rank.
/// An edge has a detour for each nearer neighbour that also lists its target. One last column stands for "none".
pub(crate) fn prune(res: &Resources, neighbours: Neighbours, degree: usize) -> Result<Csr<u32>> {
    let (width, nodes) = (neighbours.width, neighbours.nodes.len() / neighbours.width);
    let mut offsets = Buffer::scratch(res, nodes + 1)?;
    let (mut columns, mut ranks) = (Buffer::scratch(res, nodes * degree)?, Buffer::scratch(res, nodes * degree)?);
    match res.backend() {
        Backend::Cpu(cpu) => {
            let all = neighbours.nodes.host(cpu)?;
            offsets.host_mut(cpu)?.iter_mut().enumerate().for_each(|(node, offset)| *offset = (node * degree) as u32);
            ranks.host_mut(cpu)?.iter_mut().zip((0..degree as u32).cycle()).for_each(|(to, rank)| *to = rank);
            let each = columns.host_mut(cpu)?.par_chunks_mut(degree).zip(all.par_chunks(width));
            cpu.install(|| {
                each.for_each(|(kept, mine)| {
                    let rank_of: HashMap<u32, usize> =
                        mine.iter().enumerate().map(|(rank, &node)| (node, rank)).collect();
                    let mut detours: Vec<usize> =
                        mine.iter().map(|&node| if node == NO_ID { width } else { 0 }).collect();
                    for (first, &via) in mine.iter().enumerate().filter(|&(_, &via)| via != NO_ID) {
                        for rank in all[via as usize * width..][..width].iter().filter_map(|target| rank_of.get(target))
                        {
                            detours[*rank] += usize::from(*rank > first);
                        }
                    }
                    let mut order: Vec<usize> = (0..width).collect();
                    order.sort_by_key(|&rank| detours[rank]);
                    kept.iter_mut().zip(order).for_each(|(to, rank)| *to = mine[rank].min(nodes as u32));
                })
            });
        }
        Backend::Cuda(gpu) => {
            let params = PruneParams {
                neighbours: neighbours.nodes.read(gpu)?,
                offsets: offsets.write(gpu)?,
                columns: columns.write(gpu)?,
                ranks: ranks.write(gpu)?,
                nodes: nodes as u32,
                width: width as u32,
                degree: degree as u32,
                strict: knob("STRICT", 0) as u32,
            };
            assert!(degree <= width && width <= 256);
            // SAFETY: A neighbour is a node or `NO_ID`, `width` fits the shared memory, and the outputs are sized above.
            unsafe { gpu.launch(&PRUNE, 0, Grid::covering(nodes, 4, 128), params) }?;
        }
    }
    Csr::new(Pattern::new(res, offsets, columns, nodes + 1)?, ranks)
}

kernel_params! {
    pub(crate) struct PruneParams<'a> {
        neighbours: In<'a, u32>,
        offsets: Out<'a, u32>,
        columns: Out<'a, u32>,
        ranks: Out<'a, u32>,
        nodes: u32,
        width: u32,
        degree: u32,
        strict: u32,
    }
}

pub(crate) static PRUNE: Kernel<PruneParams<'static>> = Kernel::new(&warpline_kernels::ann::PRUNE, "prune");
