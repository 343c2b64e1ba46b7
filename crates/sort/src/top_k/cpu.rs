//! Top-k by repeated quickselect. A thread reads a segment once, keeping the keys that beat its k-th best so far.
//! Threads share a long one.
//! All scratch is taken before the threads start, so that their schedule cannot decide whether a call fits a limit.

use std::ops::Range;

use rayon::prelude::*;
use warpline_device::Cpu;

use super::{Outputs, Selection, Shape};
use crate::{Bitmap, Bits, Bool, Buffer, HostBits, HostOffsets, KeyOrder, Plain, Resources, Result, Scratch, by_width};

/// Fewer keys and segments than this, together, are not worth a task.
const SMALLEST_TASK: usize = 1 << 13;
const TASKS_PER_THREAD: usize = 8;
const SMALLEST_SHARE: usize = 1 << 16;
const SMALLEST_POOL: usize = 64;

struct Input<'a, B> {
    threads: usize,
    keys: &'a [B],
    validity: HostBits<'a>,
    order: KeyOrder,
    /// Those of the keys and of the results, or `None` for rows.
    offsets: Option<[HostOffsets<'a>; 2]>,
    longest: usize,
    k: usize,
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
    let offsets =
        if let Shape::Segments(of, to) = shape { Some([of.array.host(cpu)?, to.array.host(cpu)?]) } else { None };
    let (validity, order) = (Bitmap::host(keys.validity, cpu)?, KeyOrder::new(keys.element_type, &order));
    let needs_rows = out.positions.is_some() || out.valid.is_some() || !selection.ranks_are_reversible();
    let positions = out.positions.map(|out| out.host_mut(cpu)).transpose()?.unwrap_or_default();
    let valid = out.valid.map(|out| out.host_mut(cpu)).transpose()?.unwrap_or_default();
    by_width!(keys.element_type.width(), B => {
        let keys = keys.bytes.cast::<B>().host(cpu)?;
        let input = Input { threads: cpu.threads(), keys, validity, order, offsets, longest: shape.longest(), k };
        let out = Out { keys: out.keys.cast().host_mut(cpu)?, positions, valid };
        if needs_rows {
            input.for_each_segment(res, cpu, shape.segments(), out, Input::select_rows)
        } else {
            input.for_each_segment(res, cpu, shape.segments(), out, Input::select_ranks)
        }
    })
}

impl<B: Bits> Input<'_, B> {
    fn rows(&self, segments: Range<usize>) -> Range<usize> {
        let start = |segment| self.offsets.map_or(segment * self.longest, |offsets| offsets[0].get(segment));
        start(segments.start)..start(segments.end)
    }

    fn results(&self, segments: Range<usize>) -> usize {
        self.offsets
            .map_or(segments.len() * self.k, |offsets| offsets[1].get(segments.end) - offsets[1].get(segments.start))
    }

    fn work(&self, segments: Range<usize>) -> usize {
        segments.len() + self.rows(segments).len()
    }

    /// Halves `segments` until each part is one segment, or at most `most_work`.
    fn cut(&self, segments: Range<usize>, most_work: usize, parts: &mut Vec<Range<usize>>) {
        if segments.len() <= 1 || self.work(segments.clone()) <= most_work {
            return parts.push(segments);
        }
        let middle = segments.start.midpoint(segments.end);
        self.cut(segments.start..middle, most_work, parts);
        self.cut(middle..segments.end, most_work, parts);
    }

    /// Gives `select` the rows of each segment that has any, its results, and scratch.
    fn for_each_segment<T: Plain>(
        &self,
        res: &Resources,
        cpu: &Cpu,
        segments: usize,
        mut out: Out<'_, B>,
        select: impl Fn(&Self, Range<usize>, Out<'_, B>, &mut [T]) + Sync,
    ) -> Result<()> {
        let (most_work, mut parts) = (self.work(0..segments) / (TASKS_PER_THREAD * self.threads), Vec::new());
        self.cut(0..segments, most_work.max(SMALLEST_TASK), &mut parts);
        let room = |part: &Range<usize>| self.scratch_len(self.rows(part.clone()).len().min(self.longest));
        let mut scratch = Buffer::scratch(res, parts.iter().map(room).sum())?;
        let mut scratch = scratch.host_mut(cpu)?;
        let tasks = Vec::from_iter(parts.into_iter().map(|part| {
            let scratch = scratch.split_off_mut(..room(&part)).expect("each part was counted");
            (out.take(self.results(part.clone())), scratch, part)
        }));
        cpu.install(|| {
            tasks.into_par_iter().with_max_len(1).for_each(|(mut out, scratch, part)| {
                for rows in part.map(|segment| self.rows(segment..segment + 1)).filter(|rows| !rows.is_empty()) {
                    select(self, rows.clone(), out.take(self.k.min(rows.len())), scratch);
                }
            })
        });
        Ok(())
    }

    fn select_ranks(&self, rows: Range<usize>, out: Out<'_, B>, ranks: &mut [B]) {
        let best = self.sort_lowest(rows, |rows| self.keys[rows].iter().map(|&key| self.order.rank(key)), ranks);
        out.keys.iter_mut().zip(best).for_each(|(key, &rank)| *key = self.order.rank(rank));
    }

    /// Selects words that hold whether a row is null, its rank and its number.
    fn select_rows(&self, rows: Range<usize>, out: Out<'_, B>, words: &mut [u128]) {
        const ROW_BITS: u32 = 63;
        let word = |(row, &key): (usize, &B)| {
            let rank = if self.validity.get(row) { u128::from(self.order.rank(key).into()) } else { 1 << 64 };
            rank << ROW_BITS | row as u128
        };
        let best = self.sort_lowest(rows.clone(), |rows| rows.clone().zip(&self.keys[rows]).map(word), words);
        let best = best.iter().map(|word| (word % (1 << ROW_BITS)) as usize);
        out.keys.iter_mut().zip(best.clone()).for_each(|(key, row)| *key = self.keys[row]);
        out.positions.iter_mut().zip(best.clone()).for_each(|(position, row)| *position = (row - rows.start) as u32);
        out.valid.iter_mut().zip(best).for_each(|(valid, row)| *valid = self.validity.get(row).into());
    }

    /// Room for as many again as `k` makes the cuts cost a constant for each item, whatever their order.
    fn pool_len(&self, rows: usize) -> usize {
        (2 * self.k).max(SMALLEST_POOL).min(rows)
    }

    /// The rows that each thread takes of a segment of `len`, if that is worth sharing.
    fn share(&self, len: usize) -> Option<usize> {
        (len >= 2 * SMALLEST_SHARE).then(|| len.div_ceil(self.threads).max(SMALLEST_SHARE))
    }

    /// A pool for a segment of up to `len` rows, and one for each share of it.
    fn scratch_len(&self, len: usize) -> usize {
        self.pool_len(len) + self.share(len).map_or(0, |share| len.div_ceil(share) * self.pool_len(share))
    }

    /// The lowest `k` items of the rows, sorted, at the start of `scratch`.
    fn sort_lowest<'s, T: Plain + Ord, I: Iterator<Item = T>>(
        &self,
        rows: Range<usize>,
        items: impl Fn(Range<usize>) -> I + Sync,
        scratch: &'s mut [T],
    ) -> &'s [T] {
        let (pool, pools) = scratch[..self.scratch_len(rows.len())].split_at_mut(self.pool_len(rows.len()));
        let best = if let Some(share) = self.share(rows.len()) {
            let shares = rows.clone().into_par_iter().step_by(share).zip(pools.par_chunks_mut(self.pool_len(share)));
            let best_of_share = |(first, pool)| &*keep_lowest(items(first..rows.end.min(first + share)), self.k, pool);
            let shares: Vec<_> = shares.map(best_of_share).collect();
            keep_lowest(shares.into_iter().flatten().copied(), self.k, pool)
        } else {
            keep_lowest(items(rows), self.k, pool)
        };
        best.par_sort_unstable();
        best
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
