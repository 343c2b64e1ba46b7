//! True distances, from the original vectors. The graph's kernels make theirs with the same `distance.cuh`.

mod cpu;
pub(crate) mod remote;

use warpline_device::{Backend, Grid, In, Kernel, Out, Resources, Result, kernel_params};

pub(crate) use self::cpu::true_distance;
pub(crate) use self::remote::find_and_rerank;
use super::keys::{Keys, NO_ID};
use crate::Metric;
use crate::vectors::{Rows, read_optional};

/// Gives each candidate, a position in `rows`, the key of its true distance and its row's id. The order is kept.
pub(crate) fn rerank(res: &Resources, metric: Metric, rows: Rows, queries: Rows, candidates: &Keys) -> Result<Keys> {
    if rows.need_gathering(res) {
        return remote::rerank_fetched(res, metric, rows, queries, candidates);
    }
    rerank_some(res, metric, rows, None, queries, Some(candidates))
}

/// As [`rerank`], on a GPU. The positions past the `rows` are those of the `later` ones, which are of the same type.
/// Neither are in a file.
pub(crate) fn rerank_with_later(
    res: &Resources,
    metric: Metric,
    [rows, later]: [Rows; 2],
    queries: Rows,
    candidates: &Keys,
) -> Result<Keys> {
    assert!(res.device().is_gpu() && rows.ids.is_none() && later.ids.is_none() && rows.kind == later.kind);
    rerank_some(res, metric, rows, Some(later), queries, Some(candidates))
}

/// As [`rerank`], with every row a candidate of every query. They are not remote.
pub(crate) fn rerank_all(res: &Resources, metric: Metric, rows: Rows, queries: Rows) -> Result<Keys> {
    rerank_some(res, metric, rows, None, queries, None)
}

fn rerank_some(
    res: &Resources,
    metric: Metric,
    rows: Rows,
    later: Option<Rows>,
    queries: Rows,
    candidates: Option<&Keys>,
) -> Result<Keys> {
    let (dim, depth) = (rows.dim, candidates.map_or(rows.len(), |keys| keys.width));
    let mut out = Keys::scratch(res, queries.len(), depth)?;
    match res.backend() {
        Backend::Cpu(cpu) => cpu::rerank(cpu, metric, rows, queries, candidates, &mut out)?,
        Backend::Cuda(gpu) => {
            let count = out.buffer.len();
            let params = RerankParams {
                values: rows.values.read(gpu)?,
                later_values: read_optional(gpu, later.map(|later| later.values))?,
                ids: read_optional(gpu, rows.ids)?,
                queries: queries.floats().read(gpu)?,
                candidates: read_optional(gpu, candidates.map(|keys| keys.buffer.view()))?,
                out: out.buffer.write(gpu)?,
                count: count as u64,
                first_later: later.map_or(NO_ID, |_| rows.len() as u32),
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

kernel_params! {
    pub(crate) struct RerankParams<'a> {
        values: In<'a, u8>,
        later_values: In<'a, u8>,
        ids: In<'a, u32>,
        queries: In<'a, f32>,
        candidates: In<'a, u64>,
        out: Out<'a, u64>,
        count: u64,
        first_later: u32,
        depth: u32,
        dim: u32,
        kind: u32,
    }
}

pub(crate) static RERANK: Kernel<RerankParams<'static>> = Kernel::new(&warpline_kernels::ann::RERANK, "rerank")
    .with_variants(&[&[("METRIC", "kL2")], &[("METRIC", "kCosine")], &[("METRIC", "kDot")], &[("METRIC", "kHamming")]]);
