//! The part of an allocation that a view covers.

use std::ops::{Bound, RangeBounds};

use crate::memory::MIN_ALIGN;
use crate::{Error, Result};

/// `len` elements, starting `offset` bytes in. The view knows their type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub offset: usize,
    pub len: usize,
}

impl Span {
    #[track_caller]
    pub fn slice<T>(self, range: impl RangeBounds<usize>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(&start) => Some(start),
            Bound::Excluded(&before) => before.checked_add(1),
            Bound::Unbounded => Some(0),
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.checked_add(1),
            Bound::Excluded(&end) => Some(end),
            Bound::Unbounded => Some(self.len),
        };
        let (Some(start), Some(end)) = (start, end) else { panic!("the range passes usize::MAX") };
        assert!(start <= end && end <= self.len, "range {start}..{end} is out of bounds for length {}", self.len);
        Self { offset: self.offset + start * size_of::<T>(), len: end - start }
    }

    /// `base` is the allocation's address, which in another library's memory may be aligned only for `T`.
    #[track_caller]
    pub fn cast<T, U>(self, base: u64) -> Self {
        check_element::<U>();
        let (bytes, size, align) = (self.len * size_of::<T>(), size_of::<U>(), align_of::<U>());
        assert!(bytes.is_multiple_of(size), "{bytes} bytes are not a whole number of {size}-byte elements");
        assert!(
            (base as usize + self.offset).is_multiple_of(align),
            "byte {} is not aligned to {align} bytes",
            self.offset
        );
        Self { offset: self.offset, len: bytes / size }
    }
}

pub(super) fn check_lengths(source: usize, target: usize) -> Result<()> {
    if source == target {
        return Ok(());
    }
    Err(Error::invalid("source", format!("has {source} elements, but the target has {target}")))
}

/// Refuses, when the program is compiled, a type that buffers cannot hold.
pub(super) fn check_element<T>() {
    const { assert!(size_of::<T>() > 0 && align_of::<T>() <= MIN_ALIGN, "empty or over-aligned element type") }
}
