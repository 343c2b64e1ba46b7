//! Validating offsets, and refusing what does not fit them.

use warpline_sort::{
    Buffer, Error, Offsets, Position, Resources, SortParams, segmented_sort_keys, segmented_sort_keys_into,
    segmented_sort_order_into, segmented_sort_pairs,
};

use crate::common::resources;
use crate::oracle::with_offsets;

#[track_caller]
fn assert_names(error: Error, expected: usize, words: &str) {
    assert!(matches!(error, Error::InvalidData { position, .. } if position == expected), "{error}");
    assert!(error.to_string().contains(words), "{error}");
}

fn refusal<P: Position>(res: &Resources, offsets: &[P]) -> Error {
    Offsets::new(res, Buffer::from_host(res, offsets).unwrap().view()).unwrap_err()
}

#[test]
fn good_offsets_of_every_type_know_their_rows() {
    fn check<P: Position + From<u8>>(res: &Resources) {
        let buffer = Buffer::from_host(res, &[9, 2, 2, 5, 200].map(P::from)).unwrap();
        let offsets = Offsets::new(res, buffer.slice(1..)).unwrap();
        assert_eq!((offsets.segments(), offsets.rows()), (3, 2..200));
        let none = Offsets::new(res, buffer.slice(..1)).unwrap();
        assert_eq!((none.segments(), none.rows()), (0, 9..9));
    }
    let res = resources();
    [check::<u32>, check::<i32>, check::<u64>, check::<i64>].iter().for_each(|check| check(&res));
    assert_eq!(with_offsets(&res, &[1 << 40, u64::MAX], |offsets| offsets.rows()), 1 << 40..usize::MAX);
}

#[test]
fn offsets_that_decrease_name_the_lowest_position() {
    let res = resources();
    assert_names(refusal(&res, &[0u32, 5, 4, 3]), 2, "4 follows 5");
    for position in [2, 31, 32, 256, 4096, 4997] {
        let mut offsets = Vec::from_iter(0..5000u64);
        (offsets[position], offsets[4999]) = (0, 0);
        assert_names(refusal(&res, &offsets), position, "must not decrease");
    }
}

#[test]
fn negative_or_missing_offsets_are_refused() {
    let res = resources();
    assert_names(refusal(&res, &[-1i32, 3]), 0, "it is -1");
    assert_names(refusal(&res, &[0, 3, i64::MIN, 4]), 2, "negative");
    assert!(refusal::<u32>(&res, &[]).to_string().contains("empty"));
}

#[test]
fn offsets_that_pass_the_end_name_the_first_and_change_nothing() {
    let res = resources();
    let mut keys = Buffer::from_host(&res, &[3u8, 2, 1]).unwrap();
    let sorted = with_offsets(&res, &[0, 2, 3, 4, 9], |offsets| {
        segmented_sort_keys(&res, keys.view_mut(), offsets, &SortParams::new())
    });
    assert_names(sorted.unwrap_err(), 3, "only 3 rows");
    assert_eq!(keys.to_vec(&res).unwrap(), [3, 2, 1]);
}

#[test]
fn columns_of_unequal_length_are_refused() {
    let (res, params) = (resources(), SortParams::new());
    let mut keys = Buffer::from_host(&res, &[3u32, 2, 1]).unwrap();
    let mut short = Buffer::from_host(&res, &[7u32, 8]).unwrap();
    with_offsets(&res, &[0, 2], |offsets| {
        for outcome in [
            segmented_sort_pairs(&res, keys.view_mut(), short.view_mut(), offsets, &params),
            segmented_sort_keys_into(&res, keys.view(), offsets, short.view_mut(), &params),
            segmented_sort_order_into(&res, &keys, offsets, short.view_mut(), &params),
        ] {
            assert!(outcome.unwrap_err().to_string().contains("has 2 elements, but needs 3"));
        }
    });
    assert_eq!((keys.to_vec(&res).unwrap(), short.to_vec(&res).unwrap()), (vec![3, 2, 1], vec![7, 8]));
}
