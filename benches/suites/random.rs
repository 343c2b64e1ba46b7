//! Keys and lengths that `peers/cub.cu` draws in the same way.

use rayon::prelude::*;

/// SplitMix64's output number `position`.
pub fn mixed(position: usize) -> u64 {
    let x = (position as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

/// `len` values, each made from a well-mixed word.
pub fn random<T: Send>(len: usize, value: impl Fn(u64) -> T + Sync) -> Vec<T> {
    (0..len).into_par_iter().map(|position| value(mixed(position))).collect()
}

pub fn words(len: usize) -> Vec<u32> {
    random(len, |word| word as u32)
}

/// A float in 0..1.
pub fn unit(word: u64) -> f32 {
    (word >> 40) as f32 / (1 << 24) as f32
}

/// The length of a segment, from a Pareto distribution of shape 0.8, cut at four million.
pub fn pareto(segment: usize) -> usize {
    (1.0 - (mixed(segment) >> 11) as f64 / (1u64 << 53) as f64).powf(-1.0 / 0.8).min(4e6) as usize
}

/// The offsets that cut `len` rows into segments, each with the `length` of its number.
pub fn offsets(len: usize, length: impl Fn(usize) -> usize) -> Result<Vec<i32>, &'static str> {
    let (mut ends, mut end) = (vec![0], 0);
    while end < len {
        end = len.min(end + length(ends.len() - 1));
        ends.push(end.try_into().map_err(|_| "the scale is too large for 32-bit offsets")?);
    }
    Ok(ends)
}
