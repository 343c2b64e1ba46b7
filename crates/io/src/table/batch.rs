//! Taking the vectors and the ids out of decoded rows.

use std::ops::Range;
use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::DataType;

use super::columns::Columns;
use super::{append_ids, ids};
use crate::shards::Sink;
use crate::{Error, Result, Setting};

/// At least one row, from `first_row` of its file on.
pub(super) struct Batch<'a> {
    pub path: &'a Path,
    pub columns: &'a Columns,
    pub first_row: usize,
    pub rows: &'a RecordBatch,
}

impl Batch<'_> {
    /// The length of the first vector that is not passed over.
    pub fn dim(&self) -> Result<Option<usize>> {
        for row in 0..self.rows.num_rows() {
            match self.items_of(row) {
                Ok(items) => return Ok(Some(items.len())),
                Err(reason) => self.pass_over(row, reason)?,
            }
        }
        Ok(None)
    }

    /// Stores each run of valid rows at once, and zeros for the others.
    pub fn store(&self, sink: &mut Sink) -> Result<()> {
        let (dim, scalar, items) = (sink.dim, self.columns.scalar, self.items().to_data());
        let (width, nulls) = (scalar.bytes() as usize, items.nulls().filter(|nulls| nulls.null_count() > 0));
        let store = |sink: &mut Sink, rows: Range<usize>| {
            let start = self.items_of(rows.start).map_or(0, |items| items.start) + items.offset();
            let stored = sink.store(scalar, &items.buffers()[0][start * width..][..rows.len() * dim * width]);
            stored.map_err(|(at, reason)| self.invalid(rows.start + at / dim, reason))
        };
        let mut run = 0..0;
        for row in 0..self.rows.num_rows() {
            let reason = match self.items_of(row) {
                Err(reason) => reason,
                Ok(range) if range.len() != dim => {
                    let reason =
                        format!("{} values where earlier rows have {dim}; rows must be of one length", range.len());
                    return Err(self.invalid(row, reason));
                }
                Ok(mut range) => match nulls.and_then(|nulls| range.position(|at| nulls.is_null(at))) {
                    Some(item) => format!("item {item} of the vector is null; fill it or drop that row"),
                    None => {
                        run.end = row + 1;
                        continue;
                    }
                },
            };
            self.pass_over(row, reason)?;
            Some(run).filter(|run| !run.is_empty()).map_or(Ok(()), |run| store(sink, run))?;
            sink.store(scalar, &vec![0; dim * width]).map_err(|(_, reason)| self.invalid(row, reason))?;
            sink.found.nulls.push(self.first_row + row);
            run = row + 1..row + 1;
        }
        Some(run).filter(|run| !run.is_empty()).map_or(Ok(()), |run| store(sink, run))?;
        self.store_ids(sink)
    }

    fn store_ids(&self, sink: &mut Sink) -> Result<()> {
        let Some(name) = &self.columns.ids else { return Ok(()) };
        let column = &self.rows[name.as_str()];
        for row in ids::null_rows(column) {
            self.pass_over(row, format!("the id in {name:?} is null; fill it or drop that row"))?;
            sink.found.nulls.push(self.first_row + row);
        }
        append_ids(self.path, column, &mut sink.found.ids)
    }

    /// Refuses the row, unless invalid ones are to be passed over.
    fn pass_over(&self, row: usize, reason: String) -> Result<()> {
        if self.columns.skips_invalid {
            Ok(())
        } else {
            Err(self.invalid(row, reason).settled_by(Setting::SkipInvalid))
        }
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

    fn items_of(&self, row: usize) -> Result<Range<usize>, String> {
        let lists = self.lists();
        if lists.is_null(row) {
            return Err(format!("the vector in {:?} is null; drop that row", self.columns.vectors));
        }
        let offset = |row: usize| match lists.data_type() {
            DataType::List(_) => lists.as_list::<i32>().value_offsets()[row] as usize,
            DataType::LargeList(_) => lists.as_list::<i64>().value_offsets()[row] as usize,
            _ => row * lists.as_fixed_size_list().value_length() as usize,
        };
        Some(offset(row)..offset(row + 1))
            .filter(|items| !items.is_empty())
            .ok_or_else(|| "the vector is empty; drop that row".into())
    }

    fn invalid(&self, row: usize, reason: impl Into<String>) -> Error {
        Error::in_row(self.path, self.first_row + row, reason)
    }
}
