//! The CPU's SIMD loops over codes, with instructions chosen at run time.
//!
//! Within one instruction set, a sum has the same bits wherever its operands lie in a tile or a batch.

/// A loop over up to 8 rows that is unrolled at any level of optimisation, so that their sums stay in registers.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! for_each_row {
    ($row:ident in $rows:expr, $body:expr) => { for_each_row!($row in $rows, $body, 0 1 2 3 4 5 6 7) };
    ($row:ident in $rows:expr, $body:expr, $($number:literal)*) => {
        $(if let Some(1..) = usize::checked_sub($rows, $number) {
            let $row: usize = $number;
            $body;
        })*
    };
}

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "x86_64")]
mod avx_vnni;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
#[cfg(test)]
mod tests;

use bytemuck::{Pod, Zeroable, cast_slice};

use crate::common::{InstructionSet, Simd};
use crate::quantize::Encoding;

/// A tile compares this many queries with this many rows, so its pairs fill a 128-bit mask.
pub(super) const TILE_QUERIES: usize = 16;
pub(super) const TILE_ROWS: usize = 8;

/// A word for each query of a tile.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Lanes(pub [u32; TILE_QUERIES]);

/// How a tile's words make a score. A word is one f32, or bytes of a code: four where the CPU has their products, and
/// otherwise two, as 16-bit integers.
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
    /// What each query's sums start from.
    pub starts: &'a Lanes,
    /// The lanes in use, from 1. The others get any rank.
    pub query_count: usize,
    /// Each has as many words as a query.
    pub rows: [&'a [u32]; TILE_ROWS],
    pub biases: [u32; TILE_ROWS],
}

impl<'a> Tile<'a> {
    /// The queries' words and those of `ROWS` rows from `first` on, in steps of 8, of which a code has a whole number.
    /// They are cut to one length, so that the loops need no bounds checks and keep their sums in registers.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn steps<const ROWS: usize>(&self, first: usize) -> (&'a [[Lanes; 8]], [&'a [[u32; 8]]; ROWS]) {
        let (steps, mut rows) = (self.queries.as_chunks().0, [&[][..]; ROWS]);
        for_each_row!(row in ROWS, rows[row] = &self.rows[first + row].as_chunks().0[..steps.len()]);
        (steps, rows)
    }
}

/// Calls the function of this name in the module for `$simd`. A module may take one from another, which may be safe.
macro_rules! dispatch {
    ($simd:ident.$name:ident($($argument:expr),*)) => {{
        #[allow(unused_unsafe)]
        match $simd.set() {
            InstructionSet::Portable => portable::$name($($argument),*),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: A `Simd` has every feature that its module enables.
            InstructionSet::Avx2 => unsafe { avx2::$name($($argument),*) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: As above.
            InstructionSet::AvxVnni => unsafe { avx_vnni::$name($($argument),*) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: As above.
            InstructionSet::Avx512 => unsafe { avx512::$name($($argument),*) },
            #[cfg(target_arch = "aarch64")]
            // SAFETY: As above.
            InstructionSet::Neon => unsafe { neon::$name($($argument),*) },
        }
    }};
}

impl Simd {
    /// The words of a code of so many `bytes`.
    pub(super) fn word_count(self, encoding: Encoding, bytes: usize) -> usize {
        let is_whole = encoding == Encoding::Fp32 || (encoding == Encoding::Sq8 && self.has_byte_products());
        bytes / if is_whole { 4 } else { 2 }
    }

    /// Puts a query's words in its `lane` of a tile's `panel`, and returns what its sums start from.
    #[inline]
    pub(super) fn place_query(
        self,
        encoding: Encoding,
        code: &[u8],
        panel: &mut [Lanes],
        lane: usize,
        room: &mut [u32],
    ) -> u32 {
        // x86-64 multiplies unsigned bytes only with signed ones, so its rows' words have 128 taken from each.
        let is_offset = cfg!(target_arch = "x86_64") && encoding == Encoding::Sq8 && self.has_byte_products();
        let words = if is_offset { cast_slice(code) } else { self.words(encoding, code, room) };
        panel.iter_mut().zip(words).for_each(|(lanes, &word)| lanes.0[lane % TILE_QUERIES] = word);
        if !is_offset {
            return 0;
        }
        let sum_of = |bytes: &[u8; 32]| bytes.iter().map(|&byte| u32::from(byte)).sum::<u32>();
        code.as_chunks().0.iter().map(sum_of).fold(0, u32::wrapping_add).wrapping_mul(128)
    }

    /// The words of rows' `codes`: as they are, or changed into `room`, which holds twice their bytes.
    #[inline]
    pub(super) fn words<'a>(self, encoding: Encoding, codes: &'a [u8], room: &'a mut [u32]) -> &'a [u32] {
        dispatch!(self.words(encoding, codes, room))
    }

    /// Writes the rank of each pair's score. Bit `row * TILE_QUERIES + query` of the result is set if that rank is at
    /// most the query's bound.
    #[inline]
    pub(super) fn rank_tile(self, tile: &Tile, bounds: &Lanes, ranks: &mut [Lanes; TILE_ROWS]) -> u128 {
        dispatch!(self.rank_tile(tile, bounds, ranks))
    }

    /// A bit for each of up to 64 `ids` that is not `NO_ID` and is not in `table` at the place of its low bits.
    /// The table's length is a power of two below 2^31.
    #[inline]
    pub(crate) fn absent(self, table: &[u32], ids: &[u32]) -> u64 {
        dispatch!(self.absent(table, ids))
    }

    /// Moves the `keys` that are at most `limit` to the front, in order, and returns their number.
    #[inline(always)]
    pub(super) fn compact(self, keys: &mut [u64], limit: u64) -> usize {
        dispatch!(self.compact(keys, limit))
    }

    /// The squared distance from `query` to each of the codes `ids`: an integer for SQ8 and SQ4, whose query has bytes,
    /// and else an f32's bits.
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

/// Four codes at a time share the query's loads and the sum across lanes. A short last group repeats a code.
/// It has no features of its own, so that it takes its caller's and inlines `add`.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
fn sum_in_fours<const STEP: usize, const CODE_STEP: usize, Sums: Copy + Zeroable>(
    query: &[u8],
    codes: &[u8],
    ids: &[u32],
    out: &mut [u32],
    add: impl Fn(Sums, [u8; STEP], [u8; CODE_STEP]) -> Sums,
    total: impl Fn([Sums; 4]) -> [u32; 4],
) {
    let (query, codes) = (query.as_chunks::<STEP>().0, codes.as_chunks::<CODE_STEP>().0);
    for (group, out) in (0..ids.len()).step_by(4).zip(out[..ids.len().next_multiple_of(4)].as_chunks_mut::<4>().0) {
        let code = |at: usize| &codes[ids[(group + at).min(ids.len() - 1)] as usize * query.len()..][..query.len()];
        let (four, mut sums) = ([code(0), code(1), code(2), code(3)], [Sums::zeroed(); 4]);
        for at in 0..query.len() {
            for way in 0..4 {
                sums[way] = add(sums[way], query[at], four[way][at]);
            }
        }
        *out = total(sums);
    }
}
