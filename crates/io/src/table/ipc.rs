//! Arrow IPC, as a file or as a stream. Neither says how many rows it has, so each batch is kept until it is stored.

use super::batch::Batch;
use super::columns::Columns;
use super::damaged;
use super::ipc_file::IpcFile;
use crate::input::Input;
use crate::shards::{Fragment, Sink};
use crate::{Result, VectorReader};

pub(super) fn open<'a>(input: Input<'a>, reader: &VectorReader) -> Result<Vec<Fragment<'a>>> {
    let path = input.path;
    let file = IpcFile::open(&input.file).map_err(|cause| damaged(path, cause))?;
    // pandas gives the columns of an empty table no type.
    if file.is_empty() {
        return Ok(Vec::new());
    }
    let columns = Columns::pick(path, file.schema(), reader)?;
    let (mut fragments, mut first_row, mut dim) = (Vec::new(), 0, None);
    for batch in file.batches(&columns.projection).map_err(|cause| damaged(path, cause))? {
        let (rows, scalar, columns) = (batch.num_rows(), columns.scalar, columns.clone());
        if dim.is_none() {
            dim = Batch { path, columns: &columns, first_row, rows: &batch }.dim()?;
        }
        let decode = move |sink: &mut Sink| Batch { path, columns: &columns, first_row, rows: &batch }.store(sink);
        fragments.push(Fragment::new(path, first_row..first_row + rows, dim, scalar, Box::new(decode)));
        first_row += rows;
    }
    Ok(fragments)
}
