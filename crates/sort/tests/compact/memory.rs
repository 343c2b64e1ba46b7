//! Scratch memory, and running out of it.

use warpline_device::testing::fail_each_allocation;
use warpline_sort::{Buffer, ColumnBuffer, Device, Resources};
use warpline_sort::{copy_if, count_if, evaluate, mark_if, partition, remove_if, remove_selected, select, unique};

use crate::support::*;

#[test]
fn every_operation_survives_running_out_at_each_allocation() {
    type Table = (Buffer<u32>, ColumnBuffer<u16>, Buffer<[u64; 32]>);
    let device = Device::from_env().unwrap();
    let res = Resources::new(&device).unwrap();
    let nullable = Vec::from_iter((0..200).map(|row| (row % 3 != 0).then_some(row)));
    let keys = upload(&res, &Vec::from_iter(0..200));
    let mut table: Table = (keys, ColumnBuffer::from_host(&res, &nullable).unwrap(), upload(&res, &payload(200, 1)));
    let marks = mark_if(&res, &table.0, |key| below(key, 10)).unwrap();
    let read = |res: &Resources, (a, b, c): &Table| Ok((a.to_vec(res)?, b.view().to_vec(res)?, c.to_vec(res)?));

    fail_each_allocation(&device, &mut table, read, |res, (a, b, _)| copy_if(res, (&*a, &*b), |(a, _)| below(a, 10)));
    fail_each_allocation(&device, &mut table, read, |res, (a, b, _)| partition(res, (&*a, &*b), |(a, _)| below(a, 10)));
    fail_each_allocation(&device, &mut table, read, |res, (a, ..)| count_if(res, &*a, |a| below(a, 10)));
    fail_each_allocation(&device, &mut table, read, |res, (a, ..)| mark_if(res, &*a, |a| below(a, 10)));
    fail_each_allocation(&device, &mut table, read, |res, (_, b, _)| evaluate(res, &*b, |b| b + 1));
    fail_each_allocation(&device, &mut table, read, |res, (_, b, c)| select(res, (&*b, &*c), &marks));
    fail_each_allocation(&device, &mut table, read, |res, (_, b, _)| unique(res, &*b));
    fail_each_allocation(&device, &mut table, read, |res, (a, b, c)| remove_selected(res, (a, b, c), &marks));
    fail_each_allocation(&device, &mut table, read, |res, (a, b, _)| remove_if(res, (a, b), |(a, _)| below(a, 50)));
    assert_eq!(table.0.to_vec(&res).unwrap(), Vec::from_iter(50..200));
    assert_eq!(table.1.view().to_vec(&res).unwrap(), nullable[50..]);
}

#[test]
fn removing_from_nullable_bytes_takes_under_one_percent_of_scratch() {
    let (res, len) = (resources(), sized(3_000_000, 450_000));
    let rows = Vec::from_iter(payload::<u8>(len, 1).into_iter().map(|byte| (byte > 9).then_some(byte)));
    let flags = Vec::from_iter(rows.iter().map(|row| row.is_some_and(|byte| byte % 16 != 0)));
    let mut column = ColumnBuffer::from_host(&res, &rows).unwrap();
    let marks = warpline_sort::BitmapBuffer::from_host(&res, &flags).unwrap();
    let limited = Resources::new(&res.device().with_memory_limit(len / 100)).unwrap();
    remove_selected(&limited, &mut column, &marks).unwrap();
    assert!(column.view().to_vec(&res).unwrap() == with_flag(&rows, &flags, false));
}

#[test]
fn a_sparse_copy_gives_back_its_spare_capacity() {
    let res = resources();
    let copy = copy_if(&res, &upload(&res, &Vec::from_iter(0..1000)), |key| below(key, 10)).unwrap();
    assert_eq!((copy.to_vec(&res).unwrap(), copy.capacity()), (Vec::from_iter(0..10), 10));
}
