//! True distances, from the original vectors. Every distance that a caller sees is made here.

use rayon::prelude::*;
use warpline_device::{Backend, Grid, In, Kernel, Out, Resources, Result, kernel_params};

use crate::Metric;
use crate::keys::{Keys, NO_ID, NO_KEY, key_id, make_key, rank_of};
use crate::rows::{Rows, read_optional};
use crate::survey::squared_length;

/// Gives each candidate, a position in `rows`, the key of its true distance and its row's id. The order is kept.
pub(crate) fn rerank(res: &Resources, metric: Metric, rows: Rows, queries: Rows, candidates: &Keys) -> Result<Keys> {
    let (dim, depth) = (rows.dim, candidates.width);
    let mut out = Keys::scratch(res, queries.len(), depth)?;
    match res.backend() {
        Backend::Cpu(cpu) => {
            let rows = rows.host(cpu)?;
            let inputs =
                queries.floats().host(cpu)?.par_chunks(dim).zip(candidates.buffer.host(cpu)?.par_chunks(depth));
            let each = out.buffer.host_mut(cpu)?.par_chunks_mut(depth).zip(inputs);
            cpu.install(|| {
                each.for_each_init(
                    || vec![0.0; dim],
                    |row, (out, (query, candidates))| {
                        for (key, &candidate) in out.iter_mut().zip(candidates) {
                            *key = NO_KEY;
                            if key_id(candidate) != NO_ID {
                                let position = key_id(candidate) as usize;
                                rows.widen(position, row);
                                *key = make_key(rank_of(true_distance(metric, row, query)), rows.id(position) as u32);
                            }
                        }
                    },
                )
            });
        }
        Backend::Cuda(gpu) => {
            let count = out.buffer.len();
            let params = RerankParams {
                values: rows.values.read(gpu)?,
                ids: read_optional(gpu, rows.ids)?,
                queries: queries.floats().read(gpu)?,
                candidates: candidates.buffer.read(gpu)?,
                out: out.buffer.write(gpu)?,
                count: count as u64,
                depth: depth as u32,
                dim: dim as u32,
                kind: rows.kind as u32,
            };
            // SAFETY: Each query has `depth` candidates and places, and a candidate is missing or a position in `rows`.
            unsafe { gpu.launch(&RERANK, metric as usize, Grid::covering(count, 16, 128), params) }?;
        }
    }
    Ok(out)
}

/// Less is nearer, so a dot product is negated.
fn true_distance(metric: Metric, row: &[f32], query: &[f32]) -> f32 {
    let pairs = row.iter().zip(query).map(|(&x, &q)| (f64::from(x), f64::from(q)));
    match metric {
        Metric::L2 => pairs.map(|(x, q)| (x - q) * (x - q)).sum::<f64>() as f32,
        Metric::Dot => -pairs.map(|(x, q)| x * q).sum::<f64>() as f32,
        Metric::Cosine => {
            let lengths = (squared_length(row) * squared_length(query)).sqrt();
            if lengths > 0.0 { (1.0 - pairs.map(|(x, q)| x * q).sum::<f64>() / lengths).max(0.0) as f32 } else { 1.0 }
        }
    }
}

kernel_params! {
    pub(crate) struct RerankParams<'a> {
        values: In<'a, u8>,
        ids: In<'a, u32>,
        queries: In<'a, f32>,
        candidates: In<'a, u64>,
        out: Out<'a, u64>,
        count: u64,
        depth: u32,
        dim: u32,
        kind: u32,
    }
}

pub(crate) static RERANK: Kernel<RerankParams<'static>> = Kernel::new(&warpline_kernels::ann::RERANK, "rerank")
    .with_variants(&[&[("METRIC", "kL2")], &[("METRIC", "kCosine")], &[("METRIC", "kDot")]]);
