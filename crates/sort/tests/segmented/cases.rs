//! Inputs on which other libraries have gone wrong.

use warpline_sort::{Bool, Buffer, Resources, SortParams, segmented_sort_keys};

use crate::check::Case;
use crate::common::resources;
use crate::oracle::{Key, Pattern, Rules, for_each_type, offsets_of, sized, validity, with_offsets};

const GROUPS: &str = "10011 11111 11100 00100 11111 11010 1111110100";

fn groups() -> (Vec<bool>, Vec<u64>) {
    let lengths = Vec::from_iter(GROUPS.split(' ').map(str::len));
    (GROUPS.bytes().filter(|&c| c != b' ').map(|c| c == b'1').collect(), offsets_of(0, &lengths))
}

#[test]
fn lists_of_booleans_keep_their_stable_order() {
    let (bits, offsets) = groups();
    let keys = Vec::from_iter(bits.into_iter().map(Bool::from));
    let order = Case { res: &resources(), keys: &keys, offsets: &offsets, rules: Rules::default() }.order(None);
    let expected = [
        1, 2, 0, 3, 4, 5, 6, 7, 8, 9, 13, 14, 10, 11, 12, 15, 16, 18, 19, 17, 20, 21, 22, 23, 24, 27, 29, 25, 26, 28,
        36, 38, 39, 30, 31, 32, 33, 34, 35, 37,
    ];
    assert_eq!(order, expected);
}

#[test]
fn padding_never_sorts_into_a_segment_of_extreme_keys() {
    fn check<K: Key>(res: &Resources) {
        let (bits, offsets) = groups();
        // The least and greatest of unsigned, of signed, and of floats in total order.
        let top = 1 << (8 * size_of::<K>() - 1);
        for (i, (low, high)) in [(0, u64::MAX), (top, top - 1), (u64::MAX, top - 1)].into_iter().enumerate() {
            let keys = Vec::from_iter(bits.iter().map(|&bit| K::from_word(if bit { high } else { low })));
            for rules in (0..4).map(|n| Rules::numbered(n + i / 2 * 4)) {
                let case = Case { res, keys: &keys, offsets: &offsets, rules };
                case.order(None);
                case.order(Some(&validity(keys.len(), 3)));
            }
        }
        let offsets = offsets_of(0, &[17, 100, sized(1500, 0)]);
        let keys = Pattern::Extremes.keys::<K>(offsets[3] as usize);
        for n in [0, 3, 5, 6] {
            let valid = (n % 3 == 0).then(|| validity(keys.len(), 4));
            Case { res, keys: &keys, offsets: &offsets, rules: Rules::numbered(n) }.order(valid.as_deref());
        }
    }
    let res = resources();
    for_each_type!(check(&res));
}

#[test]
fn nans_of_both_signs_come_last_at_every_length() {
    let (res, offsets) = (resources(), offsets_of(0, &[5, 50, 500, sized(50_000, 17_000)]));
    let keys =
        Vec::from_iter((0..offsets[4]).map(|i| [f32::NAN, i as f32, -f32::NAN, -0.5, f32::INFINITY][i as usize % 5]));
    let mut sorted = Buffer::from_host(&res, &keys).unwrap();
    with_offsets(&res, &offsets, |offsets| segmented_sort_keys(&res, sorted.view_mut(), offsets, &SortParams::new()))
        .unwrap();
    let sorted = sorted.to_vec(&res).unwrap();
    for segment in offsets.windows(2).map(|ends| &sorted[ends[0] as usize..ends[1] as usize]) {
        let (numbers, nans) = segment.split_at(segment.len() / 5 * 3);
        assert!(numbers.is_sorted());
        assert!(
            nans.chunks(2)
                .all(|pair| pair[0].to_bits() == f32::NAN.to_bits() && pair[1].to_bits() == (-f32::NAN).to_bits())
        );
    }
}

#[test]
fn zeros_of_both_signs_tie_and_keep_their_bits() {
    let (res, offsets) = (resources(), offsets_of(0, &[3, 40]));
    let keys = Vec::from_iter((0..43).map(|i| if i % 2 == 0 { 0.0f64 } else { -0.0 }));
    let case = Case { res: &res, keys: &keys, offsets: &offsets, rules: Rules::default() };
    assert_eq!(case.order(None), Vec::from_iter(0..43));
    case.pairs::<u32>(true);
}

#[test]
fn rows_outside_the_offsets_stay_put() {
    let (res, keys) = (resources(), [9u32, 8, 7, 6, 5, 4, 3, 2, 1, 0]);
    let mut sorted = Buffer::from_host(&res, &keys).unwrap();
    with_offsets(&res, &[3, 7], |offsets| segmented_sort_keys(&res, sorted.view_mut(), offsets, &SortParams::new()))
        .unwrap();
    assert_eq!(sorted.to_vec(&res).unwrap(), [9, 8, 7, 3, 4, 5, 6, 2, 1, 0]);
    for offsets in [&[3, 7][..], &[4], &[10, 10], &[0, 0, 0]] {
        let case = Case { res: &res, keys: &keys, offsets, rules: Rules::default() };
        case.keys(false);
        case.pairs::<[u8; 3]>(false);
        case.order(None);
        case.wide_order();
    }
    Case::<u32> { res: &res, keys: &[], offsets: &[0, 0], rules: Rules::default() }.order(Some(&[]));
}
