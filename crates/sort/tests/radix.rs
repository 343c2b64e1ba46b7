//! The radix sort against the standard library's stable sort.

mod common;

use common::{narrowed, quick, resources, seeded};
use proptest::prelude::*;
use warpline_sort::{
    Buffer, Key, Plain, Resources, SortOptions, sort_keys, sort_keys_into, sort_order, sort_pairs, sort_pairs_into,
};

const WIDE_TILE: usize = 3840;
const NARROW_TILE: usize = 7680;

fn picked<T: Copy>(items: &[T], order: &[u32]) -> Vec<T> {
    order.iter().map(|&position| items[position as usize]).collect()
}

/// Runs every form of the sort.
fn check<K, V>(res: &Resources, keys: &[K], values: &[V], bits: u32, descending: bool)
where
    K: Key + PartialEq + Into<u64>,
    V: Plain + PartialEq,
{
    let case = format!("n={} key={} value={} bits={bits} {descending}", keys.len(), size_of::<K>(), size_of::<V>());
    let mut order: Vec<u32> = (0..keys.len() as u32).collect();
    order.sort_by_key(|&position| {
        let low = i128::from(keys[position as usize].into()) % (1 << bits);
        if descending { -low } else { low }
    });
    let expected = (picked(keys, &order), picked(values, &order));
    let options = SortOptions::new().key_bits(bits);
    let options = if descending { options.descending() } else { options };
    let upload = || (Buffer::from_host(res, keys).unwrap(), Buffer::from_host(res, values).unwrap());

    let (mut keys, mut values) = upload();
    assert!(sort_order(res, keys.view(), &options).unwrap().to_vec(res).unwrap() == order, "order, {case}");

    let (mut keys_out, mut values_out) = upload();
    sort_pairs_into(res, keys.view(), values.view(), keys_out.view_mut(), values_out.view_mut(), &options).unwrap();
    assert!((keys_out.to_vec(res).unwrap(), values_out.to_vec(res).unwrap()) == expected, "pairs into, {case}");

    sort_pairs(res, keys.view_mut(), values.view_mut(), &options).unwrap();
    assert!((keys.to_vec(res).unwrap(), values.to_vec(res).unwrap()) == expected, "pairs, {case}");

    let ((mut keys, _), (mut keys_out, _)) = (upload(), upload());
    sort_keys_into(res, keys.view(), keys_out.view_mut(), &options).unwrap();
    assert!(keys_out.to_vec(res).unwrap() == expected.0, "keys into, {case}");

    sort_keys(res, keys.view_mut(), &options).unwrap();
    assert!(keys.to_vec(res).unwrap() == expected.0, "keys, {case}");
}

#[test]
fn whole_keys_sort_at_tile_edges() {
    let res = resources();
    for n in [0, 1, 33, NARROW_TILE - 1, NARROW_TILE, NARROW_TILE + 1] {
        check(&res, &narrowed(&seeded(n, 1)), &narrowed(&seeded(n, 2)), 32, false);
    }
    for n in [2, WIDE_TILE, WIDE_TILE + 1] {
        check(&res, &seeded(n, 3), &seeded(n, 4), 64, false);
    }
}

#[test]
fn order_is_stable_across_many_tiles() {
    let n = 18 * WIDE_TILE + 5;
    check(&resources(), &narrowed(&seeded(n, 5)), &seeded(n, 6), 9, false);
}

#[test]
fn keys_that_look_like_padding_keep_their_values() {
    let res = resources();
    let values = narrowed(&seeded(WIDE_TILE + 70, 7));
    check(&res, &vec![u64::MAX; values.len()], &values, 16, false);
    check(&res, &vec![0u64; values.len()], &values, 12, true);
}

#[test]
fn no_key_bits_leave_the_order_alone() {
    check(&resources(), &narrowed(&seeded(100, 8)), &seeded(100, 9), 0, false);
}

#[test]
fn values_may_be_less_aligned_than_they_are_wide() {
    let values: Vec<[u8; 8]> = seeded(100, 10).into_iter().map(u64::to_le_bytes).collect();
    check(&resources(), &seeded(100, 11), &values, 8, false);
}

#[test]
fn bad_arguments_are_refused_and_change_nothing() {
    let res = resources();
    let mut keys = Buffer::from_host(&res, &[3u32, 1, 2]).unwrap();
    let mut short = Buffer::from_host(&res, &[0u32; 2]).unwrap();
    let mut narrow = Buffer::from_host(&res, &[0u16; 3]).unwrap();
    let options = SortOptions::new();
    for (result, cause) in [
        (sort_pairs(&res, keys.view_mut(), short.view_mut(), &options), "2"),
        (sort_pairs(&res, keys.view_mut(), narrow.view_mut(), &options), "4 or 8"),
        (sort_keys(&res, keys.view_mut(), &SortOptions::new().key_bits(33)), "33"),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(keys.to_vec(&res).unwrap(), [3, 1, 2]);
}

proptest! {
    #![proptest_config(quick())]

    #[test]
    fn any_bits_sort_in_either_direction(n in 0..2000usize, bits in 0..=40u32, mask: u64, descending: bool, seed: u64) {
        let keys: Vec<u64> = seeded(n, seed).iter().map(|key| key & mask).collect();
        if bits <= 32 {
            check(&resources(), &narrowed(&keys), &narrowed(&seeded(n, !seed)), bits, descending);
        } else {
            check(&resources(), &keys, &narrowed(&seeded(n, !seed)), bits, descending);
        }
    }
}
