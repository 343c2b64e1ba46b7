//! Re-ranking on the CPU.

use rayon::prelude::*;
use warpline_device::{Cpu, Result};

use crate::Metric;
use crate::common::{Simd, prefetch, sum_pairs};
use crate::distance::keys::{Keys, NO_ID, NO_KEY, key_id, make_key, rank_of};
use crate::vectors::{HostRows, Rows, squared_length};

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
    let (simd, depth) = (Simd::detect(), out.width);
    let listed = candidates.map(|keys| keys.buffer.host(cpu)).transpose()?;
    let rows = match listed {
        Some(keys) => rows.host_at(cpu, keys.iter().map(|&key| key_id(key)).filter(|&position| position != NO_ID))?,
        None => rows.host(cpu)?,
    };
    let inputs = queries.floats().host(cpu)?.par_chunks(rows.dim).enumerate();
    let each = out.buffer.host_mut(cpu)?.par_chunks_mut(depth).zip(inputs);
    // Threads share out a query's rows only where it is compared with all.
    let task_rows = if listed.is_some() { depth } else { (16 * TASK_VALUES).div_ceil(rows.dim) };
    cpu.install(|| {
        each.with_min_len(TASK_VALUES.div_ceil(depth * rows.dim)).for_each_init(
            || vec![0.0; rows.dim],
            |room, (out, (at, query))| {
                let rerank = |first: usize, out: &mut [u64], room: &mut [f32]| {
                    match listed {
                        Some(listed) => out.copy_from_slice(&listed[at * depth..][..depth]),
                        None => out.iter_mut().zip(first as u64..).for_each(|(key, position)| *key = position),
                    }
                    simd.vectorise(
                        #[inline(always)]
                        || rerank_query(metric, rows, query, room, out),
                    );
                };
                if depth <= task_rows {
                    return rerank(0, out, room);
                }
                let tasks = out.par_chunks_mut(task_rows).enumerate();
                tasks.for_each(|(task, out)| rerank(task * task_rows, out, &mut vec![0.0; rows.dim]));
            },
        );
    });
    Ok(())
}

/// Turns each candidate into its true key.
#[inline(always)]
fn rerank_query(metric: Metric, rows: HostRows, query: &[f32], room: &mut [f32], keys: &mut [u64]) {
    let position = |&candidate: &u64| (key_id(candidate) != NO_ID).then_some(key_id(candidate) as usize);
    let query_square = if metric == Metric::Cosine { squared_length(query) } else { 0.0 };
    for keys in keys.chunks_mut(AHEAD) {
        keys.iter().filter_map(position).for_each(|position| prefetch(rows.bytes(position)));
        for key in keys {
            let Some(position) = position(key) else {
                *key = NO_KEY;
                continue;
            };
            let distance = true_distance(metric, rows.as_floats(position, room), query, query_square);
            *key = make_key(rank_of(distance), rows.id(position) as u32);
        }
    }
}

/// Less is nearer, so a dot product is negated.
#[inline(always)]
pub(crate) fn true_distance(metric: Metric, row: &[f32], query: &[f32], query_square: f64) -> f32 {
    match metric {
        Metric::L2 => {
            // Only equal rows are at distance 0, so the least f32 stands for any less.
            let sum = sum_pairs(row, query, |x, q| (x - q) * (x - q));
            f32::from_bits((sum as f32).to_bits().max((sum > 0.0).into()))
        }
        Metric::Hamming => row.iter().zip(query).map(|(&x, &q)| (x as u8 ^ q as u8).count_ones()).sum::<u32>() as f32,
        Metric::Dot => -sum_pairs(row, query, |x, q| x * q) as f32,
        Metric::Cosine => {
            let lengths = (squared_length(row) * query_square).sqrt();
            if lengths > 0.0 { (1.0 - sum_pairs(row, query, |x, q| x * q) / lengths).max(0.0) as f32 } else { 1.0 }
        }
    }
}
