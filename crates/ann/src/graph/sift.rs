//! Searching the graph for allowed rows only.
//!
//! The walk ignores the filter, and the allowed rows are then picked from its beam. If k of them lie among the first
//! `reach` nodes, they are among the `reach` nearest of all, which the calibration says how well that beam finds.
//! A query for which they do not *falls short*, and needs a further attempt.

use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, View, kernel_params};

use super::Graph;
use crate::Scratch;
use crate::keys::{Keys, NO_ID, NO_KEY, key_id};
use crate::rerank::rerank;
use crate::rows::Rows;
use crate::sets::has_bit;

/// One walk for `k` hits, where `k <= reach <= beam <= nodes`.
#[derive(Clone, Copy)]
pub(crate) struct Attempt {
    pub k: usize,
    pub reach: usize,
    pub beam: usize,
}

impl Graph {
    /// Each query's k sorted true keys, of nodes whose first rows are in `mask`, and its flag for having fallen short.
    /// Such a query gets no keys.
    pub(crate) fn search_sifting(
        &self,
        res: &Resources,
        rows: Rows,
        queries: Rows,
        Attempt { k, reach, beam }: Attempt,
        mask: View<u32>,
    ) -> Result<(Keys, Buffer<u8>)> {
        let (beams, depth) = (self.walk(res, queries, beam, beam, None)?, self.quantiser.depth(k, beam));
        let (mut out, mut fell_short) =
            (Keys::scratch(res, queries.len(), depth)?, Buffer::scratch(res, queries.len())?);
        match res.backend() {
            Backend::Cpu(cpu) => {
                let (node_rows, mask) = (self.node_rows.host(cpu)?, mask.host(cpu)?);
                let allowed_row = |&key: &u64| {
                    let row = (key_id(key) != NO_ID).then(|| node_rows[key_id(key) as usize]);
                    row.filter(|&row| has_bit(mask, row as usize))
                };
                let outs = out.buffer.host_mut(cpu)?.chunks_mut(depth).zip(fell_short.host_mut(cpu)?);
                for ((out, flag), nodes) in outs.zip(beams.buffer.host(cpu)?.chunks(beam)) {
                    let is_short = nodes[..reach].iter().filter_map(allowed_row).nth(k - 1).is_none();
                    let mut taken = nodes.iter().filter_map(allowed_row).take(if is_short { 0 } else { depth });
                    out.fill_with(|| taken.next().map_or(NO_KEY, u64::from));
                    *flag = is_short.into();
                }
            }
            Backend::Cuda(gpu) => {
                let params = SiftParams {
                    beams: beams.buffer.read(gpu)?,
                    node_rows: self.node_rows.read(gpu)?,
                    mask: mask.read(gpu)?,
                    out: out.buffer.write(gpu)?,
                    fell_short: fell_short.write(gpu)?,
                    query_count: queries.len() as u32,
                    beam: beam as u32,
                    k: k as u32,
                    reach: reach as u32,
                    depth: depth as u32,
                };
                // SAFETY: Each query has `beam` keys of nodes or padding, `depth` places and a flag; the mask covers the rows.
                unsafe { gpu.launch(&SIFT, 0, Grid::covering(queries.len(), 4, 128), params) }?;
            }
        }
        drop(beams);
        Ok((rerank(res, self.metric, rows, queries, &out)?.least(res, k)?, fell_short))
    }
}

kernel_params! {
    pub(crate) struct SiftParams<'a> {
        beams: In<'a, u64>,
        node_rows: In<'a, u32>,
        mask: In<'a, u32>,
        out: Out<'a, u64>,
        fell_short: Out<'a, u8>,
        query_count: u32,
        beam: u32,
        k: u32,
        reach: u32,
        depth: u32,
    }
}

pub(crate) static SIFT: Kernel<SiftParams<'static>> = Kernel::new(&warpline_kernels::ann::SIFT, "sift");
