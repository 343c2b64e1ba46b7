//! What a sort should give, by the types' own comparisons.

use std::cmp::Ordering;

use bytemuck::{cast_slice, pod_read_unaligned};
use warpline_sort::{
    Bool, Buffer, Element, Plain, Resources, SortParams, bf16, f16, sort_keys, sort_keys_into, sort_order, sort_pairs,
    sort_pairs_into,
};

use crate::common::seeded;

/// More rows than a GPU sorts in one launch.
pub const MANY: usize = 18_000;

pub trait Key: Element {
    fn compare(self, other: Self, total_order: bool) -> Ordering;
}

macro_rules! keys {
    (|$a:ident, $b:ident, $total:pat_param| $compare:expr; $($type:ty)*) => {$(
        impl Key for $type {
            fn compare(self, other: Self, $total: bool) -> Ordering {
                let ($a, $b) = (self, other);
                $compare
            }
        }
    )*};
}

keys!(|a, b, _| bool::from(a).cmp(&b.into()); Bool);
keys!(|a, b, _| a.cmp(&b); u8 u16 u32 u64 i8 i16 i32 i64);
keys! {
    |a, b, total| if total { a.total_cmp(&b) } else { a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan())) };
    f16 bf16 f32 f64
}

/// [`SortParams`] that a test can read.
#[derive(Clone, Copy, Debug, Default)]
pub struct How {
    pub descending: bool,
    pub nulls_first: bool,
    pub total_order: bool,
}

impl How {
    /// Each number below 8 gives another.
    pub fn numbered(number: usize) -> Self {
        Self { descending: number & 1 != 0, total_order: number & 2 != 0, nulls_first: number & 4 != 0 }
    }

    pub fn params(self) -> SortParams {
        let params = if self.descending { SortParams::new().descending() } else { SortParams::new() };
        let params = if self.nulls_first { params.nulls_first() } else { params };
        if self.total_order { params.total_order() } else { params }
    }

    pub fn compare<K: Key>(self, a: Option<K>, b: Option<K>) -> Ordering {
        match (a, b) {
            (Some(a), Some(b)) if self.descending => b.compare(a, self.total_order),
            (Some(a), Some(b)) => a.compare(b, self.total_order),
            _ if self.nulls_first => a.is_some().cmp(&b.is_some()),
            _ => a.is_none().cmp(&b.is_none()),
        }
    }
}

pub fn stable_order(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<u32> {
    let mut order = Vec::from_iter(0..len as u32);
    order.sort_by(|&a, &b| compare(a as usize, b as usize));
    order
}

/// Keys made from the low bytes of seeded words, of which only the bits in `mask` vary.
pub fn masked<K: Element>(len: usize, mask: u64, seed: u64) -> Vec<K> {
    let key = |word: u64| pod_read_unaligned(&(word & mask).to_le_bytes()[..size_of::<K>()]);
    seeded(len, seed).into_iter().map(key).collect()
}

/// Any bits, but a third of the keys are zeros of either sign, and a third are NaNs or the ends of an integer's range.
pub fn awkward<K: Element>(len: usize, seed: u64) -> Vec<K> {
    let sign = 1 << (8 * size_of::<K>() - 1);
    let word = |(i, word): (usize, u64)| [word & sign, !(word & (sign | 3)), word][i % 3];
    let key = |word: u64| pod_read_unaligned(&word.to_le_bytes()[..size_of::<K>()]);
    seeded(len, seed).into_iter().enumerate().map(word).map(key).collect()
}

pub fn values<V: Plain>(len: usize) -> Vec<V> {
    let words = seeded((len * size_of::<V>()).div_ceil(8), 99);
    cast_slice::<_, u8>(&words).chunks(size_of::<V>()).take(len).map(pod_read_unaligned).collect()
}

/// A buffer of `rows` between two guards, so that `[1..=len]` starts at an odd element.
fn guarded<T: Plain>(res: &Resources, rows: &[T]) -> Buffer<T> {
    Buffer::from_host(res, &[&values(1), rows, &values(1)].concat()).unwrap()
}

/// Compares bits, and the guards too.
#[track_caller]
fn assert_holds<T: Plain>(res: &Resources, found: &Buffer<T>, rows: &[T], order: &[u32], case: &str) {
    let sorted = Vec::from_iter(order.iter().map(|&row| rows[row as usize]));
    let (found, expected) = (found.to_vec(res).unwrap(), [values(1), sorted, values(1)].concat());
    assert!(cast_slice::<T, u8>(&found) == cast_slice::<T, u8>(&expected), "{case}");
}

/// Keys, their right order, and the forms of the sort that should give it.
pub struct Case<'a, K> {
    res: &'a Resources,
    keys: &'a [K],
    order: Vec<u32>,
    params: SortParams,
    name: String,
}

impl<'a, K: Key> Case<'a, K> {
    pub fn new(res: &'a Resources, keys: &'a [K], how: How) -> Self {
        let order = stable_order(keys.len(), &|a, b| how.compare(Some(keys[a]), Some(keys[b])));
        Self::with_order(res, keys, how.params(), order)
    }

    pub fn with_order(res: &'a Resources, keys: &'a [K], params: SortParams, order: Vec<u32>) -> Self {
        Self { res, keys, order, params, name: format!("{} x {}, {params:?}", keys.len(), K::TYPE) }
    }

    pub fn check_keys(&self) -> &Self {
        let Self { res, keys, order, params, name } = self;
        let (mut input, mut out, rows) =
            (guarded(res, keys), guarded(res, &values::<K>(keys.len())), 1..keys.len() + 1);
        sort_keys_into(res, input.slice(rows.clone()), out.slice_mut(rows.clone()), params).unwrap();
        assert_holds(res, &out, keys, order, &format!("keys into: {name}"));
        sort_keys(res, input.slice_mut(rows), params).unwrap();
        assert_holds(res, &input, keys, order, &format!("keys: {name}"));
        self
    }

    pub fn check_order(&self) -> &Self {
        let Self { res, keys, order, params, name } = self;
        let found = sort_order(res, guarded(res, keys).slice(1..keys.len() + 1), params).unwrap();
        assert!(found.to_vec(res).unwrap() == *order, "order: {name}");
        self
    }

    pub fn check_pairs<V: Plain>(&self) -> &Self {
        let Self { res, keys, order, params, name } = self;
        let (len, payload, rows) = (keys.len(), values::<V>(keys.len()), || 1..keys.len() + 1);
        let check = |form, found: &(Buffer<K>, Buffer<V>)| {
            assert_holds(res, &found.0, keys, order, &format!("keys of {form}: {name}"));
            assert_holds(res, &found.1, &payload, order, &format!("{}-byte values of {form}: {name}", size_of::<V>()));
        };
        let mut input = (guarded(res, keys), guarded(res, &payload));
        let mut out = (guarded(res, &vec![K::zeroed(); len]), guarded(res, &vec![V::zeroed(); len]));
        let (keys_out, values_out) = (out.0.slice_mut(rows()), out.1.slice_mut(rows()));
        sort_pairs_into(res, input.0.slice(rows()), input.1.slice(rows()), keys_out, values_out, params).unwrap();
        check("pairs into", &out);
        sort_pairs(res, input.0.slice_mut(rows()), input.1.slice_mut(rows()), params).unwrap();
        check("pairs", &input);
        self
    }
}
