//! The symbolic phase: cutting the merge path, and making each tile's masks.

use std::ops::Range;

use rayon::prelude::*;
use warpline_device::Cpu;

use super::TASK_TILES;
use crate::add::merge_path::{Cut, MergePath, TILE_STEPS, TILE_WORDS};
use crate::{Index, Pattern, Result, ViewMut};

const IN_A: u8 = 1;
const IN_B: u8 = 2;

struct Operand<'a, I> {
    offsets: &'a [I],
    columns: &'a [I],
}

impl<'a, I: Index> Operand<'a, I> {
    fn new(cpu: &Cpu, pattern: &'a Pattern<I>) -> Result<Self> {
        Ok(Self { offsets: pattern.offsets().host(cpu)?, columns: pattern.columns().host(cpu)? })
    }

    fn start(&self, row: usize) -> usize {
        self.offsets[row].to_usize()
    }
}

pub(in crate::add) fn merge<I: Index>(
    cpu: &Cpu,
    a: &Pattern<I>,
    b: &Pattern<I>,
    path: &mut MergePath,
    ends: ViewMut<'_, I>,
) -> Result<()> {
    let (a, b, mut ends) = (Operand::new(cpu, a)?, Operand::new(cpu, b)?, ends.host_mut(cpu)?);
    let (cuts, masks, counts) = (path.cuts.host_mut(cpu)?, path.masks.host_mut(cpu)?, path.starts.host_mut(cpu)?);
    cpu.install(|| {
        let each_cut = cuts.par_iter_mut().enumerate().with_min_len(16 * TASK_TILES);
        each_cut.for_each(|(tile, cut)| *cut = find_cut(&a, &b, tile * TILE_STEPS));
        let own_ends = |cuts: &[Cut]| ends.split_off_mut(..(cuts[1].row - cuts[0].row) as usize).unwrap_or_default();
        let ends: Vec<_> = cuts.windows(2).map(own_ends).collect();
        (cuts.par_windows(2), masks.par_chunks_mut(TILE_WORDS), counts, ends)
            .into_par_iter()
            .with_min_len(TASK_TILES)
            .for_each(|(cuts, masks, count, ends)| *count = merge_tile(&a, &b, cuts[0], cuts[1], masks, ends) as u64);
    });
    Ok(())
}

/// The first of `range` for which `is_before` fails, or its end.
fn partition_point(Range { mut start, mut end }: Range<usize>, is_before: impl Fn(usize) -> bool) -> usize {
    while start < end {
        let middle = start + (end - start) / 2;
        (start, end) = if is_before(middle) { (middle + 1, end) } else { (start, middle) };
    }
    start
}

fn find_cut<I: Index>(a: &Operand<I>, b: &Operand<I>, steps: usize) -> Cut {
    let row = partition_point(1..a.offsets.len(), |row| a.start(row) + b.start(row) + row <= steps) - 1;
    if row + 1 == a.offsets.len() {
        return Cut { a: a.columns.len() as u64, b: b.columns.len() as u64, row: row as u64 };
    }
    let both = steps - row;
    let candidates = a.start(row).max(both.saturating_sub(b.start(row + 1)))..a.start(row + 1).min(both - b.start(row));
    let i = partition_point(candidates, |i| a.columns[i] <= b.columns[both - 1 - i]);
    let j = both - i;
    let parts_a_pair = i > a.start(row) && j < b.start(row + 1) && a.columns[i - 1] == b.columns[j];
    Cut { a: i as u64, b: j as u64 + u64::from(parts_a_pair), row: row as u64 }
}

/// Returns the number of the tile's entries. The ends of its rows count from its first.
fn merge_tile<I: Index>(
    a: &Operand<I>,
    b: &Operand<I>,
    from: Cut,
    to: Cut,
    masks: &mut [u64],
    ends: &mut [I],
) -> usize {
    let mut sources = [0; 32 * TILE_WORDS];
    let (mut i, mut j, mut count) = (from.a as usize, from.b as usize, 0);
    let mut merge_to = |a_end: usize, b_end: usize| {
        count += merge_row(&a.columns[i..a_end], &b.columns[j..b_end], &mut sources[count..]);
        (i, j) = (a_end, b_end);
        count
    };
    for (end, next_row) in ends.iter_mut().zip(from.row as usize + 1..) {
        *end = I::from_usize(merge_to(a.start(next_row), b.start(next_row)));
    }
    let count = merge_to(to.a as usize, to.b as usize);
    for (word, sources) in masks.iter_mut().zip(sources.as_chunks::<32>().0) {
        *word = u64::from(bit_of_each(sources, IN_A)) | u64::from(bit_of_each(sources, IN_B)) << 32;
    }
    count
}

#[inline]
fn merge_row<I: Index>(a: &[I], b: &[I], sources: &mut [u8]) -> usize {
    if a.len() == b.len() && a.first() == b.first() && bytemuck::cast_slice::<I, u8>(a) == bytemuck::cast_slice(b) {
        sources[..a.len()].fill(IN_A | IN_B);
        return a.len();
    }
    let (mut i, mut j, mut count) = (0, 0, 0);
    // No branch depends on the columns, since it would be mispredicted half the time.
    while i < a.len() && j < b.len() {
        let (in_a, in_b) = (a[i] <= b[j], b[j] <= a[i]);
        sources[count] = u8::from(in_a) * IN_A + u8::from(in_b) * IN_B;
        (i, j, count) = (i + usize::from(in_a), j + usize::from(in_b), count + 1);
    }
    let rest = a.len() - i + b.len() - j;
    sources[count..count + rest].fill(if i < a.len() { IN_A } else { IN_B });
    count + rest
}

/// Bit `k` says whether `sources[k]` has `flag`.
#[inline]
fn bit_of_each(sources: &[u8; 32], flag: u8) -> u32 {
    sources.as_chunks::<8>().0.iter().rev().fold(0, |bits, &eight| {
        let low_bits = (u64::from_le_bytes(eight) / u64::from(flag)) & 0x0101_0101_0101_0101;
        // The product gathers the low bit of each byte in the top byte.
        bits << 8 | (low_bits.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u32
    })
}
