//! Scratch memory, and running out of it.

use warpline_device::testing::fail_each_allocation;
use warpline_sort::{
    Buffer, Device, Offsets, Resources, SortOptions, segmented_sort_keys, segmented_sort_order, segmented_sort_pairs,
    sort_lists,
};

use crate::oracle::{OddColumn, Pattern, offsets_of, validity};

#[test]
fn every_sort_survives_running_out_at_each_allocation() {
    let (device, options) = (Device::from_env().unwrap(), SortOptions::new());
    let res = Resources::new(&device).unwrap();
    let (keys, offsets) = (Pattern::Random.keys::<u8>(16_500), offsets_of(0, &[5, 40, 16_400]));
    let mut pairs = [(); 2].map(|()| Buffer::from_host(&res, &keys).unwrap());
    let (offsets, items) =
        (Buffer::from_host(&res, &offsets).unwrap(), OddColumn::new(&res, &keys[..45], Some(&validity(45, 3))));
    let read = |res: &Resources, [keys, values]: &[Buffer<u8>; 2]| Ok([keys.to_vec(res)?, values.to_vec(res)?]);

    let (checked, _) = fail_each_allocation(&device, &mut pairs, read, |res, _| Offsets::new(res, offsets.view()));
    fail_each_allocation(&device, &mut pairs, read, |res, _| {
        sort_lists(res, items.view(), Offsets::new(res, offsets.slice(..3))?, &options)
    });
    fail_each_allocation(&device, &mut pairs, read, |res, [keys, _]| {
        segmented_sort_order(res, &*keys, checked, &options)
    });
    fail_each_allocation(&device, &mut pairs, read, |res, [keys, values]| {
        segmented_sort_pairs(res, keys.view_mut(), values.view_mut(), checked, &options)
    });
    assert!(pairs[1].slice(45..16_445).to_vec(&res).unwrap().is_sorted());
}

#[test]
fn long_segments_of_words_take_at_most_a_copy_and_a_tenth() {
    let device = Device::from_env().unwrap();
    let res = Resources::new(&device).unwrap();
    for lengths in [[vec![17; 300], vec![16_385]].concat(), vec![16_385; 2]] {
        let offsets = Buffer::from_host(&res, &offsets_of(0, &lengths)).unwrap();
        let offsets = Offsets::new(&res, offsets.view()).unwrap();
        let mut keys = Buffer::filled(&res, offsets.rows().len(), 1u32).unwrap();
        let limited = Resources::new(&device.with_memory_limit(keys.len() * 4 * 11 / 10)).unwrap();
        segmented_sort_keys(&limited, keys.view_mut(), offsets, &SortOptions::new()).unwrap();
    }
}
