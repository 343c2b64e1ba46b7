//! The inner loops in plain Rust, shaped so that the compiler vectorises them for any CPU.

use std::array::from_fn;

use bytemuck::{Pod, cast, cast_slice, cast_slice_mut};
use half::slice::HalfFloatSliceExt;
use warpline_device::f16;

use super::{Lanes, Score, TILE_QUERIES, TILE_ROWS, Tile};
use crate::distance::keys::{NO_ID, rank_of};
use crate::quantize::Encoding;

#[inline(always)]
pub(super) fn words<'a>(encoding: Encoding, codes: &'a [u8], room: &'a mut [u32]) -> &'a [u32] {
    let room = &mut room[..codes.len() / 2];
    match encoding {
        Encoding::Sq8 => cast_slice_mut(room).iter_mut().zip(codes).for_each(|(to, &from)| *to = u16::from(from)),
        Encoding::Fp16 => cast_slice::<_, f16>(codes).convert_to_f32_slice(cast_slice_mut(room)),
        Encoding::Fp32 => return cast_slice(codes),
        _ => unreachable!("packed codes have no plain distance"),
    }
    room
}

pub(super) fn rank_tile(tile: &Tile, bounds: &Lanes, ranks: &mut [Lanes; TILE_ROWS]) -> u128 {
    let float = f32::from_bits;
    let mut mask = 0;
    for (at, (row, bias)) in tile.rows.into_iter().zip(tile.biases).enumerate() {
        ranks[at].0 = match tile.score {
            Score::ByteProduct => sums(tile.queries, row, |q, x| (q & 0xffff) * (x & 0xffff) + (q >> 16) * (x >> 16))
                .map(|sum| (i32::MAX as u32).wrapping_sub(sum.wrapping_add(bias))),
            Score::Product => {
                sums(tile.queries, row, |q, x| float(q) * float(x)).map(|sum| rank_of(-(sum + float(bias))))
            }
            Score::Distance => {
                sums(tile.queries, row, |q, x| (float(q) - float(x)).powi(2)).map(|sum| rank_of(sum - float(bias)))
            }
        };
        for query in 0..TILE_QUERIES {
            mask |= u128::from(ranks[at].0[query] <= bounds.0[query]) << (at * TILE_QUERIES + query);
        }
    }
    mask
}

fn sums<T>(queries: &[Lanes], row: &[u32], term: impl Fn(u32, u32) -> T) -> [T; TILE_QUERIES]
where
    T: Copy + Default + std::ops::Add<Output = T>,
{
    let add = |sums: [T; TILE_QUERIES], (lanes, &word): (&Lanes, _)| from_fn(|at| sums[at] + term(lanes.0[at], word));
    queries.iter().zip(row).fold([T::default(); TILE_QUERIES], add)
}

#[inline]
pub(super) fn absent(table: &[u32], ids: &[u32]) -> u64 {
    let is_absent = |id: u32| (id != NO_ID) & (table[id as usize & (table.len() - 1)] != id);
    ids.iter().rfold(0, |mask, &id| mask << 1 | u64::from(is_absent(id)))
}

#[inline]
pub(super) fn compact(keys: &mut [u64], limit: u64) -> usize {
    let mut len = 0;
    for at in 0..keys.len() {
        let key = keys[at];
        keys[len] = key;
        len += usize::from(key <= limit);
    }
    len
}

pub(super) fn distances(encoding: Encoding, query: &[u8], codes: &[u8], ids: &[u32], out: &mut [u32]) {
    for (out, &id) in out.iter_mut().zip(ids) {
        let size = if encoding == Encoding::Sq4 { query.len() / 2 } else { query.len() };
        let code = &codes[id as usize * size..][..size];
        *out = match encoding {
            Encoding::Sq8 => byte_distance(query, code),
            Encoding::Sq4 => {
                let shifted = |x: [u8; 16]| cast(cast::<_, [u32; 4]>(x).map(|word| word << 4));
                let steps = query.as_chunks::<32>().0.iter().zip(code.as_chunks().0);
                steps.map(|(q, &x)| byte_distance(q, [x, shifted(x)].as_flattened())).fold(0, u32::wrapping_add)
            }
            Encoding::Fp16 => float_distance(query, code, f16::to_f32),
            Encoding::Fp32 => float_distance(query, code, |value: f32| value),
            _ => unreachable!("packed codes have no plain distance"),
        };
    }
}

#[inline]
fn byte_distance(query: &[u8], code: &[u8]) -> u32 {
    let squares = query.iter().zip(code).map(|(&q, &x)| u32::from(u16::from(q.abs_diff(x)).wrapping_pow(2)));
    squares.fold(0, u32::wrapping_add)
}

fn float_distance<T: Pod>(query: &[u8], code: &[u8], widen: impl Fn(T) -> f32) -> u32 {
    let pairs = cast_slice::<_, T>(query).as_chunks::<8>().0.iter().zip(cast_slice::<_, T>(code).as_chunks::<8>().0);
    let sums = pairs.fold([0.0; 8], |sums, (q, x)| from_fn(|at| sums[at] + (widen(q[at]) - widen(x[at])).powi(2)));
    sums.iter().sum::<f32>().to_bits()
}

pub(super) fn level_products(bits: usize, query: &[u8], codes: &[u8], ids: &[u32], out: &mut [u32]) {
    let (size, mask) = (query.len() * bits / 8, (1 << bits) - 1);
    for (out, &id) in out.iter_mut().zip(ids) {
        let (words, mut sum) = (codes[id as usize * size..][..size].as_chunks::<16>().0, 0);
        for (word, planes) in words.iter().zip(query.as_chunks::<16>().0.chunks(8 / bits)) {
            for (plane, bytes) in planes.iter().enumerate() {
                let product = |at: usize| i16::from(word[at] >> (plane * bits) & mask) * i16::from(bytes[at] as i8);
                sum += (0..16).map(|at| i32::from(product(at))).sum::<i32>();
            }
        }
        *out = sum as u32;
    }
}
