//! Nulls, against arrow-rs and SQL's truth tables.

use arrow_array::cast::AsArray;
use arrow_array::types::{Int16Type, UInt32Type};
use arrow_array::{Array, BooleanArray, Int16Array, UInt32Array};
use arrow_select::filter::filter;
use proptest::prelude::*;
use warpline_sort::{Bitmap, Bool, Buffer, Column, ColumnBuffer, Plain, Resources, Term};
use warpline_sort::{copy_if, count_selected, evaluate, partition, remove_if, select};

use crate::support::*;

/// An Arrow array's own buffers, with whatever lies under its nulls.
struct Uploaded<T: Plain> {
    values: Buffer<T>,
    validity: Option<(Buffer<u8>, usize)>,
}

impl<T: Plain> Uploaded<T> {
    fn new(res: &Resources, values: &[T], array: &dyn Array) -> Self {
        let validity = array.nulls().map(|nulls| (upload(res, nulls.validity()), nulls.offset()));
        Self { values: upload(res, values), validity }
    }

    fn column(&self) -> Column<'_, T> {
        let bits = self
            .validity
            .as_ref()
            .map(|(bytes, offset)| Bitmap::new(bytes.view(), *offset, self.values.len()).unwrap());
        Column::new(self.values.view(), bits).unwrap()
    }
}

fn rows<T: Plain>(res: &Resources, column: &ColumnBuffer<T>) -> Vec<Option<T>> {
    column.view().to_vec(res).unwrap()
}

/// A row's key, its value and its flag, each of which may be null.
fn tables() -> impl Strategy<Value = Vec<(Option<u32>, Option<i16>, Option<bool>)>> {
    prop::collection::vec(any::<(Option<u32>, Option<i16>, Option<bool>)>(), 0..sized(4000, 1200))
}

proptest! {
    #![proptest_config(quick())]

    #[test]
    fn a_sliced_stencil_selects_as_arrows_filter_does(table in tables(), skip in 0..70usize) {
        let (res, skip) = (resources(), skip.min(table.len()));
        let len = table.len() - skip;
        let values = Int16Array::from_iter(table.iter().map(|row| row.1)).slice(skip, len);
        // A null flag hides a true one.
        let validity = table.iter().map(|row| row.2.is_some()).collect();
        let flags = table.iter().map(|row| row.2.unwrap_or(true)).collect();
        let flags = BooleanArray::new(flags, Some(validity)).slice(skip, len);
        let expected = Vec::from_iter(filter(&values, &flags).unwrap().as_primitive::<Int16Type>());

        let stencil = Uploaded::new(&res, &Vec::from_iter(flags.values().iter().map(Bool::from)), &flags);
        let selected = select(&res, Uploaded::new(&res, values.values(), &values).column(), stencil.column()).unwrap();
        prop_assert_eq!(count_selected(&res, stencil.column()), Ok(expected.len()));
        prop_assert_eq!(rows(&res, &selected), expected);
    }

    #[test]
    fn a_null_predicate_neither_copies_nor_removes(table in tables(), limit: u32) {
        let res = resources();
        let (keys, values): (Vec<_>, Vec<_>) = table.iter().map(|row| (row.0, row.1)).unzip();
        let (key_array, value_array) = (UInt32Array::from(keys.clone()), Int16Array::from(values.clone()));
        let arrow = |flags: &BooleanArray| (
            Vec::from_iter(filter(&key_array, flags).unwrap().as_primitive::<UInt32Type>()),
            Vec::from_iter(filter(&value_array, flags).unwrap().as_primitive::<Int16Type>()),
        );
        let flags = arrow_ord::cmp::lt(&key_array, &UInt32Array::new_scalar(limit)).unwrap();
        let selected = arrow(&flags);
        let others = arrow(&flags.iter().map(|flag| Some(flag != Some(true))).collect());

        let (mut keys, mut values) = (ColumnBuffer::from_host(&res, &keys).unwrap(), ColumnBuffer::from_host(&res, &values).unwrap());
        let read = |(keys, values)| (rows(&res, &keys), rows(&res, &values));
        let (parted, first) = partition(&res, (&keys, &values), |(key, _)| below(key, limit)).unwrap();
        prop_assert_eq!(first, selected.0.len());
        prop_assert_eq!(read(parted), ([&selected.0[..], &others.0].concat(), [&selected.1[..], &others.1].concat()));
        prop_assert_eq!(read(copy_if(&res, (&keys, &values), |(key, _)| below(key, limit)).unwrap()), selected);
        remove_if(&res, (&mut keys, &mut values), |(key, _)| below(key, limit)).unwrap();
        prop_assert_eq!(read((keys, values)), others);
    }
}

#[test]
fn validity_moves_in_place_when_many_tiles_share_each_word() {
    let (res, len) = (resources(), sized(2_000_003, 20_003));
    let keys = payload::<u32>(len, 4);
    let nullable = Vec::from_iter(keys.iter().map(|&key| (key % 3 != 0).then_some(key as u8)));
    for limit in [u32::MAX / 500, u32::MAX / 500 * 499] {
        let (mut column, mut values) = (upload(&res, &keys), ColumnBuffer::from_host(&res, &nullable).unwrap());
        remove_if(&res, (&mut column, &mut values), |(key, _)| below(key, limit)).unwrap();
        assert!(rows(&res, &values) == with_flag(&nullable, &flags_below(&keys, limit), false));
    }
}

#[test]
fn logic_has_three_values_as_in_sql() {
    type Truth = Option<bool>;
    type Case = (fn(&Term<Bool>, &Term<Bool>) -> Term<Bool>, fn(Truth, Truth) -> Truth);
    let cases: [Case; 11] = [
        (|a, b| a & b, |a, b| if a == Some(false) || b == Some(false) { Some(false) } else { a.and(b) }),
        (|a, b| a | b, |a, b| if a == Some(true) || b == Some(true) { Some(true) } else { a.and(b) }),
        (|a, b| a ^ b, |a, b| Some(a? ^ b?)),
        (|a, _| a & false, |_, _| Some(false)),
        (|a, _| !a, |a, _| Some(!a?)),
        (|a, b| a.lt(b), |a, b| Some(!a? & b?)),
        (|a, b| (a.cast::<i8>() + b.cast()).eq(1), |a, b| Some(a? != b?)),
        (|a, b| a.fill_null(b), |a, b| a.or(b)),
        (|a, b| a.if_else(b, !b), |a, b| if a == Some(true) { b } else { Some(!b?) }),
        (|a, _| a.if_else(Term::null(), true), |a, _| (a != Some(true)).then_some(true)),
        (|a, _| a.is_null().is_null().fill_null(true) | a.is_null(), |a, _| Some(a.is_none())),
    ];
    // A null with each byte under it, false, and two bytes that are true.
    let operands = [(0u8, false), (1, false), (0, true), (1, true), (0x80, true)];
    let truth = |(byte, valid): (u8, bool)| valid.then_some(byte != 0);
    let table = Vec::from_iter((0..cases.len() * 25).map(|row| (row / 25, operands[row / 5 % 5], operands[row % 5])));

    let res = resources();
    let column = |rows: Vec<(u8, bool)>| {
        let (bytes, valid): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let validity = warpline_sort::BitmapBuffer::from_host(&res, &valid).unwrap();
        ColumnBuffer::<Bool>::new(upload(&res, bytemuck::cast_slice(&bytes)), Some(validity)).unwrap()
    };
    let (a, b) = (column(table.iter().map(|row| row.1).collect()), column(table.iter().map(|row| row.2).collect()));
    let numbers = upload(&res, &Vec::from_iter(table.iter().map(|row| row.0 as u8)));
    let found = evaluate(&res, (&numbers, &a, &b), |(number, a, b)| {
        (0..).zip(&cases).fold(Term::null(), |others, (i, case)| number.eq(i).if_else(case.0(a, b), others))
    });
    let found = found.unwrap();
    let bytes: Vec<u8> = bytemuck::cast_vec(found.view().values().to_vec(&res).unwrap());
    for ((&(case, a, b), found), byte) in table.iter().zip(rows(&res, &found)).zip(bytes) {
        let expected = cases[case].1(truth(a), truth(b));
        assert_eq!(
            (found.map(bool::from), byte),
            (expected, u8::from(expected == Some(true))),
            "case {case}: {a:?}, {b:?}"
        );
    }
}
