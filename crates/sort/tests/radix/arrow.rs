//! The total order and the place of nulls are Arrow's.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float32Array, Int8Array, UInt32Array};
use arrow_ord::sort::{SortColumn, lexsort_to_indices, sort};
use proptest::prelude::*;
use warpline_sort::{sort_column, table_order};

use crate::common::{quick, resources};
use crate::oracle::{How, awkward, masked};
use crate::tables::Nullable;

fn arrow_options(how: How) -> Option<arrow_schema::SortOptions> {
    Some(arrow_schema::SortOptions { descending: how.descending, nulls_first: how.nulls_first })
}

fn in_total_order(how: usize) -> How {
    How { total_order: true, ..How::numbered(how) }
}

proptest! {
    #![proptest_config(quick())]

    #[test]
    fn a_column_sorts_as_in_arrow(len in 0..500usize, null_quarters in 0..4u64, how in 0..8usize, seed: u64) {
        let res = resources();
        let keys = Nullable::new(&res, &awkward::<f32>(len, seed), null_quarters, in_total_order(how));
        let sorted = sort_column(&res, keys.column(), &keys.how.params()).unwrap().view().to_vec(&res).unwrap();
        let expected = sort(&Float32Array::from(keys.rows), arrow_options(keys.how)).unwrap();
        // Arrow compares arrays by their bits.
        prop_assert_eq!(&(Arc::new(Float32Array::from(sorted)) as ArrayRef), &expected);
    }

    #[test]
    fn a_table_is_ordered_as_in_arrow(len in 1..500usize, hows in [0..8usize, 0..8], seed: u64) {
        let res = resources();
        let first = Nullable::new(&res, &masked::<i8>(len, 0x81, seed), 1, in_total_order(hows[0]));
        let second = Nullable::new(&res, &awkward::<f32>(len, !seed), 1, in_total_order(hows[1]));
        let order = table_order(&res, &[first.key(), second.key()]).unwrap().to_vec(&res).unwrap();
        // Arrow's sort is not stable, so the row's number is its last key.
        let columns = [
            SortColumn { values: Arc::new(Int8Array::from(first.rows)), options: arrow_options(first.how) },
            SortColumn { values: Arc::new(Float32Array::from(second.rows)), options: arrow_options(second.how) },
            SortColumn { values: Arc::new(UInt32Array::from_iter_values(0..len as u32)), options: None },
        ];
        prop_assert_eq!(order, lexsort_to_indices(&columns, None).unwrap().values().to_vec());
    }
}
