//! Every kernel's lengths, with every kind of key and value.

use proptest::prelude::*;
use warpline_sort::{Bool, Buffer, Offsets, Resources, SortParams, bf16, f16, segmented_sort_keys};

use crate::check::Case;
use crate::common::{quick, resources};
use crate::oracle::{Key, Pattern, Rules, assert_gathered, offsets_of, sized, validity};

/// Runs form number `form`, on segments with rows before and after them.
fn check<K: Key>(res: &Resources, lengths: &[usize], pattern: Pattern, form: usize, rules: usize) {
    let offsets = offsets_of(3, lengths);
    let keys = pattern.keys::<K>(offsets[lengths.len()] as usize + 2);
    let case = Case { res, keys: &keys, offsets: &offsets, rules: Rules::numbered(rules) };
    println!("{pattern:?}");
    match form % 6 {
        0 => case.pairs::<u32>(false),
        1 => drop(case.order(Some(&validity(keys.len(), 5)))),
        2 => case.pairs::<u64>(true),
        3 => case.keys(false),
        4 => case.wide_order(),
        _ => case.keys(true),
    }
}

/// Every pattern, and at full size every form of each.
fn check_patterns<K: Key>(lengths: &[usize]) {
    let res = resources();
    for (i, pattern) in Pattern::ALL.into_iter().enumerate() {
        for form in i..i + sized(6, 1) {
            check::<K>(&res, lengths, pattern, form, i + form / 2);
        }
    }
}

#[test]
fn every_short_length() {
    let lengths = Vec::from_iter((0..40).map(|i| i % 9).chain(0..=17).chain((0..=34).rev()).chain([0; 70]));
    check_patterns::<u32>(&lengths);
    check_patterns::<f64>(&lengths);
    check_patterns::<i8>(&lengths);
    check_patterns::<f16>(&lengths);
}

#[test]
fn the_edges_of_each_size_class() {
    let lengths =
        Vec::from_iter((6..=sized(12, 10)).flat_map(|class| [(1 << class) - 1, 1 << class, (1 << class) + 1]));
    check_patterns::<f32>(&lengths);
    check_patterns::<i64>(&lengths[9..]);
}

#[test]
fn segments_of_one_length() {
    let res = resources();
    for (i, len) in [1, 8, 16, 17, 32, 200, 1000, 2049, 5000, 16_384].into_iter().enumerate() {
        let lengths = [vec![len; sized(20_000, 1000) / len + 1], vec![len / 3]].concat();
        check::<u32>(&res, &lengths, Pattern::Random, 2 * i, i);
    }
}

#[test]
fn long_segments() {
    check_patterns::<i32>(sized(&[16_385, 3, 0, 33_000, 900], &[16_385, 3]));
}

#[test]
fn long_segments_of_every_width() {
    let res = resources();
    for form in sized(0..6, 1..3) {
        check::<Bool>(&res, &[17_000, 20], Pattern::Extremes, form, form);
        check::<u8>(&res, &[33_000], Pattern::Random, form + 1, form);
        check::<bf16>(&res, &[20, 17_000], Pattern::Random, form, form);
        check::<u64>(&res, &[8193, sized(40_000, 0)], Pattern::Clusters, form, form);
    }
}

#[test]
fn a_long_segment_is_split_by_every_digit() {
    // Each split parts a few rows from the rest, and leaves the others for the next.
    let (res, mut keys) = (resources(), Vec::from_iter((0..17_000u32).map(|i| i * 7 % 256)));
    keys[100..103].copy_from_slice(&[1 << 31, 1 << 23, 1 << 15]);
    let case = Case { res: &res, keys: &keys, offsets: &[0, 17_000], rules: Rules::default() };
    case.pairs::<u16>(false);
    case.order(Some(&Vec::from_iter((0..keys.len()).map(|i| i != 5))));
}

#[test]
fn an_order_of_narrow_keys_is_split_twice() {
    let (res, offsets) = (resources(), offsets_of(2, &[40, 17_000, 600]));
    let mut keys = Vec::from_iter((0..offsets[3] as u32).map(|i| (i * 7 % 256) as u16));
    keys[100] = 1 << 15;
    Case { res: &res, keys: &keys, offsets: &offsets, rules: Rules::default() }.order(None);
    let (keys, valid) =
        (Vec::from_iter(keys.iter().map(|&key| key as u8)), Vec::from_iter(keys.iter().map(|&key| key < 256)));
    Case { res: &res, keys: &keys, offsets: &offsets, rules: Rules::default() }.order(Some(&valid));
}

#[test]
fn long_segments_with_no_null_or_nothing_else() {
    let (res, keys) = (resources(), Pattern::Random.keys::<u16>(33_000));
    let valid = Vec::from_iter((0..33_000).map(|i| i < 16_500));
    Case { res: &res, keys: &keys, offsets: &[0, 16_500, 33_000], rules: Rules::numbered(2) }.order(Some(&valid));
}

#[test]
fn values_of_any_size() {
    let (res, offsets) = (resources(), offsets_of(1, &[5, 12, 70, 1100, 16_400]));
    let keys = Pattern::Random.keys::<u8>(offsets[5] as usize);
    let case = Case { res: &res, keys: &keys, offsets: &offsets, rules: Rules::default() };
    case.pairs::<[u8; 3]>(true);
    case.pairs::<[f32; 3]>(false);
    case.pairs::<u128>(true);
}

#[test]
fn offsets_that_were_not_counted() {
    let (res, offsets) = (resources(), offsets_of(0, &[3, 0, 40, 17_000, 600, 1]));
    let keys = Pattern::Random.keys::<u16>(offsets[6] as usize);
    let (on_device, order) =
        (Buffer::from_host(&res, &offsets).unwrap(), Rules::default().order(&keys, None, &offsets));
    // The second bound makes a GPU count digits in 64 bits.
    for longest in [keys.len(), 1 << 32] {
        let mut sorted = Buffer::from_host(&res, &keys).unwrap();
        // SAFETY: They rise from 0 to the number of keys, which no segment exceeds.
        let unchecked = unsafe { Offsets::new_unchecked(on_device.view(), 0..keys.len(), longest) };
        segmented_sort_keys(&res, sorted.view_mut(), unchecked, &SortParams::new()).unwrap();
        assert_gathered(&sorted.to_vec(&res).unwrap(), &keys, &order, "keys");
    }
}

proptest! {
    #![proptest_config(quick())]

    #[test]
    fn any_mix_of_lengths(
        lengths in prop::collection::vec(
            prop_oneof![20 => 0..20usize, 8 => 20..300usize, 1 => 300..sized(40_000usize, 2500)],
            0..sized(60, 16),
        ),
        pattern in prop::sample::select(&Pattern::ALL[..]),
        key in 0..4,
        form in 0..6usize,
        rules in 0..8usize,
    ) {
        let check = [check::<i8>, check::<f16>, check::<f32>, check::<i64>][key as usize];
        check(&resources(), &lengths, pattern, form, rules);
    }
}
