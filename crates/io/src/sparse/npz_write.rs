//! Writing SciPy's `.npz`.

use std::io::{self, Seek, Write};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::{Layout, Reals, SparseMatrix};
use crate::RowIds;
use crate::binary::npy_header::Header;
use crate::id_array::IdArray;
use crate::npy_writer::header;

/// `stored` is the matrix, or for CSC its transpose.
pub(super) fn write(
    out: impl Write + Seek,
    stored: &SparseMatrix,
    shape: [usize; 2],
    layout: Layout,
    ids: Option<&RowIds>,
) -> io::Result<()> {
    let mut archive = ZipWriter::new(out);
    if let Some(ids) = ids {
        let ids = IdArray::new(ids);
        start(&mut archive, "ids", &ids.header(), ids.bytes()).and_then(|()| ids.write(&mut archive))?;
    }
    let mut add = |name: &str, header: Vec<u8>, bytes: &[u8]| {
        start(&mut archive, name, &header, bytes.len()).and_then(|()| archive.write_all(bytes))
    };
    add("format", Header::encode("|S3", &[]), format!("{layout:?}").to_lowercase().as_bytes())?;
    add("shape", header("i8", &[2]), bytemuck::cast_slice(&shape.map(|size| size as u64)))?;
    let entries = stored.columns().len();
    match stored.values() {
        Reals::F32(values) => add("data", header("f4", &[entries]), bytemuck::cast_slice(values))?,
        Reals::F64(values) => add("data", header("f8", &[entries]), bytemuck::cast_slice(values))?,
    }
    let is_wide = entries.max(shape[0]).max(shape[1]) > i32::MAX as usize;
    let mut add_indices = |name, indices: &[u64]| match is_wide {
        true => add(name, header("i8", &[indices.len()]), bytemuck::cast_slice(indices)),
        false => {
            let narrow = Vec::from_iter(indices.iter().map(|&index| index as i32));
            add(name, header("i4", &[indices.len()]), bytemuck::cast_slice(&narrow))
        }
    };
    if layout == Layout::Coo {
        add_indices("row", &Vec::from_iter(stored.entry_rows()))?;
        add_indices("col", stored.columns())?;
    } else {
        add_indices("indptr", stored.offsets())?;
        add_indices("indices", stored.columns())?;
    }
    archive.finish()?;
    Ok(())
}

fn start(archive: &mut ZipWriter<impl Write + Seek>, name: &str, header: &[u8], bytes: usize) -> io::Result<()> {
    // The quickest level packs indices nearly as well as the default, in a fraction of the time.
    let options = SimpleFileOptions::default().compression_level(Some(1)).large_file(bytes > i32::MAX as usize);
    archive.start_file(format!("{name}.npy"), options)?;
    archive.write_all(header)
}
