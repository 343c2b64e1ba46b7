//! Records as a Parquet file.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float32Array, Float64Array, Int64Array, LargeStringArray, RecordBatch, UInt64Array};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::{Cells, count_records};
use crate::RowIds;

const RECORDS_AT_ONCE: usize = 1 << 16;

pub(super) struct Writer<'a> {
    /// Until the first batch gives the columns.
    out: Option<&'a mut (dyn Write + Send)>,
    started: Option<(ArrowWriter<&'a mut (dyn Write + Send)>, Vec<IdType>)>,
}

/// What holds all the ids of a column. Finding out takes a pass over them.
#[derive(Clone, Copy)]
enum IdType {
    Signed,
    Unsigned,
    Text,
}

impl<'a> Writer<'a> {
    pub(super) fn new(out: &'a mut (dyn Write + Send)) -> Self {
        Self { out: Some(out), started: None }
    }

    pub(super) fn write(&mut self, columns: &[(&str, Cells)]) -> io::Result<()> {
        let len = count_records(columns)?;
        let batch = |types: &[IdType], records: Range<usize>| {
            let arrays =
                columns.iter().zip(types).map(|(&(name, cells), &of)| (name, slice(cells, of, records.clone()), false));
            RecordBatch::try_from_iter_with_nullable(arrays).map_err(io::Error::other)
        };
        if let Some(out) = self.out.take() {
            let types = Vec::from_iter(columns.iter().map(|&(_, cells)| IdType::of(cells)));
            let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
            self.started = Some((ArrowWriter::try_new(out, batch(&types, 0..0)?.schema(), Some(properties))?, types));
        }
        let (writer, types) = self.started.as_mut().ok_or_else(unstarted)?;
        for start in (0..len).step_by(RECORDS_AT_ONCE) {
            writer.write(&batch(types, start..len.min(start + RECORDS_AT_ONCE))?)?;
        }
        Ok(())
    }

    pub(super) fn close(self) -> io::Result<()> {
        Ok(self.started.ok_or_else(unstarted)?.0.close().map(drop)?)
    }
}

fn unstarted() -> io::Error {
    io::Error::other("no batch has given the table its columns")
}

impl IdType {
    fn of(cells: Cells) -> Self {
        match cells {
            Cells::Ids(RowIds::Integers(ids), _) if ids.iter().all(|&id| i64::try_from(id).is_ok()) => Self::Signed,
            Cells::Ids(RowIds::Integers(ids), _) if !RowIds::need_text(ids) => Self::Unsigned,
            _ => Self::Text,
        }
    }
}

fn slice(cells: Cells, id_type: IdType, records: Range<usize>) -> ArrayRef {
    match cells {
        Cells::Numbers(values) => {
            Arc::new(Int64Array::from_iter_values(values[records].iter().map(|&word| word as i64)))
        }
        Cells::F32(values) => Arc::new(Float32Array::from(values[records].to_vec())),
        Cells::F64(values) => Arc::new(Float64Array::from(values[records].to_vec())),
        Cells::Ids(RowIds::Integers(ids), positions) => {
            let chosen = positions[records].iter().map(|&at| ids[at as usize]);
            match id_type {
                IdType::Signed => Arc::new(Int64Array::from_iter_values(chosen.map(|id| id as i64))),
                IdType::Unsigned => Arc::new(UInt64Array::from_iter_values(chosen.map(|id| id as u64))),
                IdType::Text => Arc::new(LargeStringArray::from_iter_values(chosen.map(|id| id.to_string()))),
            }
        }
        Cells::Ids(RowIds::Texts(ids), positions) => {
            Arc::new(LargeStringArray::from_iter_values(positions[records].iter().map(|&at| &ids[at as usize])))
        }
    }
}
