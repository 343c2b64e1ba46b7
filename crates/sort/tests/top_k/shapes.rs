//! Every kernel's shapes, with every kind of key.

use proptest::prelude::*;
use warpline_sort::{Resources, f16};

use crate::check::Case;
use crate::common::{quick, resources};
use crate::oracle::{Key, Pattern, for_each_type, offsets_of, sized, validity};

/// Each shape has a row of each pattern, and at full size, every form.
fn check_rows<K: Key>(res: &Resources, shapes: &[(usize, usize)]) {
    for (i, &(row_len, k)) in shapes.iter().enumerate() {
        let keys = Pattern::ALL.map(|pattern| pattern.keys::<K>(row_len)).concat();
        for form in i..i + sized(4, 1) {
            Case { res, keys: &keys, valid: None, k, form }.rows(row_len);
        }
    }
}

#[test]
fn short_rows() {
    let shapes = [(1, 1), (12, 10), (16, 16), (32, 40), (33, 10), (64, 64), (65, 1), (127, 127), (128, usize::MAX)];
    check_rows::<u64>(&resources(), &shapes);
    check_rows::<f32>(&resources(), &shapes);
}

#[test]
fn long_rows() {
    let shapes = [(129, 1), (129, 129), (1024, 257), (1025, 30), (2049, 32), (2500, 160), (sized(40_000, 4200), 3)];
    check_rows::<u64>(&resources(), &shapes);
    check_rows::<f32>(&resources(), &shapes);
}

#[test]
fn every_type() {
    let res = resources();
    for_each_type!(check_rows(&res, &[(20, 7), (1100, 5)]));
}

#[test]
fn a_column_of_several_levels() {
    let (res, len) = (resources(), sized(600_000, 35_000));
    for (form, pattern) in Pattern::ALL.into_iter().enumerate().step_by(sized(1, 3)) {
        let (keys, valid) = (pattern.keys::<i32>(len), (form % 3 == 0).then(|| validity(len, 2)));
        let case = Case { res: &res, keys: &keys, valid: valid.as_deref(), k: 9, form };
        case.rows(len);
        // With more segments than the GPU has room for, blocks start from fewer nodes, a level higher.
        case.segments(&offsets_of(7, &[vec![len - 500], vec![1; 200]].concat()));
    }
}

#[test]
fn a_block_sorts_as_many_results_as_it_has_threads() {
    let res = resources();
    for (form, k) in [15, 16, 17, 257, 1000, 1024, 1025].into_iter().enumerate() {
        let keys = Pattern::ALL[form % Pattern::ALL.len()].keys::<f32>(4200);
        Case { res: &res, keys: &keys, valid: None, k, form }.rows(keys.len());
    }
}

#[test]
fn large_k() {
    let res = resources();
    // More candidates than shared memory holds, and then more than are worth selecting among.
    let keys = Pattern::NearTies.keys::<f64>(31_000);
    Case { res: &res, keys: &keys, valid: None, k: 940, form: 1 }.rows(keys.len());
    Case { res: &res, keys: &keys[..3000], valid: None, k: usize::MAX, form: 0 }.rows(1500);
    let keys = Pattern::Random.keys::<u8>(132_000);
    Case { res: &res, keys: &keys, valid: None, k: 70_000, form: 0 }.rows(keys.len());
}

#[test]
fn a_large_k_of_a_few_long_segments() {
    fn check<K: Key>(res: &Resources, pattern: Pattern, form: usize) {
        let (len, k) = sized((1_200_000, 1100), (36_000, 1030));
        let keys = pattern.keys::<K>(len);
        // Half the rows are null, or so many that some nulls are selected.
        let valid = [None, Some(validity(len, 2)), Some((0..len).map(|row| row % (len / 700) == 3).collect())];
        let case = Case { res, keys: &keys, valid: valid[form % 3].as_deref(), k, form };
        case.segments(sized(&[7, 9, 9, 40_000, len as u64 - 3], &[7, len as u64 - 3]));
        if form == 0 {
            Case { k: len / 8, ..case }.rows(len / sized(4, 1));
        }
    }
    let (res, checks) = (resources(), [check::<f32>, check::<i64>, check::<f16>, check::<u8>, check::<f64>]);
    for (form, pattern) in Pattern::ALL.into_iter().enumerate() {
        checks[form % checks.len()](&res, pattern, form);
    }
}

#[test]
fn segments_of_every_scale() {
    let (res, offsets) = (resources(), offsets_of(5, &[0, 3, 1024, 1025, 0, 40, 17_000, 1, 25_000]));
    let keys = Pattern::Random.keys::<f16>(offsets[9] as usize + 3);
    for (form, k) in [(0, 2), (1, 600)] {
        Case { res: &res, keys: &keys, valid: None, k, form }.segments(&offsets);
    }
}

fn check_segments<K: Key>(lengths: &[usize], pattern: Pattern, nulls: u64, k: usize, form: usize) {
    let offsets = offsets_of(form, lengths);
    let keys = pattern.keys::<K>(offsets[lengths.len()] as usize + 1);
    let valid = (nulls < 4).then(|| validity(keys.len(), nulls));
    Case { res: &resources(), keys: &keys, valid: valid.as_deref(), k, form }.segments(&offsets);
}

proptest! {
    #![proptest_config(quick())]

    #[test]
    fn any_segments(
        lengths in prop::collection::vec(prop_oneof![4 => 0..40usize, 1 => 40..sized(30_000usize, 3000)], 0..10),
        pattern in prop::sample::select(&Pattern::ALL[..]),
        key in 0..4usize,
        nulls in 1..7u64,
        k in prop_oneof![3 => 1..20usize, 1 => 20..400usize],
        form in 0..8usize,
    ) {
        let check = [check_segments::<i8>, check_segments::<f16>, check_segments::<f32>, check_segments::<i64>][key];
        check(&lengths, pattern, nulls, k, form);
    }
}
