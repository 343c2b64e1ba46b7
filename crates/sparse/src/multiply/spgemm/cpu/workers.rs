//! Sharing rows among threads, each of which keeps its scratch memory from one batch to the next.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use warpline_device::Cpu;

use super::row::{Operands, entries};
use crate::{Buffer, Index, Plain, Resources, Result};

/// Fewer terms are not worth another thread.
const GRAIN: usize = 1 << 15;
/// Batches have equal numbers of entries, not of terms, so it takes many to even out.
const BATCHES_EACH: usize = 256;
/// The most scratch memory that a worker has for each column.
const COLUMN_BYTES: usize = 17;

pub(super) struct Workers<'a> {
    pub res: &'a Resources,
    pub cpu: &'a Cpu,
    count: usize,
    /// The first row of each batch, and then the number of rows.
    cuts: Vec<usize>,
}

impl<'a> Workers<'a> {
    pub fn new<I: Index>(res: &'a Resources, cpu: &'a Cpu, operands: &Operands<'_, I>) -> Self {
        let &Operands { a_offsets, a_columns, b_offsets, width, .. } = operands;
        let runs = a_columns.par_iter().with_min_len(GRAIN).map(|column| entries(b_offsets, column.to_usize()).len());
        let (rows, terms) = (operands.rows(), cpu.install(|| runs.sum::<usize>()));
        // Each worker must have enough to do to repay its scratch memory, and all must leave most of a limit free.
        let affordable = res.device().memory_limit().map_or(usize::MAX, |limit| limit / 8 / (COLUMN_BYTES * width + 1));
        let count = ((terms + rows) / width.max(GRAIN)).min(affordable).clamp(1, cpu.threads());

        let steps = (rows + a_columns.len()).div_ceil(count * BATCHES_EACH);
        let mut cuts = vec![0];
        while let Some(&first) = cuts.last().filter(|&&first| first < rows) {
            let ends = &a_offsets[first + 1..=rows.min(first + steps)];
            cuts.push(first + ends.partition_point(|&end| (end - a_offsets[first]).to_usize() <= steps).max(1));
        }
        Self { res, cpu, count, cuts }
    }

    /// A buffer for each worker.
    pub fn zeroed<T: Plain>(&self, len: usize) -> Result<Vec<Buffer<T>>> {
        (0..self.count).map(|_| Buffer::filled(self.res, len, T::zeroed())).collect()
    }

    pub fn slices<'b, T: Plain>(&self, buffers: &'b mut [Buffer<T>]) -> Result<Vec<&'b mut [T]>> {
        buffers.iter_mut().map(|buffer| buffer.host_mut(self.cpu)).collect()
    }

    /// Each batch's part of the entries of a matrix with these offsets.
    pub fn split<'b, T, I: Index>(&self, all: &'b mut [T], offsets: &[I]) -> impl Iterator<Item = &'b mut [T]> {
        self.split_by(all, |row| offsets[row].to_usize())
    }

    /// Each batch's part of an array in which a row starts at `start(row)`.
    pub fn split_by<'b, T>(
        &self,
        mut all: &'b mut [T],
        start: impl Fn(usize) -> usize,
    ) -> impl Iterator<Item = &'b mut [T]> {
        let lengths = self.cuts.windows(2).map(move |ends| start(ends[1]) - start(ends[0]));
        lengths.map(move |len| all.split_off_mut(..len).expect("the array has every row"))
    }

    /// Calls `work` with a worker's state, the rows of a batch, and that batch's one of `parts`.
    pub fn run<S: Send, P>(
        &self,
        states: &mut [S],
        parts: impl Iterator<Item = P> + Send,
        work: impl Fn(&mut S, Range<usize>, P) + Sync,
    ) {
        let queue = Mutex::new(self.cuts.windows(2).zip(parts));
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        self.cpu.install(|| {
            states.par_iter_mut().with_max_len(1).for_each(|state| {
                std::iter::from_fn(next).for_each(|(ends, part)| work(state, ends[0]..ends[1], part));
            });
        });
    }
}
