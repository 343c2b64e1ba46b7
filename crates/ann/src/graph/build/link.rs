//! Making each node's final edges from its kept neighbours and the nodes that kept it.
//!
//! The first edge goes to the next node. That ring makes every node reachable from every other, whatever the data.

use rayon::prelude::*;
use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, kernel_params};
use warpline_sparse::{Csr, transpose_entries};

use crate::common::Scratch;
use crate::distance::{NO_ID, key_id, make_key};

/// `degree` distinct nodes for each node, padded with `NO_ID`: the next node, the first half of its kept neighbours,
/// the nodes that rank it best, and its other kept neighbours, as far as there is room.
pub(crate) fn link(res: &Resources, kept: Csr<u32>, degree: usize) -> Result<Buffer<u32>> {
    let (nodes, forward) = (kept.pattern().rows(), degree / 2);
    let reverse = transpose_entries(res, &kept)?;
    let (kept, offsets, sources) = (kept.pattern().columns(), reverse.pattern().offsets(), reverse.pattern().columns());
    let mut edges = Buffer::scratch(res, nodes * degree)?;
    match res.backend() {
        Backend::Cpu(cpu) => {
            let (offsets, sources, ranks) = (offsets.host(cpu)?, sources.host(cpu)?, reverse.values().host(cpu)?);
            let each = edges.host_mut(cpu)?.par_chunks_mut(degree).zip(kept.host(cpu)?.par_chunks(degree)).enumerate();
            cpu.install(|| {
                each.for_each_init(Vec::new, |back, (node, (edges, kept))| {
                    back.clear();
                    back.extend(
                        (offsets[node] as usize..offsets[node + 1] as usize).map(|at| make_key(ranks[at], sources[at])),
                    );
                    back.sort_unstable();
                    let (first, rest) = kept.split_at(forward);
                    let targets = [((node + 1) % nodes) as u32].into_iter().chain(first.iter().copied());
                    let targets = targets.chain(back.iter().map(|&key| key_id(key))).chain(rest.iter().copied());
                    fill_distinct(
                        edges,
                        targets.filter(|&target| target as usize != node && (target as usize) < nodes),
                    );
                })
            });
        }
        Backend::Cuda(gpu) => {
            let params = LinkParams {
                kept: kept.read(gpu)?,
                reverse_offsets: offsets.read(gpu)?,
                reverse_sources: sources.read(gpu)?,
                reverse_ranks: reverse.values().read(gpu)?,
                edges: edges.write(gpu)?,
                nodes: nodes as u32,
                degree: degree as u32,
                forward: forward as u32,
            };
            // SAFETY: Each node has `degree` kept neighbours and places, and a row of the validated transpose. The degree
            // is at most 128 and above `forward`, so the edges fit the shared memory.
            unsafe { gpu.launch(&LINK, 0, Grid::covering(nodes, 4, 128), params) }?;
        }
    }
    Ok(edges)
}

pub(super) fn fill_distinct(edges: &mut [u32], mut targets: impl Iterator<Item = u32>) {
    for count in 0..edges.len() {
        edges[count] = targets.find(|target| !edges[..count].contains(target)).unwrap_or(NO_ID);
    }
}

kernel_params! {
    pub(crate) struct LinkParams<'a> {
        kept: In<'a, u32>,
        reverse_offsets: In<'a, u32>,
        reverse_sources: In<'a, u32>,
        reverse_ranks: In<'a, u32>,
        edges: Out<'a, u32>,
        nodes: u32,
        degree: u32,
        forward: u32,
    }
}

pub(crate) static LINK: Kernel<LinkParams<'static>> = Kernel::new(&warpline_kernels::ann::LINK, "link_edges");
