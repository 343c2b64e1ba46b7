//! Keys, each with a value of any size.

use std::mem;

#[derive(Default)]
pub(super) struct Rows<'a, B> {
    pub keys: &'a mut [B],
    pub values: &'a mut [u8],
    pub value_bytes: usize,
}

impl<'a, B: Copy> Rows<'a, B> {
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn reborrow(&mut self) -> Rows<'_, B> {
        Rows { keys: self.keys, values: self.values, value_bytes: self.value_bytes }
    }

    /// Cuts off the first `len` rows, or all if there are fewer.
    pub fn take(&mut self, len: usize) -> Self {
        let len = len.min(self.len());
        let (keys, values);
        (keys, self.keys) = mem::take(&mut self.keys).split_at_mut(len);
        (values, self.values) = mem::take(&mut self.values).split_at_mut(len * self.value_bytes);
        Self { keys, values, value_bytes: self.value_bytes }
    }

    pub fn copy_from(&mut self, from: &Rows<'_, B>) {
        self.keys.copy_from_slice(from.keys);
        self.values.copy_from_slice(from.values);
    }

    #[inline]
    pub fn set(&mut self, to: usize, source: &Rows<'_, B>, from: usize) {
        self.keys[to] = source.keys[from];
        let mut copy = |n: usize| self.values[to * n..][..n].copy_from_slice(&source.values[from * n..][..n]);
        // A size that the compiler knows is one move, not a call.
        match self.value_bytes {
            0 => {}
            4 => copy(4),
            8 => copy(8),
            other => copy(other),
        }
    }
}
