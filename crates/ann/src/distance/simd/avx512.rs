//! The inner loops for x86-64 with AVX-512 and VNNI. Vectors travel as integers, whatever they hold.

use std::arch::x86_64::*;
use std::array::from_fn;

use bytemuck::{cast, cast_slice_mut};

pub(super) use super::avx2::absent;
use super::{Lanes, Score, TILE_ROWS, Tile, avx2, portable, sum_in_fours};
use crate::quantize::Encoding;

/// Bytes become signed: see `Simd::place_query`.
#[target_feature(enable = "avx512bw,avx512dq,avx512vl,avx512vnni")]
pub(super) fn words<'a>(encoding: Encoding, codes: &'a [u8], room: &'a mut [u32]) -> &'a [u32] {
    match encoding {
        Encoding::Sq8 => super::avx_vnni::words(encoding, codes, room),
        Encoding::Fp16 => {
            let room = &mut room[..codes.len() / 2];
            for (to, &from) in cast_slice_mut::<_, [u32; 16]>(room).iter_mut().zip(codes.as_chunks::<32>().0) {
                *to = cast(_mm512_cvtph_ps(cast(from)));
            }
            room
        }
        _ => portable::words(encoding, codes, room),
    }
}

#[target_feature(enable = "avx512bw,avx512dq,avx512vl,avx512vnni")]
pub(super) fn rank_tile(tile: &Tile, bounds: &Lanes, ranks: &mut [Lanes; TILE_ROWS]) -> u128 {
    match tile.score {
        Score::ByteProduct => {
            let rank = |sum, bias| _mm512_sub_epi32(_mm512_sub_epi32(_mm512_set1_epi32(i32::MAX), bias), sum);
            rank_by(tile, bounds, ranks, |sum, q, x| _mm512_dpbusd_epi32(sum, q, x), rank)
        }
        Score::Product => {
            let rank = |sum, bias| rank_of(_mm512_xor_ps(_mm512_add_ps(cast(sum), cast(bias)), _mm512_set1_ps(-0.0)));
            rank_by(tile, bounds, ranks, |sum, q, x| cast(_mm512_fmadd_ps(cast(q), cast(x), cast(sum))), rank)
        }
        Score::Distance => {
            let add = |sum, q, x| {
                let difference = _mm512_sub_ps(cast(q), cast(x));
                cast(_mm512_fmadd_ps(difference, difference, cast(sum)))
            };
            rank_by(tile, bounds, ranks, add, |sum, bias| rank_of(_mm512_sub_ps(cast(sum), cast(bias))))
        }
    }
}

/// Each word of a row is spread over a vector and meets that word of all 16 queries, so no sum crosses lanes.
#[inline]
#[target_feature(enable = "avx512bw,avx512dq,avx512vl,avx512vnni")]
fn rank_by(
    tile: &Tile,
    bounds: &Lanes,
    ranks: &mut [Lanes; TILE_ROWS],
    add: impl Fn(__m512i, __m512i, __m512i) -> __m512i,
    rank: impl Fn(__m512i, __m512i) -> __m512i,
) -> u128 {
    let ((steps, rows), mut sums) = (tile.steps::<TILE_ROWS>(0), [cast(tile.starts.0); TILE_ROWS]);
    for step in 0..steps.len() {
        for (at, lanes) in steps[step].iter().enumerate() {
            let queries = cast(lanes.0);
            for_each_row!(row in TILE_ROWS, {
                sums[row] = add(sums[row], queries, _mm512_set1_epi32(rows[row][step][at] as i32));
            });
        }
    }
    let mut masks = [0u16; TILE_ROWS];
    for_each_row!(row in TILE_ROWS, {
        let rank = rank(sums[row], _mm512_set1_epi32(tile.biases[row] as i32));
        (ranks[row].0, masks[row]) = (cast(rank), _mm512_cmple_epu32_mask(rank, cast(bounds.0)));
    });
    cast(masks)
}

/// As `keys::rank_of`.
#[inline]
#[target_feature(enable = "avx512bw,avx512dq,avx512vl,avx512vnni")]
fn rank_of(distance: __m512) -> __m512i {
    let bits = cast(_mm512_add_ps(distance, _mm512_setzero_ps()));
    _mm512_xor_si512(bits, _mm512_or_si512(_mm512_srai_epi32::<31>(bits), _mm512_set1_epi32(i32::MIN)))
}

#[inline]
#[target_feature(enable = "avx512bw,avx512dq,avx512vl,avx512vnni")]
pub(super) fn compact(keys: &mut [u64], limit: u64) -> usize {
    let (whole, mut len) = (keys.len() / 8 * 8, 0);
    for at in (0..whole).step_by(8) {
        let eight = cast(*keys[at..].first_chunk::<8>().expect("it is whole"));
        let within = _mm512_cmple_epu64_mask(eight, _mm512_set1_epi64(limit as i64));
        keys[len..][..8].copy_from_slice(&cast::<_, [u64; 8]>(_mm512_maskz_compress_epi64(within, eight)));
        len += within.count_ones() as usize;
    }
    let rest = portable::compact(&mut keys[whole..], limit);
    (0..rest).for_each(|at| keys[len + at] = keys[whole + at]);
    len + rest
}

/// Floats take AVX2's loop, which memory already bounds, and so keep its bits.
#[target_feature(enable = "avx512bw,avx512dq,avx512vl,avx512vnni")]
pub(super) fn distances(encoding: Encoding, query: &[u8], codes: &[u8], ids: &[u32], out: &mut [u32]) {
    if !matches!(encoding, Encoding::Sq8 | Encoding::Sq4) || !query.len().is_multiple_of(64) {
        return avx2::distances(encoding, query, codes, ids, out);
    }
    // With a prime for a byte less 128, (q - x)^2 = qq' + xx' - (qx' + xq'), in which each product has one signed byte.
    let signed = |bytes| _mm512_xor_si512(bytes, _mm512_set1_epi8(i8::MIN));
    let add_square = |sum, bytes| _mm512_dpbusd_epi32(sum, bytes, signed(bytes));
    let square = query.as_chunks::<64>().0.iter().fold(_mm512_setzero_si512(), |sum, &q| add_square(sum, cast(q)));
    let add = |[squares, crossed]: [__m512i; 2], q: [u8; 64], x: [u8; 64]| {
        let (q, x) = (cast(q), cast(x));
        [add_square(squares, x), _mm512_dpbusd_epi32(_mm512_dpbusd_epi32(crossed, q, signed(x)), x, signed(q))]
    };
    let join = |[squares, crossed]: [__m512i; 2]| _mm512_sub_epi32(_mm512_add_epi32(square, squares), crossed);
    let total = |[a, b, c, d]: [[__m512i; 2]; 4]| totals([join(a), join(b), join(c), join(d)]);
    if encoding == Encoding::Sq8 {
        return sum_in_fours(query, codes, ids, out, add, total);
    }
    let unpack = |x: [u8; 32]| {
        let x = _mm512_castsi256_si512(cast(x));
        cast(_mm512_sllv_epi32(_mm512_shuffle_i64x2::<0b01_01_00_00>(x, x), cast([[[0u32; 4], [4; 4]]; 2])))
    };
    sum_in_fours(query, codes, ids, out, |sums, q, x| add(sums, q, unpack(x)), total);
}

/// The sum of each vector's lanes.
#[inline]
#[target_feature(enable = "avx512bw,avx512dq,avx512vl,avx512vnni")]
fn totals([a, b, c, d]: [__m512i; 4]) -> [u32; 4] {
    let pair = |a, b| _mm512_add_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
    let (ab, cd) = (pair(a, b), pair(c, d));
    let [low, high] = cast(_mm512_add_epi32(_mm512_unpacklo_epi64(ab, cd), _mm512_unpackhi_epi64(ab, cd)));
    let [low, high] = cast(_mm256_add_epi32(low, high));
    cast(_mm_add_epi32(low, high))
}

#[target_feature(enable = "avx512bw,avx512dq,avx512vl,avx512vnni")]
pub(super) fn level_products(bits: usize, query: &[u8], codes: &[u8], ids: &[u32], out: &mut [u32]) {
    match bits {
        1 => level_products_of::<1>(query, codes, ids, out),
        2 => level_products_of::<2>(query, codes, ids, out),
        _ => level_products_of::<4>(query, codes, ids, out),
    }
}

/// Each quarter of a vector takes a word of a code, and unpacks one of its planes.
#[inline]
#[target_feature(enable = "avx512bw,avx512dq,avx512vl,avx512vnni")]
fn level_products_of<const BITS: usize>(query: &[u8], codes: &[u8], ids: &[u32], out: &mut [u32]) {
    let (blocks, mask) = (query.as_chunks::<64>().0.as_chunks::<2>().0, _mm512_set1_epi8((1 << BITS) - 1));
    let codes = codes.as_chunks::<16>().0.as_chunks::<BITS>().0;
    for (ids, out) in ids.chunks(4).zip(out.chunks_mut(4)) {
        let code = |at: usize| &codes[ids[at.min(ids.len() - 1)] as usize * blocks.len()..][..blocks.len()];
        let (four, mut sums) = ([code(0), code(1), code(2), code(3)], [_mm512_setzero_si512(); 4]);
        for at in 0..blocks.len() {
            for (half, &bytes) in blocks[at].iter().enumerate() {
                let plane = |quarter: usize| (4 * half + quarter) * BITS;
                let shifts: [[u32; 4]; 4] = from_fn(|quarter| [plane(quarter) as u32 % 8; 4]);
                for way in 0..4 {
                    let words: [[u8; 16]; 4] = from_fn(|quarter| four[way][at][plane(quarter) / 8]);
                    let levels = _mm512_and_si512(_mm512_srlv_epi32(cast(words), cast(shifts)), mask);
                    sums[way] = _mm512_dpbusd_epi32(sums[way], levels, cast(bytes));
                }
            }
        }
        out.iter_mut().zip(totals(sums)).take(ids.len()).for_each(|(out, total)| *out = total);
    }
}
