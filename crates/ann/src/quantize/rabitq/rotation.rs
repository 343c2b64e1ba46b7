//! A pseudo-random rotation: three rounds of sign flips and Walsh-Hadamard transforms, on blocks of 128 columns.
//!
//! The middle round's blocks cut across those of the others, so that every column reaches every other. Stored codes depend
//! on it, and `rotation.cuh` gives the same bits.

use std::array::from_fn;

use crate::common::mix;

pub(crate) const BLOCK: usize = 128;
const ROUNDS: usize = 3;
const SEED: u64 = 0x5261_4269_5451 << 16;
/// One over the root of [`BLOCK`].
const NORM: f32 = 0.088_388_346;

/// `values` are whole blocks.
#[inline(always)]
pub(super) fn rotate(values: &mut [f32]) {
    let blocks = values.len() / BLOCK;
    for (round, block) in (0..ROUNDS).flat_map(|round| (0..blocks).map(move |block| (round, block))) {
        let (first, stride) = if round % 2 == 1 { (block, blocks) } else { (block * BLOCK, 1) };
        let signs: [u64; 2] = from_fn(|half| mix(SEED + (2 * (round * blocks + block) + half) as u64));
        let sign = |at: usize| ((signs[at / 64] >> (at % 64)) as u32) << 31;
        let mut held: [f32; BLOCK] = from_fn(|at| f32::from_bits(values[first + at * stride].to_bits() ^ sign(at)));
        // Each pass pairs neighbours and moves their bit of the index to the top, so it pairs them by the next bit.
        for _ in 0..BLOCK.ilog2() {
            let pairs: [[f32; 2]; BLOCK / 2] = bytemuck::cast(held);
            for (at, [even, odd]) in pairs.into_iter().enumerate() {
                (held[at], held[at + BLOCK / 2]) = (even + odd, even - odd);
            }
        }
        held.iter().enumerate().for_each(|(at, value)| values[first + at * stride] = value * NORM);
    }
}
