//! The symbolic half of a sparse accumulator: the distinct columns of a row.

/// The columns of one row. Its loops have no branch that depends on whether a column is new.
// Sets lie side by side, and each thread writes its own at every run.
#[repr(align(128))]
pub(super) struct ColumnSet<'a> {
    /// A column is in the set if its stamp is `now`, which never is 0.
    stamps: &'a mut [u32],
    now: u32,
    /// Longer than the width, since a column is written before it is known to be new.
    found: &'a mut [u32],
    len: usize,
    /// All zero between rows.
    bitmap: &'a mut [u64],
}

impl<'a> ColumnSet<'a> {
    /// The words of memory that a set needs.
    pub fn words(width: usize) -> usize {
        width + 1 + width.div_ceil(64)
    }

    /// `memory` must be zeroed.
    pub fn new(memory: &'a mut [u64], width: usize) -> Self {
        let (lists, bitmap) = memory.split_at_mut(width + 1);
        let (stamps, found) = bytemuck::cast_slice_mut(lists).split_at_mut(width);
        Self { stamps, now: 1, found, len: 0, bitmap }
    }

    /// Adds columns that will only be counted.
    #[inline]
    pub fn count(&mut self, columns: &[u32]) {
        let (stamps, now) = (&mut *self.stamps, self.now);
        self.len +=
            columns.iter().filter(|&&column| std::mem::replace(&mut stamps[column as usize], now) != now).count();
    }

    #[inline]
    pub fn insert(&mut self, columns: &[u32]) {
        let (stamps, found, now, mut len) = (&mut *self.stamps, &mut *self.found, self.now, self.len);
        for &column in columns {
            found[len] = column;
            len += usize::from(std::mem::replace(&mut stamps[column as usize], now) != now);
        }
        self.len = len;
    }

    /// Empties the set, and returns how many it held.
    #[inline]
    pub fn clear(&mut self) -> usize {
        if self.now == u32::MAX {
            self.stamps.fill(0);
            self.now = 0;
        }
        self.now += 1;
        std::mem::take(&mut self.len)
    }

    /// Moves the columns, rising, to the front of `out`, and steps past them.
    pub fn drain_into<'o>(&mut self, out: &mut &'o mut [u32]) -> &'o [u32] {
        let row = out.split_off_mut(..self.clear()).expect("the row was counted");
        let found = &self.found[..row.len()];
        let (low, high) = found.iter().fold((u32::MAX, 0), |(low, high), &column| (low.min(column), high.max(column)));
        // A bitmap sorts faster than comparisons do, unless it is nearly empty.
        if row.len() < 16 || (high - low) as usize > 1024 * row.len() {
            row.copy_from_slice(found);
            row.sort_unstable();
            return row;
        }
        found.iter().for_each(|&column| self.bitmap[column as usize / 64] |= 1 << (column % 64));
        let mut next = 0;
        for (word, first) in self.bitmap[low as usize / 64..=high as usize / 64].iter_mut().zip(low / 64..) {
            while *word != 0 {
                row[next] = first * 64 + word.trailing_zeros();
                next += 1;
                *word &= *word - 1;
            }
        }
        row
    }
}
