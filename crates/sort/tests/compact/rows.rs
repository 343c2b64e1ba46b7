//! Which rows are kept, of columns of every width, length and alignment.

use std::fmt::Debug;

use warpline_sort::{AnyColumn, AnyColumnBuffer, Bitmap, BitmapBuffer, Bool, Buffer, Expr, Plain, Resources};
use warpline_sort::{copy_if, copy_if_into, count_if, mark_if, partition, partition_into, remove_if};
use warpline_sort::{
    count_selected, partition_selected, partition_selected_into, remove_selected, select, select_into,
};

use crate::support::*;

const HALF: u32 = 1 << 31;

/// Every operation with a predicate, on views that start `skip` rows in.
fn check_predicates<T: Plain + PartialEq + Debug>(res: &Resources, len: usize, skip: usize, limit: u32) {
    let (all_keys, all_values) = (payload::<u32>(skip + len, len as u64), payload::<T>(skip + len, 1));
    let (mut key_buffer, mut value_buffer) = (upload(res, &all_keys), upload(res, &all_values));
    let (keys, values) = (&all_keys[skip..], &all_values[skip..]);
    let flags = flags_below(keys, limit);
    let case = format!("{len} rows of {} bytes from row {skip}, below {limit}", size_of::<T>());
    let read = |(keys, values): (Buffer<u32>, Buffer<T>)| (keys.to_vec(res).unwrap(), values.to_vec(res).unwrap());

    let columns = (key_buffer.slice(skip..), value_buffer.slice(skip..));
    let copied = read(copy_if(res, columns, |(key, _)| below(key, limit)).unwrap());
    assert!(copied == (with_flag(keys, &flags, true), with_flag(values, &flags, true)), "copy_if: {case}");
    assert_eq!(count_if(res, columns, |(key, _)| below(key, limit)), Ok(count(&flags)), "{case}");
    let (parted, first) = partition(res, columns, |(key, _)| below(key, limit)).unwrap();
    assert!(read(parted) == (partitioned(keys, &flags), partitioned(values, &flags)), "partition: {case}");
    assert_eq!(first, count(&flags), "{case}");

    let columns = (key_buffer.slice_mut(skip..), value_buffer.slice_mut(skip..));
    let left = remove_if(res, columns, |(key, _)| below(key, limit)).unwrap();
    let expected_keys = [&all_keys[..skip], &with_flag(keys, &flags, false), &keys[left..]].concat();
    let expected_values = [&all_values[..skip], &with_flag(values, &flags, false), &values[left..]].concat();
    assert!(read((key_buffer, value_buffer)) == (expected_keys, expected_values), "remove_if: {case}");
}

#[test]
fn every_length_around_a_warp_a_chunk_or_a_tile() {
    let res = resources();
    let edges = sized(&[32, 256, 512, 1024, 4096, 8192, 135_168][..], &[32, 256, 1024]);
    for len in edges.iter().flat_map(|edge| [edge - 1, *edge, edge + 1]).chain([0, 1, sized(3_000_017, 9001)]) {
        check_predicates::<u16>(&res, len, 0, HALF);
    }
}

#[test]
fn none_few_most_or_all_rows_are_selected() {
    let res = resources();
    for limit in [0, u32::MAX / 1000, u32::MAX / 1000 * 999, u32::MAX] {
        check_predicates::<u8>(&res, sized(1_000_003, 5003), 0, limit);
    }
}

#[test]
fn payloads_of_any_width_from_any_row() {
    let (res, len) = (resources(), sized(20_011, 701));
    for skip in [0, 3] {
        check_predicates::<u8>(&res, len, skip, HALF);
        check_predicates::<[u8; 3]>(&res, len, skip, HALF);
        check_predicates::<u64>(&res, len, skip, HALF);
        check_predicates::<[u32; 3]>(&res, len, skip, HALF);
        check_predicates::<[u64; 2]>(&res, len, skip, HALF);
        check_predicates::<[u16; 31]>(&res, len, skip, HALF);
    }
}

#[test]
fn payloads_wider_than_a_pass_or_than_shared_memory() {
    let res = resources();
    check_predicates::<[u64; 16]>(&res, sized(5003, 301), 1, HALF);
    check_predicates::<[[u8; 7]; 19]>(&res, sized(5003, 101), 1, HALF);
    check_predicates::<[[u64; 512]; 64]>(&res, sized(9, 3), 0, HALF);
}

#[test]
fn a_list_of_many_columns_is_known_only_at_run_time() {
    let (res, len) = (resources(), sized(10_007, 401));
    let keys = payload::<u32>(len, 0);
    let flags = flags_below(&keys, HALF);
    let bytes = Vec::from_iter((0..40).map(|seed| payload::<u8>(len, seed)));
    let words = Vec::from_iter((0..30).map(|seed| payload::<i64>(len, seed)));
    let mut table: Vec<AnyColumnBuffer> = bytes.iter().map(|column| upload(&res, column).into()).collect();
    table.extend(words.iter().map(|column| upload(&res, column).into()));
    table.push(upload(&res, &keys).into());
    let predicate = Expr::column(70).lt(HALF);
    let check = |found: &[AnyColumnBuffer], wanted| {
        for (found, bytes) in found.iter().zip(&bytes) {
            assert!(found.view().typed::<u8>().unwrap().values().to_vec(&res) == Ok(with_flag(bytes, &flags, wanted)));
        }
        for (found, words) in found[40..].iter().zip(&words) {
            assert!(found.view().typed::<i64>().unwrap().values().to_vec(&res) == Ok(with_flag(words, &flags, wanted)));
        }
    };

    let views: Vec<AnyColumn<'_>> = table.iter().map(AnyColumnBuffer::view).collect();
    check(&copy_if(&res, &views, |_| &predicate).unwrap(), true);
    assert_eq!(remove_if(&res, &mut table, |columns| columns[70].lt(HALF)), Ok(len - count(&flags)));
    check(&table, false);
}

#[test]
fn stencils_of_bytes_or_of_bits_at_any_offset() {
    let (res, len) = (resources(), sized(100_003, 3001));
    let (values, bytes) =
        (payload::<u64>(len, 1), Vec::from_iter(payload::<u8>(len + 13, 2).iter().map(|byte| byte & 0x82)));
    let flags = Vec::from_iter(bytes.iter().map(|&byte| byte != 0));
    let (booleans, bits) =
        (upload::<Bool>(&res, bytemuck::cast_slice(&bytes)), BitmapBuffer::from_host(&res, &flags).unwrap());
    for skip in [0, 13] {
        let flags = &flags[skip..][..len];
        for stencil in
            [warpline_sort::Stencil::from(booleans.slice(skip..skip + len)), bits.view().slice(skip..skip + len).into()]
        {
            let mut column = upload(&res, &values);
            assert_eq!(count_selected(&res, stencil), Ok(count(flags)));
            assert!(select(&res, &column, stencil).unwrap().to_vec(&res) == Ok(with_flag(&values, flags, true)));
            let (parted, first) = partition_selected(&res, &column, stencil).unwrap();
            assert!((parted.to_vec(&res).unwrap(), first) == (partitioned(&values, flags), count(flags)));
            assert_eq!(remove_selected(&res, &mut column, stencil), Ok(len - count(flags)));
            assert!(column.to_vec(&res) == Ok(with_flag(&values, flags, false)));
        }
    }
}

#[test]
fn outputs_are_buffers_with_room_or_views_whose_other_rows_stay() {
    let (res, len) = (resources(), 1500);
    let keys = payload::<u32>(len, 3);
    let (column, flags) = (upload(&res, &keys), flags_below(&keys, HALF));
    let marks = mark_if(&res, &column, |key| below(key, HALF)).unwrap();
    assert_eq!(Bitmap::to_vec(marks.view(), &res).unwrap(), flags);

    let (selected, parted) = (with_flag(&keys, &flags, true), partitioned(&keys, &flags));
    let mut out = Buffer::<u32>::with_capacity(&res, len).unwrap();
    assert_eq!(partition_into(&res, &column, &mut out, |key| below(key, HALF)), Ok(selected.len()));
    assert_eq!(out.to_vec(&res).unwrap(), parted);
    assert_eq!(copy_if_into(&res, &column, &mut out, |key| below(key, HALF)), Ok(selected.len()));
    assert_eq!(out.to_vec(&res).unwrap(), selected);

    let mut out = Buffer::filled(&res, len + 5, 7u32).unwrap();
    assert_eq!(select_into(&res, &column, &marks, out.slice_mut(1..)), Ok(selected.len()));
    assert_eq!(out.to_vec(&res).unwrap(), [&[7], &selected[..], &vec![7; len + 4 - selected.len()]].concat());
    assert_eq!(partition_selected_into(&res, &column, &marks, out.slice_mut(1..)), Ok(selected.len()));
    assert_eq!(out.to_vec(&res).unwrap(), [&[7], &parted[..], &[7; 4]].concat());
}
