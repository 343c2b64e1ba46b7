//! How much scratch memory a sort takes, and what happens when there is not enough.

use std::sync::Arc;

use warpline_device::{memory::Counted, testing::fail_each_allocation};
use warpline_sort::{
    Buffer, Device, Plain, Resources, Result, SortParams, sort_column, sort_keys, sort_order, sort_order_into,
    sort_pairs, sort_pairs_into, table_order,
};

use crate::common::resources;
use crate::large::sized;
use crate::oracle::{How, Key, MANY, masked, values};
use crate::tables::Nullable;

/// The copy of the data, and a tenth beside it. A sort of under 512 KiB may take 8 KiB more.
#[track_caller]
fn assert_scratch_within(data_bytes: usize, run: &mut dyn FnMut(&Resources) -> Result<()>) {
    let device = Device::from_env().unwrap();
    let memory = Arc::new(Counted::new(device.memory()));
    run(&Resources::new(&device.with_memory(memory.clone())).unwrap()).unwrap();
    let (peak, most) =
        (memory.peak_bytes(), data_bytes + data_bytes / 10 + if data_bytes < 512 << 10 { 8 << 10 } else { 0 });
    assert!(peak <= most, "{peak} bytes of scratch, where the most is {most}");
}

fn check_scratch<K: Key, V: Plain>(len: usize) {
    let (res, params) = (resources(), SortParams::new());
    let mut keys = Buffer::from_host(&res, &masked::<K>(len, 1, 1)).unwrap();
    let mut payload = Buffer::from_host(&res, &values::<V>(len)).unwrap();
    let mut order = Buffer::filled(&res, len, 0u32).unwrap();
    let (key_bytes, value_bytes) = (len * size_of::<K>(), len * size_of::<V>());
    assert_scratch_within(2 * key_bytes + 4 * len, &mut |res| sort_order_into(res, &keys, order.view_mut(), &params));
    assert_scratch_within(key_bytes + value_bytes, &mut |res| {
        sort_pairs(res, keys.view_mut(), payload.view_mut(), &params)
    });
    assert_scratch_within(key_bytes, &mut |res| sort_keys(res, keys.view_mut(), &params));
}

#[test]
fn scratch_is_one_copy_of_the_data_and_a_tenth() {
    for &len in sized(&[MANY + 1, 44_000, 66_000, 270_000, 530_000, 3_000_000][..], &[MANY + 1]) {
        check_scratch::<u8, u8>(len);
        check_scratch::<u16, u64>(len);
        check_scratch::<u32, [u32; 4]>(len);
        check_scratch::<u64, u32>(len);
    }
}

#[test]
fn every_sort_survives_running_out_at_each_allocation() {
    type Inputs = (Buffer<u32>, Buffer<u16>, Buffer<[u8; 3]>);
    let (res, len, params) = (resources(), MANY + 1, SortParams::new());
    let keys = masked::<u32>(len, 0xf0, 2);
    let nullable = Nullable::new(&res, &keys, 1, How::default());
    type Sort<'a> = &'a dyn Fn(&Resources, &mut Inputs) -> Result<()>;
    let sorts: [Sort; 7] = [
        &|res, (keys, ..)| sort_keys(res, keys.view_mut(), &params),
        &|res, (keys, narrow, _)| sort_pairs(res, keys.view_mut(), narrow.view_mut(), &params),
        &|res, (keys, _, odd)| sort_pairs(res, keys.view_mut(), odd.view_mut(), &params),
        &|res, (keys, _, odd)| {
            let (mut keys_out, mut out) = (Buffer::filled(res, len, 0)?, Buffer::filled(res, len, [0; 3])?);
            sort_pairs_into(res, keys.view(), odd.view(), keys_out.view_mut(), out.view_mut(), &params)
        },
        &|res, (keys, ..)| sort_order(res, keys.view(), &params).map(drop),
        &|res, _| sort_column(res, nullable.column().slice(..100), &params).map(drop),
        &|res, (keys, narrow, _)| {
            table_order(res, &[(keys.slice(..100).into(), params), (narrow.slice(..100).into(), params)]).map(drop)
        },
    ];
    let read = |res: &Resources, (a, b, c): &Inputs| Ok((a.to_vec(res)?, b.to_vec(res)?, c.to_vec(res)?));
    for sort in sorts {
        let (narrow, odd) = (Buffer::from_host(&res, &values(len)), Buffer::from_host(&res, &values(len)));
        let mut inputs = (Buffer::from_host(&res, &keys).unwrap(), narrow.unwrap(), odd.unwrap());
        let ((), allocations) = fail_each_allocation(res.device(), &mut inputs, read, sort);
        assert!(allocations > 0);
    }
}
