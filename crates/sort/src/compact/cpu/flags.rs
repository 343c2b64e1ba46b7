//! A rule's answer for a chunk of rows, as a byte of 0 or 1 for each.

use std::ops::Range;

use bytemuck::cast_slice;

use super::CHUNK_ROWS;
use crate::columns::{Bits, KeyOrder, by_width};
use crate::compact::HostArray;
use crate::compact::array::BITS;
use crate::compact::rule::Test;
use crate::expr::Interpreter;

/// One thread's working memory for a rule.
pub(super) enum RuleEvaluator<'a> {
    Stencil(Vec<u8>),
    HeadFlags(Vec<u8>, &'a [Option<KeyOrder>]),
    Formula(Interpreter<'a>),
}

impl<'a> RuleEvaluator<'a> {
    pub fn new(test: Test<'a>) -> Self {
        match test {
            Test::Stencil => Self::Stencil(vec![0; CHUNK_ROWS]),
            Test::HeadFlags(orders) => Self::HeadFlags(vec![0; CHUNK_ROWS], orders),
            Test::Formula(program) => Self::Formula(Interpreter::new(program)),
        }
    }

    /// `rows` must not be empty.
    pub fn flags<'s>(&'s mut self, reads: &[HostArray<'s>], rows: Range<usize>) -> &'s [u8] {
        match self {
            Self::Stencil(flags) => stencil(reads, rows.clone(), &mut flags[..rows.len()]),
            Self::HeadFlags(flags, orders) => head_flags(reads, orders, rows.clone(), &mut flags[..rows.len()]),
            Self::Formula(interpreter) => interpreter.run(reads, rows).0,
        }
    }
}

/// There is at most one bitmap.
fn stencil<'a>(reads: &[HostArray<'_>], rows: Range<usize>, flags: &'a mut [u8]) -> &'a [u8] {
    match reads.iter().find(|array| array.width == BITS) {
        Some(bits) => bits.unpack(rows.start, flags),
        None => flags.fill(1),
    }
    for bytes in reads.iter().filter(|array| array.width != BITS) {
        flags.iter_mut().zip(bytes.values(rows.clone())).for_each(|(flag, &byte)| *flag &= byte.min(1));
    }
    flags
}

fn head_flags<'a>(
    reads: &[HostArray<'_>],
    orders: &[Option<KeyOrder>],
    rows: Range<usize>,
    flags: &'a mut [u8],
) -> &'a [u8] {
    flags.fill(0);
    flags[0] = u8::from(rows.start == 0);
    // Each row but the very first is compared with the one before.
    let compared = rows.start.saturating_sub(1)..rows.end;
    let later = &mut flags[usize::from(rows.start == 0)..];
    let valid = &mut [0; CHUNK_ROWS + 1][..compared.len()];
    for (i, (keys, order)) in reads.iter().zip(orders).enumerate() {
        let Some(order) = *order else { continue };
        match reads.get(i + 1).filter(|array| array.width == BITS) {
            Some(validity) => validity.unpack(compared.start, valid),
            None => valid.fill(1),
        }
        by_width!(keys.width, B => mark_changes::<B>(cast_slice(keys.values(compared.clone())), valid, order, later));
    }
    flags
}

fn mark_changes<B: Bits>(keys: &[B], valid: &[u8], order: KeyOrder, flags: &mut [u8]) {
    let pairs = keys.iter().zip(&keys[1..]).zip(valid.iter().zip(&valid[1..]));
    for (flag, ((&before, &key), (&was_valid, &valid))) in flags.iter_mut().zip(pairs) {
        *flag |= (u8::from(order.rank(before) != order.rank(key)) & valid) | (valid ^ was_valid);
    }
}

/// Packs flags of 0 or 1 into the first of `words`.
pub(super) fn pack(flags: &[u8], words: &mut [u32]) {
    for (word, flags) in words.iter_mut().zip(flags.chunks(32)) {
        let mut eights = [[0; 8]; 4];
        eights.as_flattened_mut()[..flags.len()].copy_from_slice(flags);
        // The product gathers the low bit of each byte in its top byte.
        *word = u32::from_le_bytes(
            eights.map(|eight| (u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8),
        );
    }
}
