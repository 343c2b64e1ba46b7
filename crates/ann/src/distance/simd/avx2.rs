//! The inner loops for x86-64 with AVX2, FMA and F16C. Vectors travel as integers, whatever they hold.

use std::arch::x86_64::*;

use bytemuck::{cast, cast_slice_mut};

use super::{Lanes, Score, TILE_QUERIES, TILE_ROWS, Tile, portable};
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
pub(super) fn rank_tile(tile: &Tile, bounds: &Lanes, ranks: &mut [Lanes; TILE_ROWS]) -> u64 {
    if tile.query_count <= 8 { rank_vectors::<1>(tile, bounds, ranks) } else { rank_vectors::<2>(tile, bounds, ranks) }
}

/// Ranks the first `VECTORS` times 8 queries.
#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
fn rank_vectors<const VECTORS: usize>(tile: &Tile, bounds: &Lanes, ranks: &mut [Lanes; TILE_ROWS]) -> u64 {
    let mut sums: [[__m256i; VECTORS]; TILE_ROWS] = match tile.score {
        Score::ByteProduct => sum_tile(tile, |sum, q, x| _mm256_add_epi32(sum, _mm256_madd_epi16(q, x))),
        Score::Product => sum_tile(tile, |sum, q, x| cast(_mm256_fmadd_ps(cast(q), cast(x), cast(sum)))),
        Score::Distance => sum_tile(tile, |sum, q, x| add_squared_difference(sum, cast(q), cast(x))),
    };
    for (sums, bias) in sums.iter_mut().zip(tile.biases) {
        let bias = _mm256_set1_epi32(bias as i32);
        for sum in sums {
            *sum = match tile.score {
                Score::ByteProduct => _mm256_sub_epi32(_mm256_sub_epi32(_mm256_set1_epi32(i32::MAX), bias), *sum),
                Score::Product => rank_of(_mm256_xor_ps(_mm256_add_ps(cast(*sum), cast(bias)), _mm256_set1_ps(-0.0))),
                Score::Distance => rank_of(_mm256_sub_ps(cast(*sum), cast(bias))),
            };
        }
    }
    let (bounds, mut mask) = (cast::<_, [__m256i; 2]>(bounds.0), 0);
    for (row, (ranks, found)) in ranks.iter_mut().zip(sums).enumerate() {
        for (vector, rank) in found.into_iter().enumerate() {
            ranks.0.as_chunks_mut::<8>().0[vector] = cast(rank);
            let within = _mm256_cmpeq_epi32(_mm256_min_epu32(rank, bounds[vector]), rank);
            mask |= (_mm256_movemask_ps(cast(within)) as u64) << (row * TILE_QUERIES + vector * 8);
        }
    }
    mask
}

/// Each word of a row is spread over a vector and meets that word of 8 queries, so no sum crosses lanes.
#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
fn sum_tile<const VECTORS: usize>(
    tile: &Tile,
    add: impl Fn(__m256i, __m256i, __m256i) -> __m256i,
) -> [[__m256i; VECTORS]; TILE_ROWS] {
    // A code is a multiple of 8 words.
    let steps = tile.queries.as_chunks::<8>().0;
    let row = |at: usize| &tile.rows[at].as_chunks::<8>().0[..steps.len()];
    let (rows, mut sums) = ([row(0), row(1), row(2), row(3)], [[_mm256_setzero_si256(); VECTORS]; TILE_ROWS]);
    for step in 0..steps.len() {
        for (at, lanes) in steps[step].iter().enumerate() {
            let lanes: [__m256i; 2] = cast(lanes.0);
            for row in 0..TILE_ROWS {
                let word = _mm256_set1_epi32(rows[row][step][at] as i32);
                for vector in 0..VECTORS {
                    sums[row][vector] = add(sums[row][vector], lanes[vector], word);
                }
            }
        }
    }
    sums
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
    match encoding {
        Encoding::Sq8 => {
            let add = |sum, q: [u8; 32], x: [u8; 32]| {
                let differences = _mm256_sub_epi8(_mm256_max_epu8(cast(q), cast(x)), _mm256_min_epu8(cast(q), cast(x)));
                let low = _mm256_unpacklo_epi8(differences, _mm256_setzero_si256());
                let high = _mm256_unpackhi_epi8(differences, _mm256_setzero_si256());
                _mm256_add_epi32(sum, _mm256_add_epi32(_mm256_madd_epi16(low, low), _mm256_madd_epi16(high, high)))
            };
            sum_in_fours(query, codes, ids, out, add, |[a, b, c, d]| {
                let [low, high] = cast(_mm256_hadd_epi32(_mm256_hadd_epi32(a, b), _mm256_hadd_epi32(c, d)));
                cast(_mm_add_epi32(low, high))
            });
        }
        Encoding::Fp16 => {
            let add =
                |sum, q: [u8; 16], x| add_squared_difference(sum, _mm256_cvtph_ps(cast(q)), _mm256_cvtph_ps(cast(x)));
            sum_in_fours(query, codes, ids, out, add, total_floats);
        }
        Encoding::Fp32 => {
            let add = |sum, q: [u8; 32], x| add_squared_difference(sum, cast(q), cast(x));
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

/// Four codes at a time share the query's loads and the sum across lanes. A short last group repeats a code.
#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
fn sum_in_fours<const STEP: usize>(
    query: &[u8],
    codes: &[u8],
    ids: &[u32],
    out: &mut [u32],
    add: impl Fn(__m256i, [u8; STEP], [u8; STEP]) -> __m256i,
    total: impl Fn([__m256i; 4]) -> [u32; 4],
) {
    let (query, codes) = (query.as_chunks::<STEP>().0, codes.as_chunks::<STEP>().0);
    for (group, out) in (0..ids.len()).step_by(4).zip(out[..ids.len().next_multiple_of(4)].as_chunks_mut::<4>().0) {
        let code = |at: usize| &codes[ids[(group + at).min(ids.len() - 1)] as usize * query.len()..][..query.len()];
        let (four, mut sums) = ([code(0), code(1), code(2), code(3)], [_mm256_setzero_si256(); 4]);
        for at in 0..query.len() {
            for way in 0..4 {
                sums[way] = add(sums[way], query[at], four[way][at]);
            }
        }
        *out = total(sums);
    }
}
