//! Ids in a binary array.

use std::path::Path;

use super::{IdReader, MASK};
use crate::binary::archive::Archive;
use crate::binary::npy::{Flat, Npy};
use crate::format::{ArchiveFormat, Format, Scalar};
use crate::input::Input;
use crate::{Error, Result, RowIds, Setting, read_ids};

pub(super) fn read(path: &Path, reader: &IdReader) -> Result<RowIds> {
    let mut column = reader.column.as_deref();
    let (mut ids, columns) = if let Some(format) = ArchiveFormat::of(path) {
        let mut archive = Archive::open(Input::open(path)?, format)?;
        let named = column.take_if(|_| !reader.takes_all()).map(|name| Ok(name.to_owned()));
        let name = named.unwrap_or_else(|| archive.only(|header| header.shape.len() == 1, "ids"))?;
        archive.read(&name, of_npy)?
    } else if Format::of(path) == Some(Format::Npy) {
        of_npy(Npy::open(Input::open(path)?)?)?
    } else {
        let table = read_ids(path)?;
        (RowIds::Integers(table.values().iter().map(|&id| id.into()).collect()), table.column_count())
    };
    match column.and_then(|number| number.parse::<usize>().ok()) {
        _ if columns == 1 || reader.takes_all() => {}
        Some(number) if (1..=columns).contains(&number) => {
            ids.remove(&Vec::from_iter((0..ids.len()).filter(|at| at % columns + 1 != number)));
        }
        // An array has no index, so one row is a list.
        None if column.is_none() && ids.len() <= columns => {}
        // A second column may be a score or a count, and must not be taken for rows to delete.
        _ => {
            let reason = format!("it has {} rows of {columns} values, but a list is one column", ids.len() / columns);
            return Err(Error::in_file(path, reason).settled_by(Setting::ColumnOrAll));
        }
    }
    Ok(ids)
}

/// The ids row by row, and the number in each row.
pub(crate) fn of_npy(npy: Npy) -> Result<(RowIds, usize)> {
    let (rows, columns) = npy.shape(Flat::Column)?;
    if npy.header.code().starts_with(['U', 'S']) {
        return Ok((RowIds::Texts(npy.strings()?), columns));
    }
    macro_rules! widened {
        ($($variant:ident $type:ty),*) => {
            match npy.header.scalar() {
                // NumPy gives an empty list the type f64.
                _ if rows == 0 || columns == 0 => Vec::new(),
                _ if npy.header.is_boolean() => return Err(npy.unsuitable(MASK)),
                $(Ok(Scalar::$variant) => npy.numbers(Flat::Column)?.convert(|id: $type| Ok(i128::from(id)))?,)*
                Ok(_) => return Err(npy.unsuitable("if they are ids and none was rounded, use .astype('int64')")),
                Err(_) => return Err(npy.unsuitable("ids are integers or strings, so use .astype('int64') or .astype(str)")),
            }
        };
    }
    let ids = widened!(U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64);
    Ok((RowIds::Integers(ids), columns.max(1)))
}
