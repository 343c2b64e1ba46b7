//! Taking the vectors and the ids out of decoded rows.

use std::ops::Range;
use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, downcast_integer_array};
use arrow_schema::DataType;

use super::columns::Columns;
use super::damaged;
use crate::shards::Cells;
use crate::{Error, Result, RowIds};

/// At least one row, from `first_row` of its file on.
pub(super) struct Batch<'a> {
    pub path: &'a Path,
    pub columns: &'a Columns,
    pub first_row: usize,
    pub rows: &'a RecordBatch,
}

impl Batch<'_> {
    /// The length of the first vector.
    pub fn dim(&self) -> Result<usize> {
        match self.items_of(0)?.len() {
            0 => Err(self.invalid(0, "the vector is empty; drop that row")),
            dim => Ok(dim),
        }
    }

    pub fn store(&self, dim: usize, cells: &mut Cells) -> Result<()> {
        for row in 0..self.rows.num_rows() {
            let found = self.items_of(row)?.len();
            if found != dim {
                return Err(
                    self.invalid(row, format!("{found} values where row 0 has {dim}; rows must be of one length"))
                );
            }
        }
        let items = self.items().slice(self.items_of(0)?.start, self.rows.num_rows() * dim).to_data();
        if let Some(at) =
            items.nulls().filter(|nulls| nulls.null_count() > 0).and_then(|nulls| nulls.iter().position(|valid| !valid))
        {
            return Err(
                self.invalid(at / dim, format!("item {} of the vector is null; fill it or drop that row", at % dim))
            );
        }
        let width = self.columns.scalar.bytes() as usize;
        let bytes = &items.buffers()[0][items.offset() * width..][..items.len() * width];
        cells.store(self.columns.scalar, bytes).map_err(|(at, reason)| self.invalid(at / dim, reason))
    }

    /// Adds the rows' ids, if they were asked for.
    pub fn append_ids(&self, all: &mut Option<RowIds>) -> Result<()> {
        let Some(name) = &self.columns.ids else { return Ok(()) };
        let column = &self.rows[name.as_str()];
        if let Some(row) = column.logical_nulls().and_then(|nulls| nulls.iter().position(|valid| !valid)) {
            return Err(self.invalid(row, format!("the id in {name:?} is null; fill it or drop that row")));
        }
        let ids = match column.as_any_dictionary_opt() {
            Some(dictionary) => ids_at(dictionary.values(), dictionary.normalized_keys().into_iter()),
            None => ids_at(column, 0..column.len()),
        };
        let ids = ids.ok_or_else(|| damaged(self.path, "the ids are not of their declared type"))?;
        RowIds::append(all, ids).map_err(|reason| Error::in_file(self.path, reason))
    }

    fn lists(&self) -> &ArrayRef {
        &self.rows[self.columns.vectors.as_str()]
    }

    fn items(&self) -> &ArrayRef {
        match self.lists().data_type() {
            DataType::List(_) => self.lists().as_list::<i32>().values(),
            DataType::LargeList(_) => self.lists().as_list::<i64>().values(),
            _ => self.lists().as_fixed_size_list().values(),
        }
    }

    fn items_of(&self, row: usize) -> Result<Range<usize>> {
        let lists = self.lists();
        if lists.is_null(row) {
            return Err(self.invalid(row, format!("the vector in {:?} is null; drop that row", self.columns.vectors)));
        }
        let offset = |row: usize| match lists.data_type() {
            DataType::List(_) => lists.as_list::<i32>().value_offsets()[row] as usize,
            DataType::LargeList(_) => lists.as_list::<i64>().value_offsets()[row] as usize,
            _ => row * lists.as_fixed_size_list().value_length() as usize,
        };
        Ok(offset(row)..offset(row + 1))
    }

    fn invalid(&self, row: usize, reason: impl Into<String>) -> Error {
        Error::in_row(self.path, self.first_row + row, reason)
    }
}

fn ids_at(column: &dyn Array, rows: impl Iterator<Item = usize>) -> Option<RowIds> {
    Some(downcast_integer_array!(
        column => RowIds::Integers(rows.map(|row| column.value(row).into()).collect()),
        DataType::Utf8 => RowIds::Texts(rows.map(|row| column.as_string::<i32>().value(row).into()).collect()),
        DataType::LargeUtf8 => RowIds::Texts(rows.map(|row| column.as_string::<i64>().value(row).into()).collect()),
        DataType::Utf8View => RowIds::Texts(rows.map(|row| column.as_string_view().value(row).into()).collect()),
        _ => return None,
    ))
}
