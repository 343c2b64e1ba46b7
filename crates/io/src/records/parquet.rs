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

type Slicer<'a> = Box<dyn Fn(Range<usize>) -> ArrayRef + 'a>;

pub(super) fn write(out: &mut (dyn Write + Send), columns: &[(&str, Cells)]) -> io::Result<()> {
    let len = count_records(columns)?;
    let slicers = Vec::from_iter(columns.iter().map(|&(name, cells)| (name, slicer(cells))));
    let batch = |records: Range<usize>| {
        let arrays = slicers.iter().map(|(name, slice)| (name, slice(records.clone()), false));
        RecordBatch::try_from_iter_with_nullable(arrays).map_err(io::Error::other)
    };
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut writer = ArrowWriter::try_new(out, batch(0..0)?.schema(), Some(properties))?;
    for start in (0..len).step_by(RECORDS_AT_ONCE) {
        writer.write(&batch(start..len.min(start + RECORDS_AT_ONCE))?)?;
    }
    Ok(writer.close().map(drop)?)
}

fn slicer(cells: Cells<'_>) -> Slicer<'_> {
    fn signed(words: impl Iterator<Item = u64>) -> ArrayRef {
        Arc::new(Int64Array::from_iter_values(words.map(|word| word as i64)))
    }
    match cells {
        Cells::Numbers(values) => Box::new(|records| signed(values[records].iter().copied())),
        Cells::F32(values) => Box::new(|records| Arc::new(Float32Array::from(values[records].to_vec()))),
        Cells::F64(values) => Box::new(|records| Arc::new(Float64Array::from(values[records].to_vec()))),
        Cells::Ids(RowIds::Integers(ids), positions) if !RowIds::need_text(ids) => {
            let (words, is_signed) = RowIds::words(ids);
            Box::new(move |records| {
                let chosen = positions[records].iter().map(|&at| words[at as usize]);
                if is_signed { signed(chosen) } else { Arc::new(UInt64Array::from_iter_values(chosen)) }
            })
        }
        Cells::Ids(ids, positions) => {
            let texts = ids.texts();
            Box::new(move |records| {
                Arc::new(LargeStringArray::from_iter_values(positions[records].iter().map(|&at| &texts[at as usize])))
            })
        }
    }
}
