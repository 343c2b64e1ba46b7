//! MSD radix sort: all threads split a long segment by its top digit, until its buckets are short.

use rayon::prelude::*;

use super::{LONGEST_SHORT, Order, Rows, ShortSort};
use crate::Bits;

const DIGIT_BITS: u32 = 8;
const DIGITS: usize = 1 << DIGIT_BITS;
/// A shorter chunk is not worth a thread.
const SHORTEST_CHUNK: usize = 1 << 15;

/// `spare` is as long as `rows`.
pub(super) fn sort<B: Bits>(mut rows: Rows<'_, B>, mut spare: Rows<'_, B>, order: Order<'_>) {
    if order.validity.bytes.is_none() {
        return sort_valid(rows, spare, false, order);
    }
    let early = split(&mut rows, &mut spare, |i, _| order.is_late(i).into())[0];
    let (early, late) = ((spare.take(early), rows.take(early)), (spare, rows));
    let (valid, mut nulls) = if order.nulls_first { (late, early) } else { (early, late) };
    nulls.1.copy_from(&nulls.0);
    sort_valid(valid.0, valid.1, true, order.without_nulls());
}

/// Leaves the result in `other` if `is_in_spare`, and otherwise in `rows`.
fn sort_valid<B: Bits>(mut rows: Rows<'_, B>, mut other: Rows<'_, B>, is_in_spare: bool, order: Order<'_>) {
    let rank = |key: B| -> u64 { order.keys.rank(key).into() };
    let differing = rows.keys.first().map_or(0, |&first| {
        let in_chunk = |keys: &[B]| keys.iter().fold(0, |bits, &key| bits | rank(key) ^ rank(first));
        rows.keys.par_chunks(SHORTEST_CHUNK).map(in_chunk).reduce(|| 0, |a, b| a | b)
    });
    if differing == 0 {
        if is_in_spare {
            other.copy_from(&rows);
        }
        return;
    }
    let shift = differing.ilog2().saturating_sub(DIGIT_BITS - 1);
    let counts = split(&mut rows, &mut other, |_, key| (rank(key) >> shift) as u8);
    let buckets = Vec::from_iter(counts.iter().map(|&count| (other.take(count), rows.take(count))));
    buckets.into_par_iter().for_each_init(ShortSort::default, |short, (mut bucket, mut other)| {
        if bucket.len() > LONGEST_SHORT {
            return sort_valid(bucket, other, !is_in_spare, order);
        }
        short.sort(bucket.reborrow(), order);
        if !is_in_spare {
            other.copy_from(&bucket);
        }
    });
}

/// A stable scatter by the digit of each position and key. Returns how many rows have each digit.
fn split<B: Bits>(from: &mut Rows<'_, B>, to: &mut Rows<'_, B>, digit: impl Fn(usize, B) -> u8 + Sync) -> Vec<usize> {
    let (mut from, mut to) = (from.reborrow(), to.reborrow());
    let chunk_len = from.len().div_ceil(rayon::current_num_threads()).max(SHORTEST_CHUNK);
    let chunks = Vec::from_iter((0..from.len()).step_by(chunk_len).map(|first| (first, from.take(chunk_len))));
    let counts: Vec<[usize; DIGITS]> = (chunks.par_iter())
        .map(|(first, chunk)| {
            let mut counts = [0; DIGITS];
            (*first..).zip(&*chunk.keys).for_each(|(i, &key)| counts[usize::from(digit(i, key))] += 1);
            counts
        })
        .collect();

    let mut shares = Vec::from_iter(chunks.iter().map(|_| Vec::with_capacity(DIGITS)));
    for digit in 0..DIGITS {
        shares.iter_mut().zip(&counts).for_each(|(share, counts)| share.push((0, to.take(counts[digit]))));
    }
    chunks.par_iter().zip(shares).for_each(|((first, chunk), mut share)| {
        for (i, &key) in chunk.keys.iter().enumerate() {
            let (filled, bucket) = &mut share[usize::from(digit(first + i, key))];
            bucket.set(*filled, chunk, i);
            *filled += 1;
        }
    });
    (0..DIGITS).map(|digit| counts.iter().map(|counts| counts[digit]).sum()).collect()
}
