//! Bad arguments.

use warpline_sort::{
    Buffer, Error, SortParams, sort_keys, sort_keys_into, sort_order_into, sort_pairs, sort_pairs_into, table_order,
};

use crate::common::resources;

#[test]
fn bad_arguments_are_named_and_change_nothing() {
    let (res, params) = (resources(), SortParams::new());
    let [mut keys, mut out, mut short] =
        [&[3u32, 1, 2][..], &[7; 3], &[7; 2]].map(|v| Buffer::from_host(&res, v).unwrap());
    for (result, cause) in [
        (sort_pairs(&res, keys.view_mut(), short.view_mut(), &params), "values has 2 elements, but needs 3"),
        (sort_keys_into(&res, keys.view(), short.view_mut(), &params), "keys_out has 2"),
        (
            sort_pairs_into(&res, keys.view(), keys.view(), out.view_mut(), short.view_mut(), &params),
            "values_out has 2",
        ),
        (sort_order_into(&res, &keys, short.view_mut(), &params), "order has 2"),
        (sort_keys(&res, keys.view_mut(), &params.key_bits(33)), "key_bits is 33"),
        (table_order(&res, &[]).map(drop), "at least one column"),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!([keys, out, short].map(|buffer| buffer.to_vec(&res).unwrap()), [&[3, 1, 2][..], &[7; 3], &[7; 2]]);
}

#[test]
fn the_first_key_column_of_another_length_is_named() {
    let res = resources();
    let columns = [3, 3, 4, 2].map(|len| Buffer::filled(&res, len, 0u16).unwrap());
    let error = table_order(&res, &columns.each_ref().map(|column| (column.into(), SortParams::new()))).unwrap_err();
    assert!(matches!(error, Error::InvalidData { position: 2, .. }), "{error}");
    assert!(error.to_string().contains("has 4 rows, but the first has 3"), "{error}");
}
