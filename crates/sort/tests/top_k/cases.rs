//! Inputs on which other libraries have gone wrong, bad input, and running out of memory.

use warpline_device::testing::fail_each_allocation;
use warpline_sort::{Buffer, Device, Error, Offsets, Resources, TopKParams, segmented_top_k, top_k, top_k_into};

use crate::check::Case;
use crate::common::resources;
use crate::oracle::{Key, OddColumn, Pattern, sized, validity, with_offsets};

fn largest<'a, K: Key>(res: &'a Resources, keys: &'a [K], k: usize) -> Case<'a, K> {
    Case { res, keys, valid: None, k, form: 1 }
}

#[test]
fn short_and_empty_segments_give_what_they_have() {
    let res = resources();
    let best = largest(&res, &[3i32, 1, 2, 5], 2).segments(&[0, 3, 3, 4]);
    assert_eq!(best.keys().to_vec(&res).unwrap(), [3, 2, 5]);
    assert_eq!(best.offsets().unwrap().to_vec(&res).unwrap(), [0, 2, 2, 3]);
}

#[test]
fn ties_go_to_the_lower_position_and_never_to_padding() {
    let (res, low) = (resources(), f32::NEG_INFINITY);
    let best = largest(&res, &[0.5, low, low, low, low], 3).rows(5);
    assert_eq!(best.positions().unwrap().to_vec(&res).unwrap(), [0, 1, 2]);
    let best = largest(&res, &[3u8, 2, 3, 2, 1, 1], 2).rows(6);
    assert_eq!(best.positions().unwrap().to_vec(&res).unwrap(), [0, 2]);

    let mut row = vec![1u32; 140_000];
    row[131_000..].fill(2);
    largest(&res, &row, 256).rows(row.len());
}

#[test]
fn nulls_lose_even_to_the_worst_key() {
    let (res, keys) = (resources(), vec![u64::MAX; 18_000]);
    // Whole stretches of nulls come before each key.
    let valid = Vec::from_iter((0..keys.len()).map(|row| row % 700 == 699));
    for (row_len, k) in [(6000, 3), (6000, 20), (900, 2), (30, 4)] {
        Case { res: &res, keys: &keys, valid: Some(&valid), k, form: 0 }.rows(row_len);
    }
}

#[test]
fn nothing_to_select() {
    let res = resources();
    largest::<u32>(&res, &[], 3).rows(7);
    largest(&res, &[4u32, 2], 0).rows(2);
    largest(&res, &[4u32, 2], 0).segments(&[0, 2]);
    largest(&res, &[4u32, 2], 5).segments(&[1]);
    let none = Buffer::<u64>::from_host(&res, &[]).unwrap();
    assert_eq!(top_k(&res, &none, 0, &TopKParams::smallest(3)).unwrap().keys().len(), 0);
}

#[test]
fn outputs_are_filled_if_they_fit_and_otherwise_left_alone() {
    let (res, params) = (resources(), TopKParams::smallest(2));
    let keys = Buffer::from_host(&res, &[5u32, 3, 9, 3, 8, 7, 6]).unwrap();
    let [mut out, mut positions] = [(); 2].map(|()| Buffer::from_host(&res, &[9u32; 3]).unwrap());
    assert!(top_k_into(&res, keys.view(), 7, out.view_mut(), None, &params).is_err());
    assert!(top_k_into(&res, keys.view(), 7, out.slice_mut(1..), Some(positions.view_mut()), &params).is_err());
    assert_eq!(out.to_vec(&res).unwrap(), [9; 3]);
    top_k_into(&res, keys.view(), 7, out.slice_mut(1..), Some(positions.slice_mut(..2)), &params).unwrap();
    assert_eq!([out, positions].map(|out| out.to_vec(&res).unwrap()), [[9, 3, 3], [1, 3, 9]]);
}

#[test]
fn ragged_rows_and_offsets_past_the_end_are_refused() {
    let (res, params) = (resources(), TopKParams::smallest(2));
    let keys = Buffer::from_host(&res, &[5u32; 7]).unwrap();
    for row_len in [0, 3] {
        let message = top_k(&res, &keys, row_len, &params).unwrap_err().to_string();
        assert!(message.contains("7 keys"), "{message}");
    }
    let error = with_offsets(&res, &[0, 7, 8], |offsets| segmented_top_k(&res, &keys, offsets, &params)).unwrap_err();
    assert!(matches!(error, Error::InvalidData { position: 2, .. }), "{error}");
}

#[test]
fn every_selection_survives_running_out_at_each_allocation() {
    let device = Device::from_env().unwrap();
    let res = Resources::new(&device).unwrap();
    let mut keys = OddColumn::new(&res, &Pattern::Random.keys::<u32>(3300), Some(&validity(3300, 3)));
    let offsets = Buffer::from_host(&res, &[0, 5, 5, 1200]).unwrap();
    let (offsets, params) = (Offsets::new(&res, offsets.view()).unwrap(), TopKParams::smallest(3));
    let read = |res: &Resources, keys: &OddColumn<u32>| keys.view().to_vec(res);
    fail_each_allocation(&device, &mut keys, read, |res, keys| top_k(res, keys.view(), 1100, &params));
    fail_each_allocation(&device, &mut keys, read, |res, keys| top_k(res, keys.view().slice(..60), 20, &params));
    fail_each_allocation(&device, &mut keys, read, |res, keys| segmented_top_k(res, keys.view(), offsets, &params));
}

#[test]
fn the_memory_limit_covers_a_selection_into_given_outputs() {
    let (res, len, params) = (resources(), 140_000, TopKParams::smallest(100));
    let keys = Buffer::from_host(&res, &Pattern::Random.keys::<u32>(len)).unwrap();
    let mut out = Buffer::filled(&res, 100, 0).unwrap();
    let mut select = |limit| {
        let limited = Resources::new(&res.device().with_memory_limit(limit)).unwrap();
        top_k_into(&limited, keys.view(), len, out.view_mut(), None, &params)
    };
    assert!(matches!(select(500), Err(Error::OutOfMemory { .. })));
    select(len / 7).unwrap();
}

#[test]
fn the_peak_of_memory_does_not_depend_on_how_threads_overlap() {
    let (res, len) = (resources(), sized(20_000, 600));
    let keys = Buffer::from_host(&res, &Pattern::Random.keys::<u32>(len)).unwrap();
    let peak = |_| {
        let counted = Resources::new(&res.device().with_memory_limit(usize::MAX)).unwrap().with_threads(4).unwrap();
        top_k(&counted, &keys, 200, &TopKParams::smallest(50)).unwrap();
        counted.device().peak_bytes()
    };
    let peaks = Vec::from_iter((0..sized(200, 2)).map(peak));
    assert!(peaks.iter().all(|&peak| peak == peaks[0]), "{peaks:?}");
}

#[test]
#[ignore = "needs a GPU with 5 GiB"]
fn a_column_of_more_than_2_to_the_32_bytes() {
    let (res, len) = (resources(), sized((1 << 32) + 5, 40_000));
    let mut keys = Buffer::filled(&res, len, 7u8).unwrap();
    for (row, key) in [(3, 9), (len / 2, 200), (len - 6, 8), (len - 1, 100)] {
        keys.slice_mut(row..=row).fill(&res, key).unwrap();
    }
    let params = TopKParams::largest(5);
    let best = top_k(&res, &keys, len, &params.without_positions()).unwrap();
    assert_eq!(best.keys().to_vec(&res).unwrap(), [200, 100, 9, 8, 7]);
    assert_eq!(top_k(&res, &keys, len, &params).is_err(), len > 1 << 32);
    let best = top_k(&res, keys.slice(5..), len - 5, &params).unwrap();
    assert_eq!(
        best.positions().unwrap().to_vec(&res).unwrap(),
        [len / 2 - 5, len - 6, len - 11, 0, 1].map(|row| row as u32)
    );
}
