//! Building and searching the inverted index, a chunk on each thread.

use std::ops::Range;

use rayon::prelude::*;
use warpline_device::Cpu;

use super::CHUNK;
use super::rows::Rows;
use crate::distance::index::{COUNT_BITS, InvertedIndex, RANK_SHIFT, slots_of};
use crate::distance::statistics::WithStatistics;
use crate::{Index, Metric, Real, Result};

/// The slot that has `column`, or else the free one where it belongs.
#[inline]
fn find(table: &[[u64; 2]], column: usize) -> usize {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = (column as u64).wrapping_mul(ODD);
    let mut slot = ((u128::from((mixed ^ mixed >> 32).wrapping_mul(ODD)) * table.len() as u128) >> 64) as usize;
    while table[slot][0] != 0 && table[slot][0] != column as u64 + 1 {
        slot = if slot + 1 == table.len() { 0 } else { slot + 1 };
    }
    slot
}

/// The postings of `column` in the chunk that has this table.
#[inline]
pub(super) fn postings(table: &[[u64; 2]], column: usize) -> Range<usize> {
    let span = table[find(table, column)][1] as usize;
    let start = span >> COUNT_BITS;
    start..start + span % (1 << COUNT_BITS)
}

pub(in crate::distance) fn build_index<T: Real, I: Index>(
    cpu: &Cpu,
    side: &WithStatistics<'_, T, I>,
    metric: Metric,
    index: &mut InvertedIndex<T>,
) -> Result<()> {
    let rows = Rows::new(cpu, side)?;
    let (mut slots, mut tags, mut weights) =
        (index.slots.host_mut(cpu)?, index.tags.host_mut(cpu)?, index.weights.host_mut(cpu)?);
    let chunks: Vec<_> = (0..rows.count.div_ceil(CHUNK))
        .map_while(|chunk| {
            let entries = rows.entries_of(rows.chunk(chunk));
            let table = slots.split_off_mut(..slots_of(chunk, &entries).len())?;
            Some((chunk, table, tags.split_off_mut(..entries.len())?, weights.split_off_mut(..entries.len())?))
        })
        .collect();
    cpu.install(|| {
        chunks
            .into_par_iter()
            .for_each(|(chunk, table, tags, weights)| fill(&rows, chunk, metric, table, tags, weights));
    });
    Ok(())
}

/// Counts each column, gives it that many postings, and fills them from the end.
fn fill<T: Real>(
    rows: &Rows<'_, T>,
    chunk: usize,
    metric: Metric,
    table: &mut [[u64; 2]],
    tags: &mut [u16],
    weights: &mut [T],
) {
    let entries = rows.entries_of(rows.chunk(chunk));
    for entry in entries.clone().filter(|&entry| rows.values[entry] != T::ZERO) {
        let column = rows.columns.at(entry);
        let slot = &mut table[find(table, column)];
        *slot = [column as u64 + 1, slot[1] + 1];
    }
    let mut end = entries.start as u64;
    for [_, span] in table.iter_mut().filter(|[key, _]| *key != 0) {
        end += *span;
        *span |= end << COUNT_BITS;
    }
    for row in rows.chunk(chunk).rev() {
        for (column, weight, rank) in rows.weighted(row, metric) {
            let span = &mut table[find(table, column)][1];
            *span -= 1 << COUNT_BITS;
            let posting = (*span >> COUNT_BITS) as usize - entries.start;
            (tags[posting], weights[posting]) = ((row % CHUNK) as u16 | u16::from(rank) << RANK_SHIFT, weight);
        }
    }
}
