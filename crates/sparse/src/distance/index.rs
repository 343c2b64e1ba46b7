//! The inverted index: for each chunk of rows, which of them have each column.
//!
//! A chunk is as many rows as have their cells in fast memory at once. It has a hash table from column to a span of
//! postings, so the index takes no memory for the matrix's width, and needs no sort. A posting is a row's tag and weight.
//! Stored zeros have none.

use std::ops::Range;

use warpline_device::Backend;

use super::statistics::WithStatistics;
use super::{Metric, cpu, cuda};
use crate::{Buffer, Index, Real, Resources, Result, Scratch};

/// A tag is the row's position in its chunk, and above this many bits, the entry's rank.
pub(super) const RANK_SHIFT: u32 = 12;
/// A span is its first posting, and below it in this many bits, their count.
pub(super) const COUNT_BITS: u32 = 16;

pub(super) struct InvertedIndex<T: Real> {
    /// A column plus one, or 0 if the slot is free, and its span. See [`slots_of`].
    pub slots: Buffer<[u64; 2]>,
    pub tags: Buffer<u16>,
    pub weights: Buffer<T>,
}

/// The slots of the chunk that holds `entries`: over twice as many, so that a search soon meets a free one.
pub(super) fn slots_of(chunk: usize, entries: &Range<usize>) -> Range<usize> {
    2 * entries.start + chunk..2 * entries.end + chunk + 1
}

impl<T: Real> InvertedIndex<T> {
    pub fn new<I: Index>(res: &Resources, side: &WithStatistics<'_, T, I>, metric: Metric) -> Result<Self> {
        let entries = side.matrix.entries();
        let chunk = if res.device().is_gpu() { cuda::CHUNK } else { cpu::CHUNK };
        let slots = Buffer::filled(res, 2 * entries + side.matrix.rows().div_ceil(chunk), [0; 2])?;
        let mut index = Self { slots, tags: Buffer::scratch(res, entries)?, weights: Buffer::scratch(res, entries)? };
        match res.backend() {
            Backend::Cpu(cpu) => cpu::build_index(cpu, side, metric, &mut index),
            Backend::Cuda(gpu) => cuda::prepare::build_index(res, gpu, side, metric, &mut index),
        }?;
        Ok(index)
    }
}
