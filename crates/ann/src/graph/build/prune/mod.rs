//! Dropping the edges that a beam search can do without: those with many two-step detours, as CAGRA does.

mod cpu;

use std::ops::Range;

use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, View, ViewMut, kernel_params};

use super::table::NodeTable;
use crate::common::{ReportFinished, Scratch};

/// A rank, and so a number of detours, fits a byte.
const MAX_WIDTH: usize = 256;
/// Where the neighbours are on the device, this many nodes are pruned between two reports, or a share of all.
const LEAST_STEP_NODES: usize = 1 << 19;
const MOST_STEPS: usize = 64;

/// For each node, its `degree` neighbours with the fewest detours, best first, padded with `NO_ID`.
///
/// An edge has a detour for each nearer neighbour that ranks its target no lower than this node does. No detour leads
/// through a node that is `held_out`: the calibration hides those, and must find the graph whole without them.
pub(super) fn prune(res: &Resources, neighbours: NodeTable, held_out: View<u8>, degree: usize) -> Result<Buffer<u32>> {
    let (nodes, width) = (neighbours.nodes, neighbours.width);
    assert!(degree <= width && width <= MAX_WIDTH && held_out.len() == nodes);
    let mut kept = Buffer::scratch(res, nodes * degree)?;
    let blocks = match neighbours.is_held() {
        true => neighbours.blocks(res, LEAST_STEP_NODES.max(nodes / MOST_STEPS), 0),
        false => neighbours.blocks(res, nodes, width),
    };
    blocks.run(res, 0..nodes, |block| {
        neighbours.read(res, block.clone(), |own| {
            let mut detours = (!neighbours.is_held()).then(|| Buffer::filled(res, own.len(), 0)).transpose()?;
            let mut count_through = |window: Range<usize>| {
                res.report_finished("pruning", block.start, nodes)?;
                neighbours.read(res, window.clone(), |vias| {
                    let step = Step { own, vias, first_via: window.start, held_out, width, degree };
                    let kept = kept.slice_mut(block.start * degree..block.end * degree);
                    step.run(res, detours.as_mut().map(Buffer::view_mut), kept)
                })
            };
            match neighbours.is_held() {
                true => count_through(0..nodes),
                false => neighbours.blocks(res, nodes, 0).run(res, 0..nodes, count_through),
            }
        })
    })?;
    Ok(kept)
}

/// Some nodes' detours through a window of the nodes.
#[derive(Clone, Copy)]
struct Step<'a> {
    /// The neighbours of those nodes, and of the window's.
    own: View<'a, u32>,
    vias: View<'a, u32>,
    first_via: usize,
    held_out: View<'a, u8>,
    width: usize,
    degree: usize,
}

impl Step<'_> {
    /// Adds them to each edge's `detours` through other windows, if there are others, and writes the best edges so far.
    /// If it runs out of memory, it has added none.
    fn run(self, res: &Resources, detours: Option<ViewMut<u8>>, kept: ViewMut<u32>) -> Result<()> {
        let nodes = self.own.len() / self.width;
        assert!(kept.len() == nodes * self.degree && detours.as_ref().is_none_or(|all| all.len() == self.own.len()));
        match res.backend() {
            Backend::Cpu(cpu) => {
                cpu::prune(res, cpu, self, detours.map(|all| all.host_mut(cpu)).transpose()?, kept.host_mut(cpu)?)
            }
            Backend::Cuda(gpu) => {
                let params = PruneParams {
                    neighbours: self.own.read(gpu)?,
                    vias: self.vias.read(gpu)?,
                    held_out: self.held_out.read(gpu)?,
                    detours: detours.map_or(Ok(Out::null()), |all| all.write(gpu))?,
                    kept: kept.write(gpu)?,
                    nodes: nodes as u32,
                    first_via: self.first_via as u32,
                    via_count: (self.vias.len() / self.width) as u32,
                    width: self.width as u32,
                    degree: self.degree as u32,
                };
                // SAFETY: Only the window's nodes are followed, and each has a row of `vias` and a flag. `width` fits
                // the shared memory, and the outputs' sizes are checked above.
                unsafe { gpu.launch(&PRUNE, 0, Grid::covering(nodes, 4, 128), params) }
            }
        }
    }
}

kernel_params! {
    pub(crate) struct PruneParams<'a> {
        neighbours: In<'a, u32>,
        vias: In<'a, u32>,
        held_out: In<'a, u8>,
        detours: Out<'a, u8>,
        kept: Out<'a, u32>,
        nodes: u32,
        first_via: u32,
        via_count: u32,
        width: u32,
        degree: u32,
    }
}

pub(crate) static PRUNE: Kernel<PruneParams<'static>> = Kernel::new(&warpline_kernels::ann::PRUNE, "prune");
