//! What to sort by, and the digits that follow from it.

use crate::{Error, Key, Result, element::flip};

/// How to sort. The default is ascending, on the whole key.
#[derive(Clone, Copy, Debug, Default)]
pub struct SortOptions {
    key_bits: Option<u32>,
    descending: bool,
}

impl SortOptions {
    /// Ascending, on the whole key.
    pub fn new() -> Self {
        Self::default()
    }

    /// Compares only the low `bits` bits of each key, and keeps the rest. A sort takes one pass for every 8 bits.
    #[must_use]
    pub fn key_bits(self, bits: u32) -> Self {
        Self { key_bits: Some(bits), ..self }
    }

    /// Puts the largest key first. Equal keys still keep their order.
    #[must_use]
    pub fn descending(self) -> Self {
        Self { descending: true, ..self }
    }

    pub(super) fn digits<K: Key>(&self) -> Result<Digits> {
        let width = 8 * size_of::<K>() as u32;
        let key_bits = self.key_bits.unwrap_or(width);
        if key_bits > width {
            return Err(Error::invalid("key_bits", format!("is {key_bits}, but the keys have only {width} bits")));
        }
        Ok(Digits { key_bits, flip: flip(self.descending) })
    }
}

const DIGIT_BITS: u32 = 8;
pub(super) const DIGITS: usize = 1 << DIGIT_BITS;

/// How keys are cut into digits, as in `sort/digits.cuh`.
#[derive(Clone, Copy)]
pub(super) struct Digits {
    pub key_bits: u32,
    pub flip: u64,
}

impl Digits {
    /// At least one, so that even a sort on no bits writes its output.
    pub fn passes(self) -> u32 {
        self.key_bits.div_ceil(DIGIT_BITS).max(1)
    }

    pub fn of_pass<K: Key>(self, pass: u32) -> impl Fn(K) -> usize + Copy + Sync {
        let shift = pass * DIGIT_BITS;
        let mask = ((1u32 << (self.key_bits - shift).min(DIGIT_BITS)) - 1) as u8;
        move |key| usize::from(((key.to_radix() ^ self.flip) >> shift) as u8 & mask)
    }
}
