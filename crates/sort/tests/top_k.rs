//! Top-k against a stable sort of each row.

mod common;

use common::{narrowed, quick, resources, seeded};
use proptest::prelude::*;
use warpline_sort::{Buffer, Key, Resources, TopKOptions, top_k, top_k_into};

/// Runs with and without positions.
fn check<K: Key + Ord>(res: &Resources, keys: &[K], row_len: usize, k: usize, largest: bool) {
    let case = format!("n={} key={} row_len={row_len} k={k} largest={largest}", keys.len(), size_of::<K>());
    let (mut best, mut positions) = (Vec::new(), Vec::new());
    for row in keys.chunks(row_len) {
        let mut order: Vec<usize> = (0..row_len).collect();
        order.sort_by(|&a, &b| if largest { row[b].cmp(&row[a]) } else { row[a].cmp(&row[b]) });
        best.extend(order.iter().take(k).map(|&position| row[position]));
        positions.extend(order.iter().take(k).map(|&position| position as u32));
    }
    let keys = Buffer::from_host(res, keys).unwrap();
    let options = if largest { TopKOptions::largest(k) } else { TopKOptions::smallest(k) };

    let found = top_k(res, keys.view(), row_len, &options).unwrap();
    assert!(found.keys().to_vec(res).unwrap() == best, "keys, {case}");
    assert!(found.positions().unwrap().to_vec(res).unwrap() == positions, "positions, {case}");

    let found = top_k(res, keys.view(), row_len, &options.without_positions()).unwrap();
    assert!(found.positions().is_none());
    assert!(found.into_keys().to_vec(res).unwrap() == best, "keys alone, {case}");
}

/// Rows that are random, few-valued, mostly the extreme keys, ascending, descending and all equal.
fn awkward_rows(row_len: usize) -> Vec<u64> {
    let random = seeded(row_len, row_len as u64);
    let mut rows = random.clone();
    rows.extend(random.iter().map(|key| key % 5));
    rows.extend(random.iter().map(|&key| if key % 16 == 0 { key } else { u64::MAX }));
    rows.extend(0..row_len as u64);
    rows.extend((0..row_len as u64).rev());
    rows.extend(vec![0; row_len]);
    rows
}

fn check_awkward(shapes: &[(usize, usize)]) {
    let res = resources();
    for (i, &(row_len, k)) in shapes.iter().enumerate() {
        let rows = awkward_rows(row_len);
        check(&res, &rows, row_len, k, i % 2 == 1);
        check(&res, &narrowed(&rows), row_len, k, i % 2 == 0);
    }
}

#[test]
fn short_rows() {
    check_awkward(&[(1, 1), (12, 10), (16, 16), (32, 40), (33, 10), (64, 64), (65, 1), (127, 127), (128, usize::MAX)]);
}

#[test]
fn long_rows() {
    check_awkward(&[(129, 1), (129, 129), (1024, 1024), (1025, 1024), (2048, 256), (2049, 32), (2500, 160)]);
    check_awkward(&[(4097, 1023), (9000, 3)]);
}

#[test]
fn ties_go_to_the_lower_position_past_two_bytes_of_position() {
    let mut row = vec![1u32; 67_000];
    row[65_400..].fill(2);
    check(&resources(), &row, row.len(), 256, true);
}

#[test]
fn large_k() {
    check_awkward(&[(1025, 1025), (1300, 1100)]);
    check(&resources(), &narrowed(&seeded(9000, 1)), 9000, 5000, false);
}

#[test]
fn nothing_to_select() {
    let res = resources();
    check::<u32>(&res, &[], 7, 3, false);
    check(&res, &[4u32, 2], 2, 0, false);
    let none = Buffer::<u64>::from_host(&res, &[]).unwrap();
    assert_eq!(top_k(&res, none.view(), 0, &TopKOptions::smallest(3)).unwrap().keys().len(), 0);
}

#[test]
fn ragged_rows_and_wrong_outputs_are_refused() {
    let res = resources();
    let keys = Buffer::from_host(&res, &[5u32; 7]).unwrap();
    let options = TopKOptions::smallest(2);
    for row_len in [0, 3] {
        let message = top_k(&res, keys.view(), row_len, &options).unwrap_err().to_string();
        assert!(message.contains("7 keys"), "{message}");
    }
    let mut out = Buffer::from_host(&res, &[9u32; 3]).unwrap();
    assert!(top_k_into(&res, keys.view(), 7, out.view_mut(), None, &options).is_err());
    assert_eq!(out.to_vec(&res).unwrap(), [9; 3]);
}

proptest! {
    #![proptest_config(quick())]

    #[test]
    fn any_shape(
        rows in 1..11usize,
        row_len in prop_oneof![1..140usize, 140..3000usize],
        k in 1..300usize,
        shift in 0..64u32,
        largest: bool,
        seed: u64,
    ) {
        let keys: Vec<u64> = seeded(rows * row_len, seed).iter().map(|key| key >> shift).collect();
        check(&resources(), &keys, row_len, k, largest);
    }
}
