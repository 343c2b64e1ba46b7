//! Parquet. Each row group is a piece, decoded a few rows at a time.

use std::fs::File;
use std::path::Path;

use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};

use super::batch::Batch;
use super::columns::Columns;
use super::{damaged, guarded};
use crate::input::Input;
use crate::shards::{Cells, Piece};
use crate::{Error, Result, RowIds, Skipped, VectorReader};

/// Values decoded at a time: few enough to stay in cache.
const BLOCK: usize = 1 << 16;

struct Group<'a> {
    path: &'a Path,
    footer: ArrowReaderMetadata,
    columns: Columns,
    number: usize,
    first_row: usize,
    rows: usize,
}

pub(super) fn open<'a>(input: Input<'a>, reader: &VectorReader) -> Result<Vec<Piece<'a>>> {
    let path = input.path;
    // Parquet's own types say enough, and the Arrow schema beside them may have types that only its writer knows.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let footer = ArrowReaderMetadata::load(&input.file, options).map_err(|cause| damaged(path, cause))?;
    // pandas gives the columns of an empty table no type.
    if footer.metadata().file_metadata().num_rows() == 0
        && footer.metadata().row_groups().iter().all(|group| group.num_rows() == 0)
    {
        return Ok(Vec::new());
    }
    let columns = Columns::pick(footer.schema(), reader).map_err(|reason| Error::in_file(path, reason))?;
    let (mut pieces, mut first_row) = (Vec::<Piece>::new(), 0usize);
    for (number, group) in footer.metadata().row_groups().iter().enumerate().filter(|(_, group)| group.num_rows() != 0)
    {
        let rows = usize::try_from(group.num_rows()).map_err(|cause| damaged(path, cause))?;
        let group = Group { path, footer: footer.clone(), columns: columns.clone(), number, first_row, rows };
        let dim = pieces.first().map_or_else(|| group.dim(), |piece| Ok(piece.dim))?;
        let decode = Box::new(move |cells: &mut Cells| guarded(path, || group.decode(dim, cells)));
        pieces.push(Piece {
            path,
            first_row,
            rows,
            dim,
            scalar: columns.scalar,
            skipped: Skipped::default(),
            residues: Vec::new(),
            decode,
        });
        first_row = first_row.saturating_add(rows);
    }
    let promised = footer.metadata().file_metadata().num_rows();
    if usize::try_from(promised) != Ok(first_row) {
        return Err(damaged(path, format_args!("it promises {promised} rows, but its row groups have {first_row}")));
    }
    Ok(pieces)
}

impl Group<'_> {
    fn dim(&self) -> Result<usize> {
        let rows =
            self.batches(1)?.next().ok_or_else(|| self.miscounted())?.map_err(|cause| damaged(self.path, cause))?;
        Batch { path: self.path, columns: &self.columns, first_row: self.first_row, rows: &rows }.dim()
    }

    fn decode(&self, dim: usize, cells: &mut Cells) -> Result<Option<RowIds>> {
        let (mut ids, mut done) = (None, 0);
        for rows in self.batches(BLOCK.div_ceil(dim))? {
            let first_row = self.first_row + done;
            let rows = rows.map_err(|cause| damaged(self.path, format_args!("from row {first_row} on: {cause}")))?;
            done += rows.num_rows();
            if done > self.rows {
                break;
            }
            let batch = Batch { path: self.path, columns: &self.columns, first_row, rows: &rows };
            batch.store(dim, cells)?;
            batch.append_ids(&mut ids)?;
        }
        if done == self.rows { Ok(ids) } else { Err(self.miscounted()) }
    }

    /// Each reader opens the file for itself, as handles that are cloned share one position.
    fn batches(&self, rows_at_once: usize) -> Result<ParquetRecordBatchReader> {
        let file = File::open(self.path).map_err(|cause| Error::read(self.path, cause))?;
        let projection = ProjectionMask::roots(self.footer.parquet_schema(), self.columns.projection.iter().copied());
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.footer.clone());
        let builder =
            builder.with_row_groups(vec![self.number]).with_projection(projection).with_batch_size(rows_at_once);
        builder.build().map_err(|cause| damaged(self.path, cause))
    }

    fn miscounted(&self) -> Error {
        damaged(
            self.path,
            format_args!("row group {} does not have the {} rows that it promises", self.number, self.rows),
        )
    }
}
