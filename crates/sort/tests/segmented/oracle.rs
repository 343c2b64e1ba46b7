//! The order of keys by their values, and awkward keys to try it on. The tests of top-k use this too.

use std::cmp::Ordering;

pub use warpline_device::testing::sized;
use warpline_sort::{Bitmap, BitmapBuffer, Bool, Buffer, Column, Element, Offsets, Resources, SortParams, bf16, f16};

use crate::common::seeded;

pub trait Key: Element {
    fn compare(self, other: Self, total_order: bool) -> Ordering;

    /// The low bytes of a word.
    fn from_word(word: u64) -> Self {
        bytemuck::pod_read_unaligned(&word.to_le_bytes()[..size_of::<Self>()])
    }
}

macro_rules! keys {
    ($($type:ty),* => |$a:ident, $b:ident, $total:pat_param| $compare:expr) => {$(
        impl Key for $type {
            fn compare(self, $b: Self, $total: bool) -> Ordering {
                let $a = self;
                $compare
            }
        }
    )*};
}

keys!(Bool => |a, b, _| bool::from(a).cmp(&b.into()));
keys!(u8, u16, u32, u64, i8, i16, i32, i64 => |a, b, _| a.cmp(&b));
keys!(f16, bf16, f32, f64 => |a, b, total| match total {
    true => a.total_cmp(&b),
    false => a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan())),
});

/// Calls a generic function with each element type.
macro_rules! for_each_type {
    ($function:ident $arguments:tt) => {
        for_each_type!($function $arguments, warpline_sort::Bool, u8, u16, u32, u64, i8, i16, i32, i64);
        for_each_type!($function $arguments, warpline_sort::f16, warpline_sort::bf16, f32, f64);
    };
    ($function:ident $arguments:tt, $($type:ty),+) => { $($function::<$type> $arguments;)+ };
}

pub(crate) use for_each_type;

#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    pub descending: bool,
    pub nulls_first: bool,
    pub total_order: bool,
}

impl Rules {
    /// Each number below 8 gives different ones.
    pub fn numbered(n: usize) -> Self {
        Self { descending: n & 1 != 0, nulls_first: n & 2 != 0, total_order: n & 4 != 0 }
    }

    pub fn params(self) -> SortParams {
        let params = if self.descending { SortParams::new().descending() } else { SortParams::new() };
        let params = if self.nulls_first { params.nulls_first() } else { params };
        if self.total_order { params.total_order() } else { params }
    }

    /// The stable order of every segment.
    pub fn order<K: Key>(self, keys: &[K], valid: Option<&[bool]>, offsets: &[u64]) -> Vec<usize> {
        self.order_by(keys.len(), &|a, b| keys[a].compare(keys[b], self.total_order), valid, offsets)
    }

    fn order_by(
        self,
        len: usize,
        compare: &dyn Fn(usize, usize) -> Ordering,
        valid: Option<&[bool]>,
        offsets: &[u64],
    ) -> Vec<usize> {
        let mut order = Vec::from_iter(0..len);
        for ends in offsets.windows(2) {
            order[ends[0] as usize..ends[1] as usize].sort_by(|&a, &b| {
                match valid.map_or((true, true), |v| (v[a], v[b])) {
                    (true, true) if self.descending => compare(b, a),
                    (true, true) => compare(a, b),
                    (a, b) if self.nulls_first => a.cmp(&b),
                    (a, b) => b.cmp(&a),
                }
            });
        }
        order
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    Random,
    Rising,
    Falling,
    Equal,
    FewValues,
    /// Every type's least and greatest values, zeros of both signs, and NaNs of both signs.
    Extremes,
    /// Two clusters, far apart, so that top bits say little.
    Clusters,
    /// Random top bits, shared by a few keys that differ only in their lowest.
    NearTies,
}

impl Pattern {
    pub const ALL: [Self; 8] = {
        use Pattern::*;
        [Random, Rising, Falling, Equal, FewValues, Extremes, Clusters, NearTies]
    };

    pub fn keys<K: Key>(self, len: usize) -> Vec<K> {
        self.words(len, 8 * size_of::<K>() as u32).into_iter().map(K::from_word).collect()
    }

    fn words(self, len: usize, bits: u32) -> Vec<u64> {
        let (random, top) = (seeded(len + 8, len as u64), 1u64 << (bits - 1));
        let word = |i: usize| match self {
            Self::Random => random[i],
            Self::Rising => i as u64,
            Self::Falling => (len - i) as u64,
            Self::Equal => random[0],
            Self::FewValues => random[random[i] as usize % 5],
            Self::Extremes => [0, 1, top, top - 1, top + 1, u64::MAX, u64::MAX - 1][random[i] as usize % 7],
            Self::Clusters => random[i] & (top | (top - 1) >> (bits / 2)),
            Self::NearTies => random[i / 3] ^ random[i] >> 62,
        };
        (0..len).map(word).collect()
    }
}

/// About one row in `one_in` is null.
pub fn validity(len: usize, one_in: u64) -> Vec<bool> {
    seeded(len, one_in).iter().map(|word| word % one_in != 0).collect()
}

pub fn offsets_of(first: usize, lengths: &[usize]) -> Vec<u64> {
    let ends = lengths.iter().scan(first, |end, len| {
        *end += len;
        Some(*end)
    });
    [first].into_iter().chain(ends).map(|offset| offset as u64).collect()
}

pub fn with_offsets<R>(res: &Resources, offsets: &[u64], body: impl FnOnce(Offsets<'_>) -> R) -> R {
    body(Offsets::new(res, Buffer::from_host(res, offsets).unwrap().view()).unwrap())
}

/// A column whose values and bits start at odd places in their buffers.
pub struct OddColumn<K: Key> {
    values: Buffer<K>,
    validity: Option<BitmapBuffer>,
}

impl<K: Key> OddColumn<K> {
    pub fn new(res: &Resources, keys: &[K], valid: Option<&[bool]>) -> Self {
        let validity = valid.map(|valid| BitmapBuffer::from_host(res, &[&[false; 3], valid].concat()).unwrap());
        Self { values: Buffer::from_host(res, &[&[K::zeroed()], keys].concat()).unwrap(), validity }
    }

    pub fn view(&self) -> Column<'_, K> {
        let validity = self.validity.as_ref().map(|bits| Bitmap::slice(bits.view(), 3..));
        Column::new(self.values.slice(1..), validity).unwrap()
    }
}

/// Compares bits, and names only the first difference.
#[track_caller]
pub fn assert_gathered<T: bytemuck::Pod>(found: &[T], source: &[T], order: &[usize], case: &str) {
    assert_eq!(found.len(), order.len(), "{case}");
    let differs = |&i: &usize| bytemuck::bytes_of(&found[i]) != bytemuck::bytes_of(&source[order[i]]);
    assert_eq!((0..order.len()).find(differs), None, "the first wrong row of {case}");
}
