//! A thread reads a row once, keeping the keys that beat its k-th best so far.

use rayon::prelude::*;
use warpline_device::Cpu;

use super::Selection;
use crate::{Key, Result, ViewMut, element::flip};

/// Fewer keys than this are not worth a task.
const KEYS_PER_TASK: usize = 1 << 13;
const SMALLEST_POOL: usize = 64;

pub(super) fn top_k<K: Key>(
    cpu: &Cpu,
    selection: Selection<'_, K>,
    keys_out: ViewMut<'_, K>,
    positions_out: Option<ViewMut<'_, u32>>,
) -> Result<()> {
    let (row_len, k, flip) = (selection.row_len as usize, selection.k as usize, flip(selection.largest));
    let rows = (selection.keys.host(cpu)?.par_chunks(row_len))
        .zip(keys_out.host_mut(cpu)?.par_chunks_mut(k))
        .with_min_len(KEYS_PER_TASK.div_ceil(row_len));
    let positions_out = positions_out.map(|positions| positions.host_mut(cpu)).transpose()?;
    let ordered = move |key: &K| key.to_radix() ^ flip;
    cpu.install(|| match positions_out {
        None => rows.for_each_init(Vec::new, |best, (row, keys_out)| {
            keep_lowest(row.iter().map(ordered), k, best);
            for (out, radix) in keys_out.iter_mut().zip(best) {
                *out = K::from_radix(*radix ^ flip);
            }
        }),
        Some(positions_out) => {
            rows.zip(positions_out.par_chunks_mut(k)).for_each_init(Vec::new, |best, ((row, keys_out), positions)| {
                keep_lowest(row.iter().map(ordered).zip(0..selection.row_len), k, best);
                for ((key_out, position_out), &(_, position)) in keys_out.iter_mut().zip(positions).zip(&*best) {
                    (*key_out, *position_out) = (row[position as usize], position);
                }
            });
        }
    });
    Ok(())
}

/// Leaves the lowest `k` items in `pool`, sorted. There must be at least `k`, and `k` must not be 0.
fn keep_lowest<T: Copy + Ord>(mut items: impl Iterator<Item = T>, k: usize, pool: &mut Vec<T>) {
    // Room for as many again makes the cuts cost a constant for each item, whatever their order.
    let room = (2 * k).max(SMALLEST_POOL);
    pool.clear();
    pool.extend(items.by_ref().take(room));
    while pool.len() > k {
        let bound = *pool.select_nth_unstable(k - 1).1;
        pool.truncate(k);
        pool.extend(items.by_ref().filter(|&item| item < bound).take(room - k));
    }
    pool.sort_unstable();
}
