//! Dropping the edges that a beam search can do without: those with many two-step detours, as CAGRA does.

mod cpu;

use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, View, kernel_params};
use warpline_sparse::{Csr, Pattern};

use super::knn::KnnGraph;
use crate::common::Scratch;

/// A matrix whose row for each node has its `degree` neighbours with the fewest detours, best first, valued by rank.
/// One last column stands for "none".
///
/// An edge has a detour for each nearer neighbour that ranks its target no lower than this node does. No detour leads
/// through a node that is `held_out`: the calibration hides those, and must find the graph whole without them.
pub(crate) fn prune(res: &Resources, neighbours: KnnGraph, held_out: View<u8>, degree: usize) -> Result<Csr<u32>> {
    let (width, nodes) = (neighbours.width, neighbours.nodes.len() / neighbours.width);
    let mut offsets = Buffer::scratch(res, nodes + 1)?;
    let (mut columns, mut ranks) = (Buffer::scratch(res, nodes * degree)?, Buffer::scratch(res, nodes * degree)?);
    match res.backend() {
        Backend::Cpu(cpu) => {
            offsets.host_mut(cpu)?.iter_mut().enumerate().for_each(|(node, offset)| *offset = (node * degree) as u32);
            cpu::prune(
                res,
                cpu,
                &neighbours,
                held_out.host(cpu)?,
                degree,
                columns.host_mut(cpu)?,
                ranks.host_mut(cpu)?,
            )?;
        }
        Backend::Cuda(gpu) => {
            let params = PruneParams {
                neighbours: neighbours.nodes.read(gpu)?,
                held_out: held_out.read(gpu)?,
                offsets: offsets.write(gpu)?,
                columns: columns.write(gpu)?,
                ranks: ranks.write(gpu)?,
                nodes: nodes as u32,
                width: width as u32,
                degree: degree as u32,
            };
            assert!(degree <= width && width <= 256 && held_out.len() == nodes);
            // SAFETY: A neighbour is a node or `NO_ID`, `width` fits the shared memory, and the outputs are sized above.
            unsafe { gpu.launch(&PRUNE, 0, Grid::covering(nodes, 4, 128), params) }?;
        }
    }
    Csr::new(Pattern::new(res, offsets, columns, nodes + 1)?, ranks)
}

kernel_params! {
    pub(crate) struct PruneParams<'a> {
        neighbours: In<'a, u32>,
        held_out: In<'a, u8>,
        offsets: Out<'a, u32>,
        columns: Out<'a, u32>,
        ranks: Out<'a, u32>,
        nodes: u32,
        width: u32,
        degree: u32,
    }
}

pub(crate) static PRUNE: Kernel<PruneParams<'static>> = Kernel::new(&warpline_kernels::ann::PRUNE, "prune");
