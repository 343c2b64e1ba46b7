//! Sets of rows, on the host.

use super::simd::ones;

/// A bit for each of `len` rows, lowest first, as in `mask.cuh`. The spare bits of the last word are clear.
#[derive(Clone)]
pub(crate) struct Bits {
    words: Vec<u32>,
    len: usize,
}

/// Rows past the last word are not members.
pub(crate) fn has_bit(words: &[u32], row: usize) -> bool {
    words.get(row / 32).is_some_and(|word| word >> (row % 32) & 1 == 1)
}

impl Bits {
    /// Missing words are clear, and spare bits are dropped.
    pub(crate) fn from_words(mut words: Vec<u32>, len: usize) -> Self {
        words.resize(len.div_ceil(32), 0);
        if let Some(last) = words.last_mut() {
            *last &= u32::MAX >> (len.next_multiple_of(32) - len);
        }
        Self { words, len }
    }

    pub(crate) fn from_rows(rows: impl IntoIterator<Item = usize>, len: usize) -> Self {
        let mut bits = Self::from_words(Vec::new(), len);
        rows.into_iter().for_each(|row| bits.set(row, true));
        bits
    }

    pub(crate) fn full(len: usize) -> Self {
        Self::from_words(vec![u32::MAX; len.div_ceil(32)], len)
    }

    pub(crate) fn words(&self) -> &[u32] {
        &self.words
    }

    pub(crate) fn has(&self, row: usize) -> bool {
        has_bit(&self.words, row)
    }

    pub(crate) fn set(&mut self, row: usize, member: bool) {
        let word = &mut self.words[row / 32];
        *word = *word & !(1 << (row % 32)) | u32::from(member) << (row % 32);
    }

    pub(crate) fn count(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.words).flat_map(|(at, &word)| ones(word.into()).map(move |bit| 32 * at + bit as u32))
    }
}

/// A set in whichever form takes less memory.
#[derive(Clone)]
pub(crate) enum RowSet {
    /// Rising.
    Few(Vec<u32>),
    Many(Bits),
}

impl RowSet {
    /// `rows` are distinct, and below `len`.
    pub(crate) fn from_rows(mut rows: Vec<u32>, len: usize) -> Self {
        if rows.len() > len / 32 {
            return Self::Many(Bits::from_rows(rows.into_iter().map(|row| row as usize), len));
        }
        rows.sort_unstable();
        Self::Few(rows)
    }

    pub(crate) fn from_bits(bits: Bits) -> Self {
        if bits.count() > bits.len / 32 { Self::Many(bits) } else { Self::Few(bits.rows().collect()) }
    }

    /// The members that `other`, which is as long, has too.
    pub(crate) fn within(&self, other: &Bits) -> Self {
        match self {
            Self::Few(rows) => Self::Few(rows.iter().copied().filter(|&row| other.has(row as usize)).collect()),
            Self::Many(bits) => {
                let words = bits.words.iter().zip(&other.words).map(|(ours, theirs)| ours & theirs).collect();
                Self::from_bits(Bits { words, len: bits.len })
            }
        }
    }
}
