//! Sets of rows on the host: bitmaps, and sorted lists for the sparse ones.

use fixedbitset::FixedBitSet;

/// A bitmap of `len` rows, of which these are members.
pub(crate) fn bitmap_of(rows: impl IntoIterator<Item = u32>, len: usize) -> FixedBitSet {
    let mut bits = FixedBitSet::with_capacity(len);
    bits.extend(rows.into_iter().map(|row| row as usize));
    bits
}

/// A bitmap of `len` rows, made with no branch on `is_member`.
pub(crate) fn bitmap_where(len: usize, is_member: impl Fn(usize) -> bool) -> FixedBitSet {
    const BITS: usize = usize::BITS as usize;
    let block =
        |first: usize| (first..len.min(first + BITS)).rfold(0, |block, row| block << 1 | usize::from(is_member(row)));
    FixedBitSet::with_capacity_and_blocks(len, (0..len).step_by(BITS).map(block))
}

/// A bitmap as `mask.cuh` and the index file have it.
pub(crate) fn words(bits: &FixedBitSet) -> &[u32] {
    &bytemuck::cast_slice(bits.as_slice())[..bits.len().div_ceil(32)]
}

/// Rows past the last word are not members.
pub(crate) fn has_bit(words: &[u32], row: usize) -> bool {
    words.get(row / 32).is_some_and(|word| word >> (row % 32) & 1 == 1)
}

/// Whether a list of so many of `len` rows is no larger than their bitmap.
pub(crate) fn is_few(rows: usize, len: usize) -> bool {
    rows <= len / 32
}

/// A set in whichever form takes less memory.
#[derive(Clone)]
pub(crate) enum RowSet {
    /// Rising.
    Few(Vec<u32>),
    Many(FixedBitSet),
}

impl RowSet {
    /// `rows` are distinct, and below `len`.
    pub(crate) fn from_rows(mut rows: Vec<u32>, len: usize) -> Self {
        if !is_few(rows.len(), len) {
            return Self::Many(bitmap_of(rows, len));
        }
        rows.sort_unstable();
        Self::Few(rows)
    }

    pub(crate) fn from_bits(bits: FixedBitSet) -> Self {
        let is_dense = !is_few(bits.count_ones(..), bits.len());
        if is_dense { Self::Many(bits) } else { Self::Few(bits.ones().map(|row| row as u32).collect()) }
    }

    pub(crate) fn contains(&self, row: u32) -> bool {
        match self {
            Self::Few(rows) => rows.binary_search(&row).is_ok(),
            Self::Many(bits) => bits.contains(row as usize),
        }
    }

    /// The members that `other`, which is as long, has too.
    pub(crate) fn within(&self, other: &FixedBitSet) -> Self {
        match self {
            Self::Few(rows) => Self::Few(rows.iter().copied().filter(|&row| other.contains(row as usize)).collect()),
            Self::Many(bits) => Self::from_bits(bits & other),
        }
    }
}
