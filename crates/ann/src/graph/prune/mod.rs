//! Dropping the edges that a walk can do without: those with many two-step detours, as CAGRA does.

mod cpu;

use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, kernel_params};
use warpline_sparse::{Csr, Pattern};

use super::neighbours::Neighbours;
use crate::tuning::knob;

/// A matrix whose row for each node has its `degree` neighbours with the fewest detours, best first, valued by rank.
/// An edge has a detour for each nearer neighbour that also lists its target. One last column stands for "none".
pub(crate) fn prune(res: &Resources, neighbours: Neighbours, degree: usize) -> Result<Csr<u32>> {
    let (width, nodes) = (neighbours.width, neighbours.nodes.len() / neighbours.width);
    let mut offsets = Buffer::scratch(res, nodes + 1)?;
    let (mut columns, mut ranks) = (Buffer::scratch(res, nodes * degree)?, Buffer::scratch(res, nodes * degree)?);
    match res.backend() {
        Backend::Cpu(cpu) => {
            offsets.host_mut(cpu)?.iter_mut().enumerate().for_each(|(node, offset)| *offset = (node * degree) as u32);
            cpu::prune(res, cpu, &neighbours, degree, columns.host_mut(cpu)?, ranks.host_mut(cpu)?)?;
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
