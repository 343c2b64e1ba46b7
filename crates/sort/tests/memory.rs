//! Running out of memory.

use warpline_device::testing::fail_each_allocation;
use warpline_sort::{
    Buffer, Device, Resources, SortOptions, TopKOptions, exclusive_sum, sort_order, sort_pairs, top_k,
};

#[test]
fn every_operation_survives_running_out_at_each_allocation() {
    let device = Device::from_env().unwrap();
    let res = Resources::new(&device).unwrap();
    let falling: Vec<u32> = (0..2500).rev().collect();
    let mut pairs = [(); 2].map(|()| Buffer::from_host(&res, &falling).unwrap());
    let read = |res: &Resources, [keys, values]: &[Buffer<u32>; 2]| Ok([keys.to_vec(res)?, values.to_vec(res)?]);
    let options = SortOptions::new().key_bits(12);

    fail_each_allocation(&device, &mut pairs, read, |res, [keys, _]| exclusive_sum(res, keys.view()));
    fail_each_allocation(&device, &mut pairs, read, |res, [keys, _]| sort_order(res, keys.view(), &options));
    for k in [3, 1100] {
        fail_each_allocation(&device, &mut pairs, read, |res, [keys, _]| {
            top_k(res, keys.view(), 1250, &TopKOptions::smallest(k))
        });
    }
    fail_each_allocation(&device, &mut pairs, read, |res, [keys, values]| {
        sort_pairs(res, keys.view_mut(), values.view_mut(), &options)
    });
    assert_eq!(pairs[1].to_vec(&res).unwrap(), (0..2500).collect::<Vec<_>>());
}
