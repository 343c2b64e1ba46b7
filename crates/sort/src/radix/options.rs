//! What to sort by, and the digits that follow from it.

use crate::{Error, Key, Result, SortOptions, element::flip};

impl SortOptions {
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
