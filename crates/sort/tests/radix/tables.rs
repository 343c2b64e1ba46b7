//! Nulls, and orders by several columns.

use std::cmp::Ordering;

use proptest::prelude::*;
use warpline_sort::{
    AnyColumn, BitmapBuffer, Bool, Buffer, Column, Resources, SortParams, f16, sort_column, sort_order,
    sort_order_into, table_order, table_order_into,
};

use crate::common::{quick, resources, seeded};
use crate::large::sized;
use crate::oracle::{How, Key, MANY, awkward, masked, stable_order};

/// The bits before a bitmap's first.
const SKIPPED: usize = 11;

/// A column whose null slots hold keys like any other.
pub struct Nullable<K: Key> {
    pub rows: Vec<Option<K>>,
    pub how: How,
    values: Buffer<K>,
    validity: Option<BitmapBuffer>,
}

impl<K: Key> Nullable<K> {
    /// With no quarters null, it has no bitmap.
    pub fn new(res: &Resources, keys: &[K], null_quarters: u64, how: How) -> Self {
        let words = seeded(SKIPPED + keys.len(), size_of::<K>() as u64 + 40);
        let valid = Vec::from_iter(words.iter().map(|word| word % 4 >= null_quarters));
        Self {
            rows: keys.iter().zip(&valid[SKIPPED..]).map(|(&key, valid)| valid.then_some(key)).collect(),
            how,
            values: Buffer::from_host(res, keys).unwrap(),
            validity: (null_quarters > 0).then(|| BitmapBuffer::from_host(res, &valid).unwrap()),
        }
    }

    pub fn column(&self) -> Column<'_, K> {
        Column::new(self.values.view(), self.validity.as_ref().map(|bits| bits.view().slice(SKIPPED..))).unwrap()
    }

    pub fn key(&self) -> (AnyColumn<'_>, SortParams) {
        (self.column().into(), self.how.params())
    }

    fn compare(&self, a: usize, b: usize) -> Ordering {
        self.how.compare(self.rows[a], self.rows[b])
    }
}

#[test]
fn nulls_go_first_or_last_and_keep_their_order_whatever_their_slots_hold() {
    let res = resources();
    let cases = (0..8).map(|how| (200, 1, how)).chain([(0, 1, 0), (200, 0, 4), (200, 4, 5), (MANY + 5, 2, 5)]);
    for (len, null_quarters, how) in cases {
        let keys = Nullable::new(&res, &awkward::<f16>(len, 1), null_quarters, How::numbered(how));
        let (expected, params) = (stable_order(len, &|a, b| keys.compare(a, b)), keys.how.params());
        assert!(sort_order(&res, keys.column(), &params).unwrap().to_vec(&res).unwrap() == expected, "{params:?}");

        let sorted = sort_column(&res, keys.column(), &params).unwrap().view().to_vec(&res).unwrap();
        let expected = expected.iter().map(|&row| keys.rows[row as usize].map(f16::to_bits));
        assert!(sorted.iter().map(|key| key.map(f16::to_bits)).eq(expected), "{params:?}");
    }
}

#[test]
fn positions_may_have_64_bits() {
    let res = resources();
    for (len, null_quarters) in [(100, 0), (100, 1), (MANY + 5, 0), (MANY + 5, 1)] {
        let keys = Nullable::new(&res, &masked::<u32>(len, 0x0303, 2), null_quarters, How::default());
        let mut order = Buffer::filled(&res, len, u64::MAX).unwrap();
        sort_order_into(&res, keys.column(), order.view_mut(), &SortParams::new()).unwrap();
        let expected = stable_order(len, &|a, b| keys.compare(a, b));
        assert!(order.to_vec(&res).unwrap().into_iter().eq(expected.into_iter().map(u64::from)), "{len} rows");
    }
}

fn check_table(len: usize, null_quarters: [u64; 3], hows: [usize; 3], seed: u64) {
    let (res, hows) = (resources(), hows.map(How::numbered));
    let first = Nullable::new(&res, &masked::<Bool>(len, 0x82, seed), null_quarters[0], hows[0]);
    let second = Nullable::new(&res, &masked::<f64>(len, 0xc1 << 56, !seed), null_quarters[1], hows[1]);
    let third = Nullable::new(&res, &masked::<i16>(len, 0x8003, seed / 2), null_quarters[2], hows[2]);
    let expected = stable_order(len, &|a, b| first.compare(a, b).then(second.compare(a, b)).then(third.compare(a, b)));

    let keys = [first.key(), second.key(), third.key()];
    assert!(table_order(&res, &keys).unwrap().to_vec(&res).unwrap() == expected, "{len} rows, {hows:?}");
    let mut order = Buffer::filled(&res, len, -1i64).unwrap();
    table_order_into(&res, &keys, order.view_mut()).unwrap();
    assert!(order.to_vec(&res).unwrap().into_iter().eq(expected.into_iter().map(i64::from)), "{len} rows, {hows:?}");
}

#[test]
fn a_long_table_is_ordered_by_each_column_in_turn() {
    check_table(sized(300_000, MANY + 100), [1, 1, 0], [4, 1, 0], 3);
}

proptest! {
    #![proptest_config(quick())]

    #[test]
    fn each_column_has_its_own_options(
        len in 0..400usize,
        null_quarters in [0..3u64, 0..3, 0..3],
        hows in [0..8usize, 0..8, 0..8],
        seed: u64,
    ) {
        check_table(len, null_quarters, hows, seed);
    }
}
