//! The CPU's inner loops, with instructions chosen at run time.
//!
//! Within one instruction set, a sum has the same bits wherever its operands lie in a tile or a batch.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod portable;
#[cfg(test)]
mod tests;

use bytemuck::{Pod, Zeroable};

use crate::codes::Precision;

/// A tile compares this many queries with this many rows, so its pairs fill a 64-bit mask.
pub(crate) const TILE_QUERIES: usize = 16;
pub(crate) const TILE_ROWS: usize = 4;

/// A word for each query of a tile.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Lanes(pub [u32; TILE_QUERIES]);

/// How a tile's words make a score. A word is two bytes of a code, as 16-bit integers, or else one f32.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Score {
    ByteProduct,
    Product,
    Distance,
}

pub(crate) struct Tile<'a> {
    pub score: Score,
    /// The queries' first words, then their second words, and so on.
    pub queries: &'a [Lanes],
    /// The lanes in use, from 1. The others get any rank.
    pub query_count: usize,
    /// Each has as many words as a query.
    pub rows: [&'a [u32]; TILE_ROWS],
    pub biases: [u32; TILE_ROWS],
}

/// An instruction set that this CPU has.
#[derive(Clone, Copy)]
pub(crate) struct Simd {
    /// Only [`Self::detect`] sets this, which is what makes each call into `avx2` sound.
    #[cfg(target_arch = "x86_64")]
    avx2: bool,
}

/// Calls the function of this name in the module for `$simd`.
macro_rules! dispatch {
    ($simd:ident.$name:ident($($argument:expr),*)) => {{
        #[cfg(target_arch = "x86_64")]
        if $simd.avx2 {
            // SAFETY: `detect` found every feature that the module enables.
            return unsafe { avx2::$name($($argument),*) };
        }
        portable::$name($($argument),*)
    }};
}

impl Simd {
    pub(crate) fn detect() -> Self {
        Self {
            #[cfg(target_arch = "x86_64")]
            avx2: is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("fma")
                && is_x86_feature_detected!("f16c"),
        }
    }

    /// Lets the compiler use these instructions for plain loops, as far as they are inlined into `work`.
    /// So mark it, and what it calls, `#[inline(always)]`.
    #[inline]
    pub(crate) fn vectorise<R>(self, work: impl FnOnce() -> R) -> R {
        dispatch!(self.vectorise(work))
    }

    /// The words of `codes`: singles as they are, and others widened into `room`, which holds twice their bytes.
    #[inline]
    pub(crate) fn words<'a>(self, precision: Precision, codes: &'a [u8], room: &'a mut [u32]) -> &'a [u32] {
        dispatch!(self.words(precision, codes, room))
    }

    /// Writes the rank of each pair's score. Bit `row * TILE_QUERIES + query` of the result is set if that rank is at
    /// most the query's bound.
    #[inline]
    pub(crate) fn rank_tile(self, tile: &Tile, bounds: &Lanes, ranks: &mut [Lanes; TILE_ROWS]) -> u64 {
        dispatch!(self.rank_tile(tile, bounds, ranks))
    }

    /// A bit for each of up to 64 `ids` that is not `NO_ID` and is not in `table` at the place of its low bits.
    /// The table's length is a power of two below 2^31.
    #[inline]
    pub(crate) fn absent(self, table: &[u32], ids: &[u32]) -> u64 {
        dispatch!(self.absent(table, ids))
    }

    /// The squared distance from `query` to each of the codes `ids`: an integer for bytes, and else an f32's bits.
    /// `out` has a place for each, rounded up to a multiple of 4.
    #[inline]
    pub(crate) fn distances(self, precision: Precision, query: &[u8], codes: &[u8], ids: &[u32], out: &mut [u32]) {
        dispatch!(self.distances(precision, query, codes, ids, out))
    }
}

/// The sum of `term` over pairs of values, in f64, in an order that vectorises and is the same on every CPU.
#[inline(always)]
pub(crate) fn sum_pairs(left: &[f32], right: &[f32], term: impl Fn(f64, f64) -> f64) -> f64 {
    const WAYS: usize = 16;
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<WAYS>(), right.as_chunks::<WAYS>());
    let mut sums = [0.0; WAYS];
    for (left, right) in left.iter().zip(right) {
        for way in 0..WAYS {
            sums[way] += term(left[way].into(), right[way].into());
        }
    }
    let rest = left_rest.iter().zip(right_rest).map(|(&left, &right)| term(left.into(), right.into()));
    sums.into_iter().chain(rest).sum()
}

/// The places of the set bits, from the lowest.
#[inline(always)]
pub(crate) fn ones(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        place
    })
}

/// Asks for the start of `values` to be brought into the cache. The hardware follows on from there.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T]) {
    const LINE_BYTES: usize = 64;
    const MOST_BYTES: usize = 512;
    let mut offset = 0;
    while offset < size_of_val(values).min(MOST_BYTES) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: Every x86-64 has SSE, and a prefetch accesses nothing.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().cast::<i8>().wrapping_add(offset));
        }
        offset += LINE_BYTES;
    }
}
