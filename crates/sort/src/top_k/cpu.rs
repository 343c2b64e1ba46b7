//! A thread reads a segment once, keeping the keys that beat its k-th best so far. Threads share a long one.

use std::ops::Range;

use rayon::prelude::*;
use warpline_device::Cpu;

use super::{Outputs, Selection, Shape};
use crate::{Bitmap, Bits, Bool, Buffer, HostBits, HostOffsets, KeyOrder, Plain, Resources, Result, Scratch, by_width};

/// Fewer keys and segments than this, together, are not worth a task.
const SMALLEST_TASK: usize = 1 << 13;
const SMALLEST_SHARE: usize = 1 << 16;
const SMALLEST_POOL: usize = 64;

struct Input<'a, B> {
    res: &'a Resources,
    cpu: &'a Cpu,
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

pub(super) fn top_k(res: &Resources, cpu: &Cpu, selection: Selection<'_>, out: Outputs<'_>) -> Result<()> {
    let Selection { keys, shape, k, order } = selection;
    let offsets = if let Shape::Segments(of, to) = shape { Some([of.host(cpu)?, to.host(cpu)?]) } else { None };
    let (validity, order) = (Bitmap::host(keys.validity, cpu)?, KeyOrder::new(keys.element_type, &order));
    let needs_rows = out.positions.is_some() || out.valid.is_some() || !selection.ranks_are_reversible();
    let positions = out.positions.map(|out| out.host_mut(cpu)).transpose()?.unwrap_or_default();
    let valid = out.valid.map(|out| out.host_mut(cpu)).transpose()?.unwrap_or_default();
    by_width!(keys.element_type.width(), B => {
        let keys = keys.bytes.cast::<B>().host(cpu)?;
        let input = Input { res, cpu, keys, validity, order, offsets, row_len: shape.longest(), k, needs_rows };
        let out = Out { keys: out.keys.cast().host_mut(cpu)?, positions, valid };
        cpu.install(|| input.select(0..shape.segments(), out))
    })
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

    fn select(&self, segments: Range<usize>, mut out: Out<'_, B>) -> Result<()> {
        let len = self.rows(segments.clone()).len();
        if segments.len() > 1 && len + segments.len() > SMALLEST_TASK {
            let middle = segments.start.midpoint(segments.end);
            let first = out.take(self.results(segments.start..middle));
            let (first, second) =
                rayon::join(|| self.select(segments.start..middle, first), || self.select(middle..segments.end, out));
            return first.and(second);
        }
        let room = self.pool_len(len);
        let mut ranks = Buffer::scratch(self.res, if self.needs_rows { 0 } else { room })?;
        let mut words = Buffer::scratch(self.res, if self.needs_rows { room } else { 0 })?;
        let (ranks, words) = (ranks.host_mut(self.cpu)?, words.host_mut(self.cpu)?);
        for rows in segments.map(|segment| self.rows(segment..segment + 1)).filter(|rows| !rows.is_empty()) {
            let out = out.take(self.k.min(rows.len()));
            if self.needs_rows {
                self.select_rows(rows, out, words)?;
            } else {
                let ranks_of = |rows: Range<usize>| self.keys[rows].iter().map(|&key| self.order.rank(key));
                let best = self.sort_lowest(rows, ranks_of, ranks)?;
                out.keys.iter_mut().zip(best).for_each(|(key, &rank)| *key = self.order.rank(rank));
            }
        }
        Ok(())
    }

    /// Selects words that hold whether a row is null, its rank and its number.
    fn select_rows(&self, rows: Range<usize>, out: Out<'_, B>, words: &mut [u128]) -> Result<()> {
        const ROW_BITS: u32 = 63;
        let word = |(row, &key): (usize, &B)| {
            let rank = if self.validity.get(row) { u128::from(self.order.rank(key).into()) } else { 1 << 64 };
            rank << ROW_BITS | row as u128
        };
        let best = self.sort_lowest(rows.clone(), |rows| rows.clone().zip(&self.keys[rows]).map(word), words)?;
        let best = best.iter().map(|word| (word % (1 << ROW_BITS)) as usize);
        out.keys.iter_mut().zip(best.clone()).for_each(|(key, row)| *key = self.keys[row]);
        out.positions.iter_mut().zip(best.clone()).for_each(|(position, row)| *position = (row - rows.start) as u32);
        out.valid.iter_mut().zip(best).for_each(|(valid, row)| *valid = self.validity.get(row).into());
        Ok(())
    }

    /// Room for as many again as `k` makes the cuts cost a constant for each item, whatever their order.
    fn pool_len(&self, rows: usize) -> usize {
        (2 * self.k).max(SMALLEST_POOL).min(rows)
    }

    /// The lowest `k` items of the rows, sorted, at the start of `pool`.
    fn sort_lowest<'p, T: Plain + Ord, I: Iterator<Item = T>>(
        &self,
        rows: Range<usize>,
        items: impl Fn(Range<usize>) -> I + Sync,
        pool: &'p mut [T],
    ) -> Result<&'p [T]> {
        let best = if rows.len() < 2 * SMALLEST_SHARE {
            keep_lowest(items(rows), self.k, pool)
        } else {
            let share = rows.len().div_ceil(rayon::current_num_threads()).max(SMALLEST_SHARE);
            let room = self.pool_len(share);
            let mut pools = Buffer::scratch(self.res, rows.len().div_ceil(share) * room)?;
            let shares =
                rows.clone().into_par_iter().step_by(share).zip(pools.host_mut(self.cpu)?.par_chunks_mut(room));
            let best_of_share = |(first, pool)| &*keep_lowest(items(first..rows.end.min(first + share)), self.k, pool);
            let shares: Vec<_> = shares.map(best_of_share).collect();
            keep_lowest(shares.into_iter().flatten().copied(), self.k, pool)
        };
        best.par_sort_unstable();
        Ok(best)
    }
}

/// The lowest `k` items, in any order. `k` must not be 0, and `pool` must hold more than that, or all the items.
fn keep_lowest<T: Copy + Ord>(mut items: impl Iterator<Item = T>, k: usize, pool: &mut [T]) -> &mut [T] {
    let mut len = fill(pool, items.by_ref());
    while len > k {
        let bound = *pool[..len].select_nth_unstable(k - 1).1;
        len = k + fill(&mut pool[k..], items.by_ref().filter(|&item| item < bound));
    }
    &mut pool[..len]
}

/// Takes no more items than fit, and returns how many.
fn fill<T>(room: &mut [T], items: impl Iterator<Item = T>) -> usize {
    items.take(room.len()).fold(0, |len, item| {
        room[len] = item;
        len + 1
    })
}
