//! The inner loops for AArch64 with NEON's dot products. Vectors travel as integers, whatever they hold.

use std::arch::aarch64::*;
use std::arch::asm;

use bytemuck::{cast, cast_slice};

pub(super) use super::portable::{absent, compact};
use super::{Lanes, Score, TILE_ROWS, Tile, portable, sum_in_fours};
use crate::quantize::Encoding;

#[target_feature(enable = "dotprod")]
pub(super) fn words<'a>(encoding: Encoding, codes: &'a [u8], room: &'a mut [u32]) -> &'a [u32] {
    if encoding == Encoding::Sq8 { cast_slice(codes) } else { portable::words(encoding, codes, room) }
}

#[target_feature(enable = "dotprod")]
pub(super) fn rank_tile(tile: &Tile, bounds: &Lanes, ranks: &mut [Lanes; TILE_ROWS]) -> u128 {
    match tile.score {
        Score::ByteProduct => {
            let rank = |sum, bias| vsubq_u32(vsubq_u32(vdupq_n_u32(i32::MAX as u32), bias), sum);
            rank_by(tile, bounds, ranks, |sum, q, x| add_byte_products(sum, q, x), rank)
        }
        Score::Product => {
            let rank = |sum, bias| rank_of(vnegq_f32(vaddq_f32(cast(sum), cast(bias))));
            rank_by(tile, bounds, ranks, |sum, q, x| cast(vfmaq_f32(cast(sum), cast(q), cast(x))), rank)
        }
        Score::Distance => {
            let add = |sum, q, x| add_squared_difference(sum, cast(q), cast(x));
            rank_by(tile, bounds, ranks, add, |sum, bias| rank_of(vsubq_f32(cast(sum), cast(bias))))
        }
    }
}

/// Each word of a row is spread over a vector and meets that word of 4 queries, so no sum crosses lanes.
/// The registers hold the sums of 8 queries.
#[inline]
#[target_feature(enable = "dotprod")]
fn rank_by(
    tile: &Tile,
    bounds: &Lanes,
    ranks: &mut [Lanes; TILE_ROWS],
    add: impl Fn(uint32x4_t, uint32x4_t, uint32x4_t) -> uint32x4_t,
    rank: impl Fn(uint32x4_t, uint32x4_t) -> uint32x4_t,
) -> u128 {
    let (rows, mut masks) = (tile.rows.map(|row| &row[..tile.queries.len()]), [[0u8; 2]; TILE_ROWS]);
    for half in 0..tile.query_count.div_ceil(8) {
        let vectors = |lanes: &Lanes| cast::<_, [uint32x4_t; 2]>(lanes.0.as_chunks::<8>().0[half]);
        let mut sums = [vectors(tile.starts); TILE_ROWS];
        for (at, lanes) in tile.queries.iter().enumerate() {
            let [low, high] = vectors(lanes);
            for_each_row!(row in TILE_ROWS, {
                let word = vdupq_n_u32(rows[row][at]);
                sums[row] = [add(sums[row][0], low, word), add(sums[row][1], high, word)];
            });
        }
        for row in 0..TILE_ROWS {
            let found = sums[row].map(|sum| rank(sum, vdupq_n_u32(tile.biases[row])));
            let bits = |vector: usize, bits: [u32; 4]| {
                vandq_u32(vcleq_u32(found[vector], vectors(bounds)[vector]), cast(bits))
            };
            masks[row][half] = vaddvq_u32(vorrq_u32(bits(0, [1, 2, 4, 8]), bits(1, [16, 32, 64, 128]))) as u8;
            ranks[row].0.as_chunks_mut::<8>().0[half] = cast(found);
        }
    }
    u128::from_le_bytes(cast(masks))
}

/// As `keys::rank_of`.
#[inline]
#[target_feature(enable = "dotprod")]
fn rank_of(distance: float32x4_t) -> uint32x4_t {
    let bits: int32x4_t = cast(vaddq_f32(distance, vdupq_n_f32(0.0)));
    cast(veorq_s32(bits, vorrq_s32(vshrq_n_s32::<31>(bits), vdupq_n_s32(i32::MIN))))
}

#[target_feature(enable = "dotprod")]
pub(super) fn distances(encoding: Encoding, query: &[u8], codes: &[u8], ids: &[u32], out: &mut [u32]) {
    let total_floats = |four: [uint32x4_t; 4]| four.map(|sums| vaddvq_f32(cast(sums)).to_bits());
    let add_bytes = |sum, q: [u8; 16], x: [u8; 16]| {
        let differences = cast(vabdq_u8(cast(q), cast(x)));
        add_byte_products(sum, differences, differences)
    };
    let total_bytes = |four: [uint32x4_t; 4]| four.map(|sums| vaddvq_u32(sums));
    match encoding {
        Encoding::Sq8 => sum_in_fours(query, codes, ids, out, add_bytes, total_bytes),
        Encoding::Sq4 => {
            let add = |sum, q: [u8; 32], x: [u8; 16]| {
                let [first, second] = cast(q);
                add_bytes(add_bytes(sum, first, x), second, cast(vshlq_n_u32::<4>(cast(x))))
            };
            sum_in_fours(query, codes, ids, out, add, total_bytes);
        }
        Encoding::Fp16 => {
            let add = |sum, q, x| add_squared_difference(sum, widen(q), widen(x));
            sum_in_fours(query, codes, ids, out, add, total_floats);
        }
        Encoding::Fp32 => {
            let add = |sum, q: [u8; 16], x: [u8; 16]| add_squared_difference(sum, cast(q), cast(x));
            sum_in_fours(query, codes, ids, out, add, total_floats);
        }
        _ => unreachable!("packed codes have no plain distance"),
    }
}

#[target_feature(enable = "dotprod")]
pub(super) fn level_products(bits: usize, query: &[u8], codes: &[u8], ids: &[u32], out: &mut [u32]) {
    let (size, mask) = (query.len() * bits / 8, vdupq_n_u8((1 << bits) - 1));
    for (out, &id) in out.iter_mut().zip(ids) {
        let (words, mut sums) = (codes[id as usize * size..][..size].as_chunks::<16>().0, [vdupq_n_u32(0); 2]);
        for (&word, planes) in words.iter().zip(query.as_chunks::<32>().0.chunks(4 / bits)) {
            let mut word: uint8x16_t = cast(word);
            for &pair in planes {
                for (sum, bytes) in sums.iter_mut().zip(cast::<_, [uint8x16_t; 2]>(pair)) {
                    let levels = vandq_u8(word, mask);
                    // SAFETY: It touches only these registers, and the function enables its feature.
                    unsafe {
                        asm!("sdot {:v}.4s, {:v}.16b, {:v}.16b", inout(vreg) *sum, in(vreg) levels, in(vreg) bytes,
                             options(pure, nomem, nostack, preserves_flags));
                    }
                    word = vshlq_u8(word, vdupq_n_s8(-(bits as i8)));
                }
            }
        }
        *out = vaddvq_u32(vaddq_u32(sums[0], sums[1]));
    }
}

#[inline]
#[target_feature(enable = "dotprod")]
fn add_squared_difference(sum: uint32x4_t, left: float32x4_t, right: float32x4_t) -> uint32x4_t {
    let difference = vsubq_f32(left, right);
    cast(vfmaq_f32(cast(sum), difference, difference))
}

/// Stable Rust has no intrinsic for this instruction, nor for `sdot`.
#[inline]
#[target_feature(enable = "dotprod")]
fn add_byte_products(mut sum: uint32x4_t, left: uint32x4_t, right: uint32x4_t) -> uint32x4_t {
    // SAFETY: It touches only these registers, and the function enables its feature.
    unsafe {
        asm!("udot {:v}.4s, {:v}.16b, {:v}.16b", inout(vreg) sum, in(vreg) left, in(vreg) right,
             options(pure, nomem, nostack, preserves_flags));
    }
    sum
}

/// Rust's intrinsics for this ask for fp16 arithmetic too, which the instruction does not need.
#[inline]
#[target_feature(enable = "dotprod")]
fn widen(halves: [u8; 8]) -> float32x4_t {
    let halves: uint8x8_t = cast(halves);
    let singles;
    // SAFETY: It touches only these registers, and is part of NEON.
    unsafe { asm!("fcvtl {:v}.4s, {:v}.4h", out(vreg) singles, in(vreg) halves, options(pure, nomem, nostack)) };
    singles
}
