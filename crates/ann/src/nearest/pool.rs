//! Keeping the least keys of a stream.

use crate::keys::NO_KEY;

/// Gathers keys until its room is full, and then cuts them down to the least `keep`. With room for as many again,
/// that costs a constant for each key.
pub(super) struct Pool<'a> {
    room: &'a mut [u64],
    len: usize,
    keep: usize,
    /// No key from this one up is among the least.
    bound: u64,
}

impl<'a> Pool<'a> {
    /// `room` is longer than `keep`.
    pub(super) fn new(room: &'a mut [u64], keep: usize) -> Self {
        Self { room, len: 0, keep, bound: NO_KEY }
    }

    pub(super) fn bound(&self) -> u64 {
        self.bound
    }

    /// Returns whether the bound may have fallen.
    #[inline]
    pub(super) fn offer(&mut self, key: u64) -> bool {
        self.room[self.len] = key;
        self.len += usize::from(key < self.bound);
        let full = self.len == self.room.len();
        if full {
            self.cut();
        }
        full
    }

    pub(super) fn cut(&mut self) {
        if self.len >= self.keep {
            self.bound = *self.room[..self.len].select_nth_unstable(self.keep - 1).1;
            self.len = self.keep;
        }
    }

    /// Writes the least keys, sorted and padded.
    pub(super) fn finish(mut self, out: &mut [u64]) {
        self.cut();
        let (found, padding) = out.split_at_mut(self.len);
        found.copy_from_slice(&self.room[..self.len]);
        found.sort_unstable();
        padding.fill(NO_KEY);
    }
}
