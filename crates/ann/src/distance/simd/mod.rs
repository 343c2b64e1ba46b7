//! The CPU's SIMD loops over codes, with instructions chosen at run time.
//!
//! Within one instruction set, a sum has the same bits wherever its operands lie in a tile or a batch.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod portable;
#[cfg(test)]
mod tests;

use bytemuck::{Pod, Zeroable};

use crate::common::Simd;
use crate::quantize::Encoding;

/// A tile compares this many queries with this many rows, so its pairs fill a 64-bit mask.
pub(super) const TILE_QUERIES: usize = 16;
pub(super) const TILE_ROWS: usize = 4;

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

/// Calls the function of this name in the module for `$simd`.
macro_rules! dispatch {
    ($simd:ident.$name:ident($($argument:expr),*)) => {{
        #[cfg(target_arch = "x86_64")]
        if $simd.has_avx2() {
            // SAFETY: `detect` found every feature that the module enables.
            return unsafe { avx2::$name($($argument),*) };
        }
        portable::$name($($argument),*)
    }};
}

impl Simd {
    /// The words of `codes`: fp32 as they are, and others widened into `room`, which holds twice their bytes.
    #[inline]
    pub(crate) fn words<'a>(self, encoding: Encoding, codes: &'a [u8], room: &'a mut [u32]) -> &'a [u32] {
        dispatch!(self.words(encoding, codes, room))
    }

    /// Writes the rank of each pair's score. Bit `row * TILE_QUERIES + query` of the result is set if that rank is at
    /// most the query's bound.
    #[inline]
    pub(super) fn rank_tile(self, tile: &Tile, bounds: &Lanes, ranks: &mut [Lanes; TILE_ROWS]) -> u64 {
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
    pub(crate) fn distances(self, encoding: Encoding, query: &[u8], codes: &[u8], ids: &[u32], out: &mut [u32]) {
        dispatch!(self.distances(encoding, query, codes, ids, out))
    }

    /// The product, as an i32, of a rotated query's signed bytes with the levels of each of the RaBitQ codes `ids`.
    #[inline]
    pub(super) fn level_products(self, bits: usize, query: &[u8], codes: &[u8], ids: &[u32], out: &mut [u32]) {
        dispatch!(self.level_products(bits, query, codes, ids, out))
    }
}
