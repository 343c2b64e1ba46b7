//! Arrow IPC, as a file or as a stream. Neither says how many rows it has, so each batch is kept until it is stored.

use std::io::{BufRead, BufReader};

use arrow_array::RecordBatchReader;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::ArrowError;

use super::batch::Batch;
use super::columns::Columns;
use super::damaged;
use super::ipc_sizes::{FILE_MAGIC, check_sizes};
use crate::input::Input;
use crate::shards::{Cells, Piece};
use crate::{Error, Result, Skipped, VectorReader};

pub(super) fn open<'a>(input: Input<'a>, reader: &VectorReader) -> Result<Vec<Piece<'a>>> {
    let path = input.path;
    let open = |projection: Option<Vec<usize>>| batches(&input, projection).map_err(|cause| damaged(path, cause));
    check_sizes(&input.file).map_err(|cause| damaged(path, cause))?;
    let columns = match Columns::pick(&open(None)?.schema(), reader) {
        // pandas gives the columns of an empty table no type.
        Err(_) if open(None)?.all(|batch| batch.is_ok_and(|batch| batch.num_rows() == 0)) => return Ok(Vec::new()),
        columns => columns.map_err(|reason| Error::in_file(path, reason))?,
    };
    let (mut pieces, mut first_row) = (Vec::<Piece>::new(), 0);
    for batch in open(Some(columns.projection.clone()))? {
        let batch = batch.map_err(|cause| damaged(path, format_args!("from row {first_row} on: {cause}")))?;
        let (rows, scalar, columns) = (batch.num_rows(), columns.scalar, columns.clone());
        if rows == 0 {
            continue;
        }
        let first = || Batch { path, columns: &columns, first_row, rows: &batch }.dim();
        let dim = pieces.first().map_or_else(first, |piece| Ok(piece.dim))?;
        let decode = Box::new(move |cells: &mut Cells| {
            let (batch, mut ids) = (Batch { path, columns: &columns, first_row, rows: &batch }, None);
            batch.store(dim, cells).and_then(|()| batch.append_ids(&mut ids)).map(|()| ids)
        });
        pieces.push(Piece {
            path,
            first_row,
            rows,
            dim,
            scalar,
            skipped: Skipped::default(),
            residues: Vec::new(),
            decode,
        });
        first_row += rows;
    }
    Ok(pieces)
}

fn batches(input: &Input<'_>, projection: Option<Vec<usize>>) -> Result<Box<dyn RecordBatchReader>, ArrowError> {
    let mut file = BufReader::new(std::fs::File::open(input.path)?);
    Ok(if file.fill_buf()?.starts_with(FILE_MAGIC) {
        Box::new(FileReader::try_new(file, projection)?)
    } else {
        Box::new(StreamReader::try_new(file, projection)?)
    })
}
