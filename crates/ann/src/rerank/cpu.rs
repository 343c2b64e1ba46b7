//! Re-ranking on the CPU.

use rayon::prelude::*;
use warpline_device::{Cpu, Result};

use crate::Metric;
use crate::keys::{Keys, NO_ID, NO_KEY, key_id, make_key, rank_of};
use crate::rows::{HostRows, Rows};
use crate::simd::{Simd, prefetch, sum_pairs};
use crate::survey::squared_length;

/// The rows that are asked of memory at once, so that their waits overlap.
const AHEAD: usize = 16;
/// Fewer values than this are not worth a task.
const TASK_VALUES: usize = 1 << 14;

pub(super) fn rerank(
    cpu: &Cpu,
    metric: Metric,
    rows: Rows,
    queries: Rows,
    candidates: Option<&Keys>,
    out: &mut Keys,
) -> Result<()> {
    let (simd, rows, depth) = (Simd::detect(), rows.host(cpu)?, out.width);
    let listed = candidates.map(|keys| keys.buffer.host(cpu)).transpose()?;
    let all = Vec::from_iter(0..if listed.is_some() { 0 } else { depth as u64 });
    let inputs = queries.floats().host(cpu)?.par_chunks(rows.dim).enumerate();
    let each = out.buffer.host_mut(cpu)?.par_chunks_mut(depth).zip(inputs);
    cpu.install(|| {
        each.with_min_len(TASK_VALUES.div_ceil(depth * rows.dim)).for_each_init(
            || vec![0.0; rows.dim],
            |room, (out, (at, query))| {
                let candidates = listed.map_or(&all[..], |listed| &listed[at * depth..][..depth]);
                simd.vectorise(
                    #[inline(always)]
                    || rerank_query(metric, rows, query, candidates, room, out),
                );
            },
        );
    });
    Ok(())
}

#[inline(always)]
fn rerank_query(metric: Metric, rows: HostRows, query: &[f32], candidates: &[u64], room: &mut [f32], out: &mut [u64]) {
    let position = |&candidate: &u64| (key_id(candidate) != NO_ID).then_some(key_id(candidate) as usize);
    let query_square = if metric == Metric::Cosine { squared_length(query) } else { 0.0 };
    for (out, candidates) in out.chunks_mut(AHEAD).zip(candidates.chunks(AHEAD)) {
        candidates.iter().filter_map(position).for_each(|position| prefetch(rows.bytes(position)));
        for (key, position) in out.iter_mut().zip(candidates.iter().map(position)) {
            *key = NO_KEY;
            if let Some(position) = position {
                rows.widen(position, room);
                *key = make_key(rank_of(true_distance(metric, room, query, query_square)), rows.id(position) as u32);
            }
        }
    }
}

/// Less is nearer, so a dot product is negated.
#[inline(always)]
pub(crate) fn true_distance(metric: Metric, row: &[f32], query: &[f32], query_square: f64) -> f32 {
    match metric {
        Metric::L2 => sum_pairs(row, query, |x, q| (x - q) * (x - q)) as f32,
        Metric::Dot => -sum_pairs(row, query, |x, q| x * q) as f32,
        Metric::Cosine => {
            let lengths = (squared_length(row) * query_square).sqrt();
            if lengths > 0.0 { (1.0 - sum_pairs(row, query, |x, q| x * q) / lengths).max(0.0) as f32 } else { 1.0 }
        }
    }
}
