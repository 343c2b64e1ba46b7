//! `sort_lists` against arrow-rs, through the conversions of the example.

use std::sync::Arc;

use arrow_array::types::{Float32Type, Int32Type};
use arrow_array::{Array, ArrayRef, BooleanArray, GenericListArray, ListArray, OffsetSizeTrait, PrimitiveArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::Field;
use proptest::prelude::*;
use warpline_sort::{Position, SortParams};

use crate::common::{quick, resources};
use crate::oracle::{Pattern, Rules, validity};

#[path = "../../examples/sort_lists.rs"]
#[allow(dead_code)]
mod example;

#[test]
fn a_slice_of_lists_sorts_only_its_own() {
    let lists = |lists: &[&[i32]]| {
        ListArray::from_iter_primitive::<Int32Type, _, _>(lists.iter().map(|list| Some(list.iter().copied().map(Some))))
    };
    let middle = lists(&[&[1, 2, 3], &[3, 2, 1, 4, 1], &[5], &[6, 7]]).slice(1, 2);
    let sorted = example::sorted(&resources(), &middle, &SortParams::new()).unwrap();
    assert_eq!(sorted, lists(&[&[1, 1, 2, 3, 4], &[5]]));
}

/// Makes lists of the items, some of them null, and slices off the first and the last.
fn check<O: OffsetSizeTrait + Position>(items: ArrayRef, lengths: &[usize], rules: Rules) {
    let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
    let (offsets, nulls) = (OffsetBuffer::<O>::from_lengths(lengths.iter().copied()), validity(lengths.len(), 4));
    let lists = GenericListArray::new(field, offsets, items, Some(nulls.into())).slice(1, lengths.len() - 2);
    let sorted = example::sorted(&resources(), &lists, &rules.params().total_order()).unwrap();
    sorted.to_data().validate_full().unwrap();
    let options = arrow_schema::SortOptions { descending: rules.descending, nulls_first: rules.nulls_first };
    let expected = lists.iter().map(|list| list.map(|list| arrow_ord::sort::sort(&list, Some(options)).unwrap()));
    assert_eq!(Vec::from_iter(sorted.iter()), Vec::from_iter(expected));
}

proptest! {
    #![proptest_config(quick())]

    #[test]
    fn lists_sort_as_arrow_sorts_each(
        lengths in prop::collection::vec(prop_oneof![4 => 0..12usize, 1 => 12..150usize], 2..14),
        pattern in prop::sample::select(&Pattern::ALL[..]),
        rules in (0..4usize).prop_map(Rules::numbered),
        skipped in 0..11usize,
        has_nulls: bool,
    ) {
        let len: usize = lengths.iter().sum();
        let nulls = has_nulls.then(|| validity(skipped + len, 3).into());
        let floats = PrimitiveArray::<Float32Type>::new(pattern.keys(skipped + len).into(), nulls.clone());
        check::<i32>(Arc::new(floats.slice(skipped, len)), &lengths, rules);
        let booleans = BooleanArray::new(validity(skipped + len, 2).into(), nulls);
        check::<i64>(Arc::new(booleans.slice(skipped, len)), &lengths, rules);
    }
}
