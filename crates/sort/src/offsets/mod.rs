//! Segment offsets, as in Arrow's lists and CSR: where segments start and end.

mod array;
mod check;

use std::ops::Range;

use crate::{Element, Error, Resources, Result, View, implement};
pub(crate) use array::{HostOffsets, PositionArray};

pub(crate) static KERNELS: crate::Kernels = &[&check::CHECK_OFFSETS];

/// As in `sort/offsets/offsets.cuh`: class `c` holds the lengths above `2^(c - 1)` and up to `2^c`.
pub(crate) const SIZE_CLASSES: usize = 16;

pub(crate) fn size_class(len: usize) -> usize {
    ((usize::BITS - len.saturating_sub(1).leading_zeros()) as usize).min(SIZE_CLASSES - 1)
}

/// An integer of 32 or 64 bits, as offsets and positions are.
pub trait Position: Element {}

implement!(Position for u32 u64 i32 i64);

/// Validated offsets: segment `s` is the rows `offsets[s]..offsets[s + 1]`.
///
/// They are never negative and never decrease. As in a sliced Arrow array, they need not start at 0 or reach the end.
#[derive(Clone, Copy, Debug)]
pub struct Offsets<'a> {
    pub(crate) array: PositionArray<'a>,
    first: usize,
    last: usize,
    pub(crate) lengths: Lengths,
}

/// What is known of the segments' lengths.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lengths {
    longest: usize,
    /// The number of segments in each size class, if a GPU has counted them.
    class_counts: Option<[usize; SIZE_CLASSES]>,
}

impl<'a> Offsets<'a> {
    /// Validates the offsets on the device, and waits for the answer. An error names the lowest bad position.
    pub fn new<P: Position>(res: &Resources, offsets: View<'a, P>) -> Result<Self> {
        if offsets.is_empty() {
            return Err(Error::invalid("offsets", "is empty, but must hold one more than the number of segments"));
        }
        // SAFETY: They are not used, and do not leave this call, until they are checked.
        check::check(res, unsafe { Self::new_unchecked(offsets, 0..0, 0) })
    }

    /// # Safety
    /// [`Offsets::new`] must be sure to accept them, `rows` must run from the first to the last, and no segment may be
    /// longer than `longest`: kernels index memory by them.
    #[doc(hidden)]
    pub unsafe fn new_unchecked<P: Position>(offsets: View<'a, P>, rows: Range<usize>, longest: usize) -> Self {
        let lengths = Lengths { longest, class_counts: None };
        Self { array: PositionArray::new(offsets), first: rows.start, last: rows.end, lengths }
    }

    /// The number of segments.
    pub fn segments(&self) -> usize {
        self.array.len() - 1
    }

    /// The rows that the segments cover.
    pub fn rows(&self) -> Range<usize> {
        self.first..self.last
    }

    /// No segment is longer.
    pub(crate) fn longest(&self) -> usize {
        self.lengths.longest
    }

    /// No more segments are in this size class.
    pub(crate) fn most_in_class(&self, class: usize) -> usize {
        match self.lengths.class_counts {
            Some(class_counts) => class_counts[class],
            None if class > size_class(self.lengths.longest) => 0,
            None if class == 0 => self.segments(),
            None => self.segments().min(self.rows().len() >> (class - 1)),
        }
    }

    /// Fails, with the lowest offset that passes the end, unless they fit a column of `len` rows.
    pub(crate) fn check_fit(&self, res: &Resources, len: usize) -> Result<()> {
        if self.last <= len { Ok(()) } else { Err(check::past_the_end(res, *self, len)?) }
    }
}
