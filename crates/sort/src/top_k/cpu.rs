//! A thread reads a segment once, keeping the keys that beat its k-th best so far. Threads share a long one.

use std::ops::Range;

use rayon::prelude::*;
use warpline_device::Cpu;

use super::{Outputs, Selection, Shape};
use crate::{Bitmap, Bits, Bool, HostBits, HostOffsets, KeyOrder, Result, by_width};

/// Fewer keys and segments than this, together, are not worth a task.
const SMALLEST_TASK: usize = 1 << 13;
const SMALLEST_SHARE: usize = 1 << 16;
const SMALLEST_POOL: usize = 64;

struct Input<'a, B> {
    keys: &'a [B],
    validity: HostBits<'a>,
    order: KeyOrder,
    /// Those of the keys and of the results, or `None` for rows.
    offsets: Option<[HostOffsets<'a>; 2]>,
    row_len: usize,
    k: usize,
    needs_rows: bool,
}

/// An output that is not wanted is empty.
struct Out<'a, B> {
    keys: &'a mut [B],
    positions: &'a mut [u32],
    valid: &'a mut [Bool],
}

impl<B> Out<'_, B> {
    fn take(&mut self, len: usize) -> Self {
        Self {
            keys: self.keys.split_off_mut(..len).unwrap_or_default(),
            positions: self.positions.split_off_mut(..len).unwrap_or_default(),
            valid: self.valid.split_off_mut(..len).unwrap_or_default(),
        }
    }
}

pub(super) fn top_k(cpu: &Cpu, selection: Selection<'_>, out: Outputs<'_>) -> Result<()> {
    let Selection { keys, shape, k, order } = selection;
    let offsets = if let Shape::Segments(of, to) = shape { Some([of.host(cpu)?, to.host(cpu)?]) } else { None };
    let (validity, order) = (Bitmap::host(keys.validity, cpu)?, KeyOrder::new(keys.element_type, &order));
    let needs_rows = out.positions.is_some() || out.valid.is_some() || !selection.ranks_are_reversible();
    let positions = out.positions.map(|out| out.host_mut(cpu)).transpose()?.unwrap_or_default();
    let valid = out.valid.map(|out| out.host_mut(cpu)).transpose()?.unwrap_or_default();
    by_width!(keys.element_type.width(), B => {
        let keys = keys.bytes.cast::<B>().host(cpu)?;
        let input = Input { keys, validity, order, offsets, row_len: shape.longest(), k, needs_rows };
        let out = Out { keys: out.keys.cast().host_mut(cpu)?, positions, valid };
        cpu.install(|| input.select(0..shape.segments(), out));
    });
    Ok(())
}

impl<B: Bits> Input<'_, B> {
    fn rows(&self, segments: Range<usize>) -> Range<usize> {
        let start = |segment| self.offsets.map_or(segment * self.row_len, |offsets| offsets[0].get(segment));
        start(segments.start)..start(segments.end)
    }

    fn results(&self, segments: Range<usize>) -> usize {
        self.offsets
            .map_or(segments.len() * self.k, |offsets| offsets[1].get(segments.end) - offsets[1].get(segments.start))
    }

    fn select(&self, segments: Range<usize>, mut out: Out<'_, B>) {
        if segments.len() > 1 && self.rows(segments.clone()).len() + segments.len() > SMALLEST_TASK {
            let middle = segments.start.midpoint(segments.end);
            let first = out.take(self.results(segments.start..middle));
            rayon::join(|| self.select(segments.start..middle, first), || self.select(middle..segments.end, out));
            return;
        }
        let (mut ranks, mut words) = (Vec::new(), Vec::new());
        for rows in segments.map(|segment| self.rows(segment..segment + 1)).filter(|rows| !rows.is_empty()) {
            let out = out.take(self.k.min(rows.len()));
            if self.needs_rows {
                self.select_rows(rows, out, &mut words);
            } else {
                let ranks_of = |rows: Range<usize>| self.keys[rows].iter().map(|&key| self.order.rank(key));
                sort_lowest(rows, ranks_of, self.k, &mut ranks);
                out.keys.iter_mut().zip(&ranks).for_each(|(key, &rank)| *key = self.order.rank(rank));
            }
        }
    }

    /// Selects words that hold whether a row is null, its rank and its number.
    fn select_rows(&self, rows: Range<usize>, out: Out<'_, B>, words: &mut Vec<u128>) {
        const ROW_BITS: u32 = 63;
        let word = |(row, &key): (usize, &B)| {
            let rank = if self.validity.get(row) { u128::from(self.order.rank(key).into()) } else { 1 << 64 };
            rank << ROW_BITS | row as u128
        };
        sort_lowest(rows.clone(), |rows| rows.clone().zip(&self.keys[rows]).map(word), self.k, words);
        let best = words.iter().map(|word| (word % (1 << ROW_BITS)) as usize);
        out.keys.iter_mut().zip(best.clone()).for_each(|(key, row)| *key = self.keys[row]);
        out.positions.iter_mut().zip(best.clone()).for_each(|(position, row)| *position = (row - rows.start) as u32);
        out.valid.iter_mut().zip(best).for_each(|(valid, row)| *valid = self.validity.get(row).into());
    }
}

/// Leaves in `pool` the lowest `k` items of the rows, sorted. `k` must not be 0.
fn sort_lowest<T: Copy + Ord + Send, I: Iterator<Item = T>>(
    rows: Range<usize>,
    items: impl Fn(Range<usize>) -> I + Sync,
    k: usize,
    pool: &mut Vec<T>,
) {
    if rows.len() < 2 * SMALLEST_SHARE {
        keep_lowest(items(rows), k, pool);
    } else {
        let share = rows.len().div_ceil(rayon::current_num_threads()).max(SMALLEST_SHARE);
        let best_of_share = |first: usize| {
            let mut best = Vec::new();
            keep_lowest(items(first..rows.end.min(first + share)), k, &mut best);
            best
        };
        let shares: Vec<_> = rows.clone().into_par_iter().step_by(share).map(best_of_share).collect();
        keep_lowest(shares.into_iter().flatten(), k, pool);
    }
    pool.par_sort_unstable();
}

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
}
