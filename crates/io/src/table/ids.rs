//! A table's column of ids.

use arrow_array::cast::AsArray;
use arrow_array::{Array, downcast_integer_array};
use arrow_schema::DataType;

use crate::RowIds;

pub(super) fn holds_ids(column: &DataType) -> bool {
    match column {
        DataType::Dictionary(_, values) => holds_ids(values),
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View | DataType::FixedSizeBinary(16) => true,
        _ => column.is_integer(),
    }
}

pub(super) fn null_rows(column: &dyn Array) -> Vec<usize> {
    let nulls = column.logical_nulls().filter(|nulls| nulls.null_count() > 0);
    nulls.iter().flat_map(|nulls| (0..nulls.len()).filter(|&row| nulls.is_null(row))).collect()
}

/// A null row gets an arbitrary id.
pub(super) fn ids_of(column: &dyn Array) -> Option<RowIds> {
    match column.as_any_dictionary_opt() {
        Some(dictionary) if dictionary.values().is_empty() => {
            ids_of(&arrow_array::new_null_array(dictionary.values().data_type(), column.len()))
        }
        Some(dictionary) => ids_at(dictionary.values(), dictionary.normalized_keys().into_iter()),
        None => ids_at(column, 0..column.len()),
    }
}

fn ids_at(column: &dyn Array, rows: impl Iterator<Item = usize>) -> Option<RowIds> {
    Some(downcast_integer_array!(
        column => RowIds::Integers(rows.map(|row| column.value(row).into()).collect()),
        DataType::Utf8 => RowIds::Texts(rows.map(|row| column.as_string::<i32>().value(row).into()).collect()),
        DataType::LargeUtf8 => RowIds::Texts(rows.map(|row| column.as_string::<i64>().value(row).into()).collect()),
        DataType::Utf8View => RowIds::Texts(rows.map(|row| column.as_string_view().value(row).into()).collect()),
        DataType::FixedSizeBinary(16) => {
            RowIds::Texts(rows.map(|row| uuid(column.as_fixed_size_binary().value(row))).collect())
        }
        _ => return None,
    ))
}

/// In the usual form: 8-4-4-4-12 digits, in lower case.
fn uuid(bytes: &[u8]) -> String {
    let digits = format!("{:032x}", bytes.iter().fold(0u128, |all, &byte| all << 8 | u128::from(byte)));
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digits[part]).join("-")
}
