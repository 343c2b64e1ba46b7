//! Gather and scatter against indexing a slice.

use std::fmt::Debug;

use warpline_sort::*;

use crate::common::{resources, seeded};

fn plain<T: Plain>(len: usize, seed: u64) -> Vec<T> {
    let words = seeded((len * size_of::<T>()).div_ceil(8), seed);
    bytemuck::cast_slice(&words).chunks_exact(size_of::<T>()).take(len).map(bytemuck::pod_read_unaligned).collect()
}

fn below(len: usize, bound: usize, seed: u64) -> Vec<usize> {
    seeded(len, seed).into_iter().map(|word| word as usize % bound).collect()
}

fn with_nulls(len: usize, seed: u64) -> Vec<Option<i16>> {
    seeded(len, seed).into_iter().map(|word| (word >> 62 != 0).then_some(word as i16)).collect()
}

fn upload<P: Position + TryFrom<usize, Error: Debug>>(res: &Resources, indices: &[usize]) -> Buffer<P> {
    Buffer::from_host(res, &Vec::from_iter(indices.iter().map(|&index| P::try_from(index).unwrap()))).unwrap()
}

fn moves_as_a_loop_does<T: Plain + PartialEq, P: Position + TryFrom<usize, Error: Debug>>(res: &Resources) {
    for (len, rows) in [(0, 5), (1, 1), (1023, 700), (1025, 30), (40, 1500)] {
        let (short, long, indices) = (plain::<T>(len, 1), plain::<T>(rows + 1, 2), below(len, rows, 3));
        let (mut near, mut far) = (Buffer::from_host(res, &short).unwrap(), Buffer::from_host(res, &long).unwrap());
        let on_device = upload::<P>(res, &indices);

        let mut scattered = long.clone();
        indices.iter().zip(&short).for_each(|(&index, &value)| scattered[index + 1] = value);
        scatter_into(res, near.view(), on_device.view(), far.slice_mut(1..), OutOfRange::Error).unwrap();
        assert!(far.to_vec(res).unwrap() == scattered, "{} bytes, {len} into {rows}", size_of::<T>());

        gather_into(res, far.slice(..rows), on_device.view(), near.view_mut()).unwrap();
        let gathered = Vec::from_iter(indices.iter().map(|&index| scattered[index]));
        assert!(near.to_vec(res).unwrap() == gathered, "{} bytes, {len} from {rows}", size_of::<T>());
    }
}

#[test]
fn rows_of_any_size_move_by_indices_of_any_type_and_the_last_source_wins() {
    let res = resources();
    moves_as_a_loop_does::<u8, u32>(&res);
    moves_as_a_loop_does::<u16, i64>(&res);
    moves_as_a_loop_does::<u32, i32>(&res);
    moves_as_a_loop_does::<u64, u64>(&res);
    moves_as_a_loop_does::<u128, u32>(&res);
    moves_as_a_loop_does::<[u8; 3], u32>(&res);
    moves_as_a_loop_does::<[u32; 3], i64>(&res);
    moves_as_a_loop_does::<[u64; 6], i32>(&res);
}

#[test]
fn rows_at_odd_addresses_move_in_narrower_units() {
    let res = resources();
    let (bytes, indices) = (plain::<u8>(1 + 16 * 9, 1), below(300, 9, 2));
    let (values, mut out) = (Buffer::from_host(&res, &bytes).unwrap(), Buffer::filled(&res, 300, [0u8; 16]).unwrap());
    gather_into(&res, values.slice(1..).cast(), upload::<u32>(&res, &indices).view(), out.view_mut()).unwrap();
    let expected = Vec::from_iter(indices.iter().flat_map(|index| &bytes[1 + 16 * index..][..16]).copied());
    assert_eq!(out.to_vec(&res).unwrap().concat(), expected);
}

#[test]
fn an_unchecked_gather_undoes_an_unchecked_scatter() {
    let res = resources();
    let (host, order) = (plain::<u32>(20_011, 1), Vec::from_iter((0..20_011).map(|i| i * 77 % 20_011)));
    let (values, indices) = (Buffer::from_host(&res, &host).unwrap(), upload::<u32>(&res, &order));
    let [mut there, mut back] = [(); 2].map(|()| Buffer::filled(&res, host.len(), 0).unwrap());
    // SAFETY: The indices are a permutation, as 77 and 20,011 have no common factor.
    unsafe {
        scatter_unchecked_into(&res, values.view(), indices.view(), there.view_mut()).unwrap();
        gather_unchecked_into(&res, there.view(), indices.view(), back.view_mut()).unwrap();
    }
    assert_eq!(there.to_vec(&res).unwrap()[77], host[1]);
    assert!(back.to_vec(&res).unwrap() == host);
}

#[test]
fn an_index_out_of_range_is_an_error_that_names_the_lowest_position_and_changes_nothing() {
    let res = resources();
    let mut host = vec![1i32; 5000];
    (host[2049], host[2305], host[4999]) = (-7, 3, 9);
    let indices = Buffer::from_host(&res, &host).unwrap();
    let (mut few, mut many) = (Buffer::filled(&res, 3, 5u8).unwrap(), Buffer::filled(&res, 5000, 6u8).unwrap());
    let problem = "it is -7, but the column has 3 rows".to_owned();
    let expected = Some(Error::invalid_data("indices", 2049, problem));
    assert_eq!(gather(&res, &few, indices.view(), OutOfRange::Error).err(), expected);
    assert_eq!(gather_columns(&res, &[(&few).into()], indices.view(), OutOfRange::Error).err(), expected);
    assert_eq!(gather_into(&res, few.view(), indices.view(), many.view_mut()).err(), expected);
    assert_eq!(scatter(&res, &many, indices.view(), &few, OutOfRange::Error).err(), expected);
    assert_eq!(scatter_into(&res, many.view(), indices.view(), few.view_mut(), OutOfRange::Error).err(), expected);
    assert!(few.to_vec(&res).unwrap() == [5; 3] && many.to_vec(&res).unwrap() == [6; 5000]);

    let message = gather(&res, &few, indices.slice(2050..), OutOfRange::Error).unwrap_err().to_string();
    assert_eq!(message, "invalid indices at position 255: it is 3, but the column has 3 rows");
}

#[test]
fn nulls_move_with_their_rows_and_an_index_out_of_range_can_be_null() {
    let res = resources();
    for (len, rows) in [(0, 0), (5, 0), (33, 900), (1500, 400)] {
        let (sources, target, indices) = (with_nulls(len + 3, 1), with_nulls(rows + 5, 2), below(len, rows + 40, 3));
        let [near, far] = [&sources, &target].map(|rows| ColumnBuffer::from_host(&res, rows).unwrap());
        let (near, far, on_device) = (near.view().slice(3..), far.view().slice(5..), upload::<i64>(&res, &indices));

        let gathered = gather(&res, far, on_device.view(), OutOfRange::Null).unwrap();
        let expected = Vec::from_iter(indices.iter().map(|index| target.get(index + 5).copied().flatten()));
        assert_eq!(gathered.view().to_vec(&res).unwrap(), expected);

        let mut expected = target[5..].to_vec();
        indices.iter().zip(&sources[3..]).filter(|pair| *pair.0 < rows).for_each(|(&to, &row)| expected[to] = row);
        let scattered = scatter(&res, near, on_device.view(), far, OutOfRange::Null).unwrap();
        assert_eq!(scattered.view().to_vec(&res).unwrap(), expected);
    }
}

#[test]
fn a_table_is_gathered_column_by_column() {
    let res = resources();
    let prices = ColumnBuffer::from_host(&res, &[Some(1.5f64), None, Some(4.0)]).unwrap();
    let (ages, order) = (Buffer::from_host(&res, &[7i8, -8, 9]).unwrap(), upload::<u64>(&res, &[2, 1, 1, 0]));
    let table = gather_columns(&res, &[(&prices).into(), (&ages).into()], order.view(), OutOfRange::Error).unwrap();
    assert_eq!(table[0].view().typed::<f64>().unwrap().to_vec(&res).unwrap(), [Some(4.0), None, None, Some(1.5)]);
    let gathered_ages = table[1].view().typed::<i8>().unwrap();
    assert!(gathered_ages.validity().is_none());
    assert_eq!(gathered_ages.values().to_vec(&res).unwrap(), [9, -8, -8, 7]);

    let ragged = gather_columns(&res, &[(&prices).into(), ages.slice(1..).into()], order.view(), OutOfRange::Null);
    assert!(matches!(ragged, Err(Error::InvalidData { what: "columns", position: 1, .. })));
}
