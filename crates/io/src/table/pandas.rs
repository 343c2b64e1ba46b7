//! The index that pandas saves with a table: as columns, or if it is a range, in the metadata alone.

use arrow_array::Array;
use arrow_schema::Schema;
use serde_json::Value;

use super::ids::ids_of;
use crate::RowIds;

pub(super) fn is_index(column: &str) -> bool {
    column.starts_with("__index_level_")
}

/// Whether the index is a range other than 0, 1, 2...
pub(super) fn has_other_range(schema: &Schema) -> bool {
    let metadata = schema.metadata().get("pandas").and_then(|json| serde_json::from_str::<Value>(json).ok());
    let index = metadata.as_ref().map(|metadata| &metadata["index_columns"][0]);
    index.is_some_and(|index| index["kind"] == "range" && (index["start"] != 0 || index["step"] != 1))
}

/// Whether a column of the index only counts the rows, or repeats their ids.
pub(super) fn adds_nothing(index: &dyn Array, first_row: usize, ids: &dyn Array) -> bool {
    let counts = RowIds::Integers((first_row as i128..).take(index.len()).collect());
    ids_of(index).is_some_and(|index| index == counts || Some(index) == ids_of(ids))
}
