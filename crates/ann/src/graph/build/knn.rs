//! Finding each node's nearest neighbours. A tile of adjacent nodes votes for lists, and is compared with the winners.

use std::ops::Range;

use rayon::prelude::*;
use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, kernel_params};
use warpline_sort::{TopKParams, top_k};

use crate::common::{Scratch, Slicing, Tuning};
use crate::distance::{Nearest, Probes, key_id};
use crate::ivf::Partition;
use crate::kmeans::split_keys;
use crate::quantize::CodesView;

/// A node votes for this many of its nearest lists, or as many as can win.
const VOTES_PER_NODE: usize = 32;
/// Nodes that share a code all fall in one list. Past this many times the mean size, only part of it is searched, or
/// the time would grow with its square.
const LONGEST_LIST: usize = 48;
/// The nodes of one pass, each of whose neighbours takes 16 bytes meanwhile. With its votes, that bounds its memory.
const PASS_NODES: usize = 1 << 19;
const PASS_TILES: usize = 4096;
const PASS_VOTES: usize = 1 << 26;

/// `width` nodes for each node, nearest first, padded with `NO_ID`.
pub(crate) struct KnnGraph {
    pub nodes: Buffer<u32>,
    pub width: usize,
}

/// Each tile searches `count` of the lists.
pub(super) fn knn_graph(
    res: &Resources,
    codes: CodesView,
    lists: &Partition,
    count: usize,
    width: usize,
) -> Result<KnnGraph> {
    let (tuning, centres) = (Tuning::of(res), lists.centres.view());
    // A tile occupies a multiprocessor, so whole waves of them leave none idle.
    let (unit, wave) = (tuning.tile_rows, res.gpu().map_or(1, |gpu| gpu.multiprocessors()));
    let most = (PASS_NODES / unit).min(PASS_TILES).min(PASS_VOTES / centres.len()).next_multiple_of(wave) * unit;
    let slicing = Slicing { most, unit, item_bytes: 16 * width + 4 * centres.len() / unit };
    let (mut nodes, mut no_offsets) = (Buffer::scratch(res, codes.len() * width)?, Buffer::scratch(res, 0)?);
    slicing.run(res, 0..codes.len(), |Range { start: first, end }| {
        res.report("finding neighbours", first, codes.len())?;
        let queries = codes.slice(first..end);
        let winners =
            top_k(res, vote(res, queries, centres, count)?.view(), centres.len(), &TopKParams::largest(count))?;
        let positions = winners.positions().expect("positions were asked for");
        let probes = Some(Probes {
            lists: positions,
            votes: winners.keys(),
            count,
            offsets: lists.groups.offsets.view(),
            most_rows: LONGEST_LIST * tuning.list_rows(codes.len()),
        });
        let keys = Nearest { own_row: Some(first), probes, ..Nearest::new(queries, codes, width) }.run(res)?;
        split_keys(res, keys.buffer.view(), nodes.slice_mut(first * width..end * width), no_offsets.view_mut())
    })?;
    Ok(KnnGraph { nodes, width })
}

/// Each tile's votes for each list.
fn vote(res: &Resources, nodes: CodesView, centres: CodesView, probes: usize) -> Result<Buffer<u32>> {
    let (tile_rows, lists) = (Tuning::of(res).tile_rows, centres.len());
    let choices = Nearest::new(nodes, centres, VOTES_PER_NODE.min(probes)).run(res)?;
    // A node's own list outweighs a whole tile's other votes, so that it is among the winners.
    let weights: Vec<u32> =
        (0..choices.width as u32).map(|rank| 4096u32.checked_div(rank).unwrap_or(1 << 20)).collect();
    let mut votes = Buffer::filled(res, nodes.len().div_ceil(tile_rows) * lists, 0u32)?;
    match res.backend() {
        Backend::Cpu(cpu) => {
            let tiles = choices.buffer.host(cpu)?.par_chunks(tile_rows * choices.width);
            let each = votes.host_mut(cpu)?.par_chunks_mut(lists).zip(tiles);
            cpu.install(|| {
                each.for_each(|(votes, keys)| {
                    keys.iter()
                        .zip(weights.iter().cycle())
                        .for_each(|(&key, weight)| votes[key_id(key) as usize] += weight);
                })
            });
        }
        Backend::Cuda(gpu) => {
            let weights = Buffer::from_host(res, &weights)?;
            let params = VoteParams {
                keys: choices.buffer.read(gpu)?,
                weights: weights.read(gpu)?,
                votes: votes.write(gpu)?,
                count: choices.buffer.len() as u64,
                choices: choices.width as u32,
                tile_rows: tile_rows as u32,
                lists: lists as u32,
            };
            // SAFETY: There are no more choices than lists, so each is a list; `votes` has a row for each tile.
            unsafe { gpu.launch(&VOTE, 0, Grid::covering(choices.buffer.len(), 256, 256), params) }?;
        }
    }
    Ok(votes)
}

kernel_params! {
    pub(crate) struct VoteParams<'a> {
        keys: In<'a, u64>,
        weights: In<'a, u32>,
        votes: Out<'a, u32>,
        count: u64,
        choices: u32,
        tile_rows: u32,
        lists: u32,
    }
}

pub(crate) static VOTE: Kernel<VoteParams<'static>> = Kernel::new(&warpline_kernels::ann::VOTE, "vote");
