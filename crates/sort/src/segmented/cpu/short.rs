//! One thread sorts words that hold a row's validity, rank and position, and then moves the rows.

use super::{Order, Rows};
use crate::Bits;

const POSITION_BITS: u32 = 16;

/// One thread's memory, kept from one segment to the next.
#[derive(Default)]
pub(super) struct ShortSort<B> {
    narrow: Vec<u64>,
    wide: Vec<u128>,
    keys: Vec<B>,
    values: Vec<u8>,
}

impl<B: Bits> ShortSort<B> {
    /// Takes up to 2^16 rows.
    pub fn sort(&mut self, mut rows: Rows<'_, B>, order: Order<'_>) {
        if rows.len() < 2 {
            return;
        }
        self.keys.clear();
        self.keys.extend_from_slice(rows.keys);
        self.values.clear();
        self.values.extend_from_slice(rows.values);
        let words = rows.keys.iter().enumerate().map(|(i, &key)| {
            let rank: u64 = if order.validity.get(i) { order.keys.rank(key).into() } else { 0 };
            (u128::from(order.is_late(i)) << (8 * size_of::<B>()) | u128::from(rank)) << POSITION_BITS | i as u128
        });
        let copy = Rows { keys: &mut self.keys, values: &mut self.values, value_bytes: rows.value_bytes };
        if size_of::<B>() < 8 {
            let words = sorted(&mut self.narrow, words.map(|word| word as u64));
            words.iter().enumerate().for_each(|(to, &word)| rows.set(to, &copy, word as u16 as usize));
        } else {
            let words = sorted(&mut self.wide, words);
            words.iter().enumerate().for_each(|(to, &word)| rows.set(to, &copy, word as u16 as usize));
        }
    }
}

fn sorted<W: Ord>(memory: &mut Vec<W>, words: impl Iterator<Item = W>) -> &[W] {
    memory.clear();
    memory.extend(words);
    memory.sort_unstable();
    memory
}
