//! Making each node's final edges from its kept neighbours and the nodes that kept it.
//!
//! The first edge goes to the next node. That ring makes every node reachable from every other, whatever the data.

use rayon::prelude::*;
use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, View, ViewMut, kernel_params};

use super::reverse::ReverseEdges;
use super::table::NodeTable;
use crate::common::ReportFinished;
use crate::distance::{NO_ID, key_id};

/// Each block reads all the kept edges, so a large graph has no more blocks than this unless memory is short.
const MOST_BLOCKS: usize = 32;
const LEAST_BLOCK_NODES: usize = 1 << 20;

/// `degree` distinct nodes for each node, padded with `NO_ID`: the next node, the first half of its `kept` neighbours,
/// the nodes that rank it best, and its other kept neighbours, as far as there is room.
pub(super) fn link(res: &Resources, kept: Buffer<u32>, mut edges: NodeTable) -> Result<Buffer<u32>> {
    let (nodes, degree) = (edges.nodes, edges.width);
    let blocks = edges.blocks(res, LEAST_BLOCK_NODES.max(nodes.div_ceil(MOST_BLOCKS)), 8 * degree + 16);
    blocks.run(res, 0..nodes, |block| {
        res.report_finished("linking", block.start, nodes)?;
        let reverse = ReverseEdges::new(res, kept.view(), degree, block.clone())?;
        edges.write(res, block.clone(), |out| link_block(res, kept.view(), degree, block.start, reverse, out))
    })?;
    drop(kept);
    edges.into_buffer(res)
}

/// Writes the `edges` of the nodes from `first` on, whose `reverse` edges these are.
fn link_block(
    res: &Resources,
    kept: View<u32>,
    degree: usize,
    first: usize,
    reverse: ReverseEdges,
    edges: ViewMut<u32>,
) -> Result<()> {
    let (nodes, count, forward) = (kept.len() / degree, edges.len() / degree, degree / 2);
    let kept = kept.slice(first * degree..(first + count) * degree);
    assert!(reverse.ends.len() == count);
    match res.backend() {
        Backend::Cpu(cpu) => {
            let (ends, keys) = (reverse.ends.host(cpu)?, reverse.keys.host(cpu)?);
            let each = edges.host_mut(cpu)?.par_chunks_mut(degree).zip(kept.host(cpu)?.par_chunks(degree)).enumerate();
            cpu.install(|| {
                each.for_each_init(Vec::new, |back, (at, (edges, kept))| {
                    back.clear();
                    back.extend(&keys[at.checked_sub(1).map_or(0, |before| ends[before]) as usize..ends[at] as usize]);
                    back.sort_unstable();
                    let (node, (best, rest)) = (first + at, kept.split_at(forward));
                    let targets = [((node + 1) % nodes) as u32].into_iter().chain(best.iter().copied());
                    let targets = targets.chain(back.iter().map(|&key| key_id(key))).chain(rest.iter().copied());
                    fill_distinct(edges, targets.filter(|&target| target as usize != node && target != NO_ID));
                })
            });
            Ok(())
        }
        Backend::Cuda(gpu) => {
            let params = LinkParams {
                kept: kept.read(gpu)?,
                reverse_ends: reverse.ends.read(gpu)?,
                reverse_keys: reverse.keys.read(gpu)?,
                edges: edges.write(gpu)?,
                nodes: nodes as u32,
                first: first as u32,
                count: count as u32,
                degree: degree as u32,
                forward: forward as u32,
            };
            // SAFETY: Each of the `count` nodes has `degree` kept neighbours and places, and its end among the keys. The
            // degree is at most 128 and above `forward`, so the edges fit the shared memory.
            unsafe { gpu.launch(&LINK, 0, Grid::covering(count, 4, 128), params) }
        }
    }
}

pub(super) fn fill_distinct(edges: &mut [u32], mut targets: impl Iterator<Item = u32>) {
    for count in 0..edges.len() {
        edges[count] = targets.find(|target| !edges[..count].contains(target)).unwrap_or(NO_ID);
    }
}

kernel_params! {
    pub(crate) struct LinkParams<'a> {
        kept: In<'a, u32>,
        reverse_ends: In<'a, u64>,
        reverse_keys: In<'a, u64>,
        edges: Out<'a, u32>,
        nodes: u32,
        first: u32,
        count: u32,
        degree: u32,
        forward: u32,
    }
}

pub(crate) static LINK: Kernel<LinkParams<'static>> = Kernel::new(&warpline_kernels::ann::LINK, "link_edges");
