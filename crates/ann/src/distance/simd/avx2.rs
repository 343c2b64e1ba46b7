//! The inner loops for x86-64 with AVX2, FMA and F16C. Vectors travel as integers, whatever they hold.

use std::arch::x86_64::*;

use bytemuck::{cast, cast_slice_mut};

pub(super) use super::portable::compact;
use super::{Lanes, Score, TILE_ROWS, Tile, portable, sum_in_fours};
use crate::distance::keys::NO_ID;
use crate::quantize::Encoding;

#[target_feature(enable = "avx2,fma,f16c")]
pub(super) fn words<'a>(encoding: Encoding, codes: &'a [u8], room: &'a mut [u32]) -> &'a [u32] {
    let pairs = cast_slice_mut::<_, [u32; 16]>(&mut room[..codes.len() / 2]).iter_mut().zip(codes.as_chunks::<32>().0);
    match encoding {
        Encoding::Sq8 => {
            for (to, &from) in pairs {
                let [low, high] = cast(from);
                *to = cast([_mm256_cvtepu8_epi16(low), _mm256_cvtepu8_epi16(high)]);
            }
        }
        Encoding::Fp16 => {
            for (to, &from) in pairs {
                let [low, high] = cast(from);
                *to = cast([_mm256_cvtph_ps(low), _mm256_cvtph_ps(high)]);
            }
        }
        _ => return portable::words(encoding, codes, room),
    }
    &room[..codes.len() / 2]
}

#[target_feature(enable = "avx2,fma,f16c")]
pub(super) fn rank_tile(tile: &Tile, bounds: &Lanes, ranks: &mut [Lanes; TILE_ROWS]) -> u128 {
    let spread = |word: u32| _mm256_set1_epi32(word as i32);
    let sums = match tile.score {
        Score::ByteProduct => sum_tile(tile, |sum, q, x| _mm256_add_epi32(sum, _mm256_madd_epi16(q, spread(x)))),
        Score::Product => sum_tile(tile, |sum, q, x| cast(_mm256_fmadd_ps(cast(q), cast(spread(x)), cast(sum)))),
        Score::Distance => sum_tile(tile, |sum, q, x| add_squared_difference(sum, cast(q), cast(spread(x)))),
    };
    rank_sums(tile, &sums, bounds, ranks)
}

/// `add` spreads a row's word over a vector, where it meets that word of 8 queries, so no sum crosses lanes.
/// This has no features of its own, so that it takes its caller's and inlines `add`.
#[inline(always)]
pub(super) fn sum_tile(tile: &Tile, add: impl Fn(__m256i, __m256i, u32) -> __m256i) -> [[__m256i; 2]; TILE_ROWS] {
    // The registers hold 8 sums: of 8 queries and all the rows, or of 16 and half of them.
    if tile.query_count <= 8 {
        return sum_rows::<TILE_ROWS>(tile, 0, &add);
    }
    cast([sum_rows::<{ TILE_ROWS / 2 }>(tile, 0, &add), sum_rows(tile, TILE_ROWS / 2, &add)])
}

#[inline(always)]
fn sum_rows<const ROWS: usize>(
    tile: &Tile,
    first: usize,
    add: &impl Fn(__m256i, __m256i, u32) -> __m256i,
) -> [[__m256i; 2]; ROWS] {
    let ((steps, rows), mut sums) = (tile.steps::<ROWS>(first), [halves(tile.starts); ROWS]);
    for step in 0..steps.len() {
        for (at, lanes) in steps[step].iter().enumerate() {
            let [low, high] = halves(lanes);
            for_each_row!(row in ROWS, {
                sums[row][0] = add(sums[row][0], low, rows[row][step][at]);
                if ROWS < TILE_ROWS {
                    sums[row][1] = add(sums[row][1], high, rows[row][step][at]);
                }
            });
        }
    }
    sums
}

#[inline(always)]
fn halves(lanes: &Lanes) -> [__m256i; 2] {
    cast(lanes.0)
}

#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
pub(super) fn rank_sums(
    tile: &Tile,
    sums: &[[__m256i; 2]; TILE_ROWS],
    bounds: &Lanes,
    ranks: &mut [Lanes; TILE_ROWS],
) -> u128 {
    let mut masks = [[0u8; 2]; TILE_ROWS];
    for row in 0..TILE_ROWS {
        let bias = _mm256_set1_epi32(tile.biases[row] as i32);
        for (half, (sums, bounds)) in sums[row].into_iter().zip(halves(bounds)).enumerate() {
            let rank = match tile.score {
                Score::ByteProduct => _mm256_sub_epi32(_mm256_sub_epi32(_mm256_set1_epi32(i32::MAX), bias), sums),
                Score::Product => rank_of(_mm256_xor_ps(_mm256_add_ps(cast(sums), cast(bias)), _mm256_set1_ps(-0.0))),
                Score::Distance => rank_of(_mm256_sub_ps(cast(sums), cast(bias))),
            };
            ranks[row].0.as_chunks_mut::<8>().0[half] = cast(rank);
            masks[row][half] = _mm256_movemask_ps(cast(_mm256_cmpeq_epi32(_mm256_min_epu32(rank, bounds), rank))) as u8;
        }
    }
    cast(masks)
}

/// As `keys::rank_of`.
#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
fn rank_of(distance: __m256) -> __m256i {
    let bits = cast(_mm256_add_ps(distance, _mm256_setzero_ps()));
    _mm256_xor_si256(bits, _mm256_or_si256(_mm256_srai_epi32::<31>(bits), _mm256_set1_epi32(i32::MIN)))
}

#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
fn add_squared_difference(sum: __m256i, left: __m256, right: __m256) -> __m256i {
    let difference = _mm256_sub_ps(left, right);
    cast(_mm256_fmadd_ps(difference, difference, cast(sum)))
}

#[target_feature(enable = "avx2,fma,f16c")]
pub(super) fn absent(table: &[u32], ids: &[u32]) -> u64 {
    assert!((1..1 << 31).contains(&table.len()));
    let (low_bits, (eights, rest)) = (_mm256_set1_epi32(table.len() as i32 - 1), ids.as_chunks::<8>());
    let mut mask = portable::absent(table, rest);
    for &eight in eights.iter().rev() {
        let ids = cast(eight);
        // SAFETY: Each place is from 0 to the table's length less one.
        let found = unsafe { _mm256_i32gather_epi32::<4>(table.as_ptr().cast(), _mm256_and_si256(ids, low_bits)) };
        let missing = _mm256_cmpeq_epi32(ids, _mm256_set1_epi32(NO_ID as i32));
        let present = _mm256_movemask_ps(cast(_mm256_or_si256(_mm256_cmpeq_epi32(ids, found), missing)));
        mask = mask << 8 | u64::from(!present as u8);
    }
    mask
}

#[target_feature(enable = "avx2,fma,f16c")]
pub(super) fn distances(encoding: Encoding, query: &[u8], codes: &[u8], ids: &[u32], out: &mut [u32]) {
    let total_floats = |[a, b, c, d]: [__m256i; 4]| {
        let [low, high] = cast(_mm256_hadd_ps(_mm256_hadd_ps(cast(a), cast(b)), _mm256_hadd_ps(cast(c), cast(d))));
        cast(_mm_add_ps(low, high))
    };
    let add_bytes = |sum, q: [u8; 32], x: [u8; 32]| {
        let differences = _mm256_sub_epi8(_mm256_max_epu8(cast(q), cast(x)), _mm256_min_epu8(cast(q), cast(x)));
        let low = _mm256_unpacklo_epi8(differences, _mm256_setzero_si256());
        let high = _mm256_unpackhi_epi8(differences, _mm256_setzero_si256());
        _mm256_add_epi32(sum, _mm256_add_epi32(_mm256_madd_epi16(low, low), _mm256_madd_epi16(high, high)))
    };
    let total_bytes = |[a, b, c, d]: [__m256i; 4]| {
        let [low, high] = cast(_mm256_hadd_epi32(_mm256_hadd_epi32(a, b), _mm256_hadd_epi32(c, d)));
        cast(_mm_add_epi32(low, high))
    };
    match encoding {
        Encoding::Sq8 => sum_in_fours(query, codes, ids, out, add_bytes, total_bytes),
        Encoding::Sq4 => {
            let unpack = |x: [u8; 16]| cast(_mm256_sllv_epi32(cast([x, x]), cast([[0u32; 4], [4; 4]])));
            sum_in_fours(query, codes, ids, out, |sum, q, x| add_bytes(sum, q, unpack(x)), total_bytes);
        }
        Encoding::Fp16 => {
            let add = |sum, q: [u8; 16], x: [u8; 16]| {
                add_squared_difference(sum, _mm256_cvtph_ps(cast(q)), _mm256_cvtph_ps(cast(x)))
            };
            sum_in_fours(query, codes, ids, out, add, total_floats);
        }
        Encoding::Fp32 => {
            let add = |sum, q: [u8; 32], x: [u8; 32]| add_squared_difference(sum, cast(q), cast(x));
            sum_in_fours(query, codes, ids, out, add, total_floats);
        }
        _ => unreachable!("packed codes have no plain distance"),
    }
}

#[target_feature(enable = "avx2,fma,f16c")]
pub(super) fn level_products(bits: usize, query: &[u8], codes: &[u8], ids: &[u32], out: &mut [u32]) {
    match bits {
        1 => level_products_of::<1>(query, codes, ids, out),
        2 => level_products_of::<2>(query, codes, ids, out),
        _ => level_products_of::<4>(query, codes, ids, out),
    }
}

/// A word of a code is spread over both halves of a vector, which then unpack two of its planes.
#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
fn level_products_of<const BITS: usize>(query: &[u8], codes: &[u8], ids: &[u32], out: &mut [u32]) {
    let (blocks, mask) = (query.as_chunks::<128>().0, _mm256_set1_epi8((1 << BITS) - 1));
    let codes = codes.as_chunks::<16>().0.as_chunks::<BITS>().0;
    for (out, &id) in out.iter_mut().zip(ids) {
        let mut sum = _mm256_setzero_si256();
        for (block, words) in blocks.iter().zip(&codes[id as usize * blocks.len()..][..blocks.len()]) {
            // Eight products of a level and a byte fit 16 bits.
            let mut short = _mm256_setzero_si256();
            for (pair, &bytes) in block.as_chunks::<32>().0.iter().enumerate() {
                let (word, shift) = (cast([words[pair * BITS / 4]; 2]), (2 * pair * BITS % 8) as u32);
                let shifted = _mm256_srlv_epi32(word, cast([[shift; 4], [shift + BITS as u32; 4]]));
                short = _mm256_add_epi16(short, _mm256_maddubs_epi16(_mm256_and_si256(shifted, mask), cast(bytes)));
            }
            sum = _mm256_add_epi32(sum, _mm256_madd_epi16(short, _mm256_set1_epi16(1)));
        }
        *out = cast::<_, [u32; 8]>(sum).into_iter().fold(0, u32::wrapping_add);
    }
}
