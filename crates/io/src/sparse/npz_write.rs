//! Writing SciPy's `.npz`.

use std::io::{self, Seek, Write};
use std::iter::repeat;

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::{Layout, Reals, SparseMatrix};
use crate::RowIds;
use crate::binary::npy_header::Header;
use crate::npy_writer::header;

const CHARACTERS_AT_ONCE: usize = 1 << 16;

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
        write_ids(&mut archive, ids)?;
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

fn write_ids(archive: &mut ZipWriter<impl Write + Seek>, ids: &RowIds) -> io::Result<()> {
    if let RowIds::Integers(ids) = ids
        && !RowIds::need_text(ids)
    {
        let (words, signed) = RowIds::words(ids);
        start(archive, "ids", &header(if signed { "i8" } else { "u8" }, &[ids.len()]), size_of_val(&words[..]))?;
        return archive.write_all(bytemuck::cast_slice(&words));
    }
    // NumPy pads every string to the longest, so they are never all held that way.
    let texts = ids.texts();
    let width = texts.iter().map(|text| text.chars().count()).max().unwrap_or(0).max(1);
    start(archive, "ids", &header(&format!("U{width}"), &[texts.len()]), 4 * width * texts.len())?;
    texts.chunks(CHARACTERS_AT_ONCE.div_ceil(width)).try_for_each(|texts| {
        let padded = texts.iter().flat_map(|text| text.chars().map(u32::from).chain(repeat(0)).take(width));
        archive.write_all(bytemuck::cast_slice(&Vec::from_iter(padded)))
    })
}
