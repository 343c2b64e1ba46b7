//! The first row of each run.

use proptest::prelude::*;
use warpline_sort::{Bool, Buffer, Column, ColumnBuffer, f16, unique, unique_by_key, unique_by_key_into, unique_into};

use crate::support::*;

fn firsts<K: PartialEq>(keys: &[K]) -> Vec<bool> {
    (0..keys.len()).map(|row| row == 0 || keys[row] != keys[row - 1]).collect()
}

proptest! {
    #![proptest_config(quick())]

    #[test]
    fn runs_of_several_keys_with_nulls(runs in prop::collection::vec((prop::option::of(0..2i64), 0..2u16, 1..300usize), 0..16)) {
        let res = resources();
        let keys = Vec::from_iter(runs.iter().flat_map(|&(a, b, len)| std::iter::repeat_n((a, b), len)));
        let (a, b): (Vec<_>, Vec<_>) = keys.iter().copied().unzip();
        // What lies under a null must not part two rows.
        let hidden = Vec::from_iter(a.iter().zip(0..).map(|(key, row)| key.unwrap_or(row)));
        let (hidden, nulls) = (upload(&res, &hidden), ColumnBuffer::from_host(&res, &a).unwrap());
        let column = Column::new(hidden.view(), nulls.view().validity()).unwrap();
        let numbers = Vec::from_iter(0..keys.len() as u32);

        let ((found_a, found_b), found) = unique_by_key(&res, (column, &upload(&res, &b)), &upload(&res, &numbers)).unwrap();
        let firsts = firsts(&keys);
        prop_assert_eq!(found.to_vec(&res).unwrap(), with_flag(&numbers, &firsts, true));
        prop_assert_eq!(found_a.view().to_vec(&res).unwrap(), with_flag(&a, &firsts, true));
        prop_assert_eq!(found_b.to_vec(&res).unwrap(), with_flag(&b, &firsts, true));
    }
}

#[test]
fn nans_zeros_and_true_bytes_tie_and_the_first_keeps_its_bits() {
    let res = resources();
    let singles = [-0.0, 0.0, -f32::NAN, f32::NAN, f32::INFINITY, 0.0, -0.0];
    let found = unique(&res, &upload(&res, &singles)).unwrap().to_vec(&res).unwrap();
    assert_eq!(Vec::from_iter(found.iter().map(|key| key.to_bits())), [0, 2, 4, 5].map(|row| singles[row].to_bits()));
    assert_eq!(unique(&res, &upload(&res, &singles.map(f64::from))).unwrap().len(), 4);
    assert_eq!(unique(&res, &upload(&res, &singles.map(f16::from_f32))).unwrap().len(), 4);
    assert_eq!(unique(&res, &upload::<Bool>(&res, bytemuck::cast_slice(&[2u8, 1, 0, 0, 255]))).unwrap().len(), 3);
}

#[test]
fn runs_that_end_on_or_cross_the_edges_of_tiles() {
    let (res, len) = (resources(), sized(1_500_000, 9000));
    for run in [1, 256, 1000, len] {
        let keys = Vec::from_iter((0..len).map(|row| (row / run) as u8));
        let mut out = Buffer::<u8>::with_capacity(&res, len).unwrap();
        assert_eq!(unique_into(&res, &upload(&res, &keys), &mut out), Ok(len.div_ceil(run)));
        assert!(out.to_vec(&res).unwrap() == with_flag(&keys, &firsts(&keys), true), "runs of {run}");
    }
}

#[test]
fn values_too_wide_for_one_pass_follow_their_keys() {
    let (res, len) = (resources(), 2500);
    let (keys, values) = (Vec::from_iter((0..len as u32).map(|row| row / 3)), payload::<[u64; 16]>(len, 5));
    let mut out =
        (Buffer::<u32>::with_capacity(&res, len).unwrap(), Buffer::<[u64; 16]>::with_capacity(&res, len).unwrap());
    unique_by_key_into(&res, &upload(&res, &keys), &upload(&res, &values), (&mut out.0, &mut out.1)).unwrap();
    assert!(out.1.to_vec(&res).unwrap() == with_flag(&values, &firsts(&keys), true));
    assert_eq!(out.0.to_vec(&res).unwrap(), Vec::from_iter(0..len.div_ceil(3) as u32));
}
