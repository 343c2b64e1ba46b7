//! Reading one file of vectors that is not a table.

use std::path::Path;

use bytemuck::Pod;

use crate::binary::Array;
use crate::binary::archive::Archive;
use crate::binary::npy::{Flat, Npy};
use crate::format::{ArchiveFormat, Format, Scalar, unsupported};
use crate::id_list::array::of_npy;
use crate::input::Input;
use crate::narrowing::Narrowing;
use crate::text::{self, Coordinates};
use crate::vectors::EXTENSIONS;
use crate::{Error, Result, Values, VectorReader, Vectors};

/// `is_followed` if the rows of another shard come next.
pub(crate) fn read(path: &Path, reader: &VectorReader, is_followed: bool) -> Result<Vectors> {
    let input = Input::open(path)?;
    if let Some(format) = ArchiveFormat::of(path) {
        return of_archive(path, Archive::open(input, format)?, reader);
    }
    Format::of(path).ok_or_else(|| unsupported(path, "vectors", EXTENSIONS))?;
    if let Some(name) = &reader.id_column {
        let reason = format!("only Parquet, Arrow, .npz and .safetensors files have a column {name:?} to give ids");
        return Err(Error::in_file(path, reason));
    }
    if let Some(array) = open_array(path)? {
        return of_array(array);
    }
    let (header, index_columns, keeps_missing) = (reader.header, reader.index_columns, reader.skips_invalid);
    let options = text::Options { header, index_columns, keeps_missing, is_followed };
    let text::Table { values, columns, skipped, residuals } = text::read(input, Coordinates::default(), options)?;
    Ok(Vectors { skipped, residuals, ..Vectors::new(values.len() / columns, columns, Values::F32(values)) })
}

/// The file's array, if it is one array of numbers and nothing else.
pub(crate) fn open_array(path: &Path) -> Result<Option<Array<'_>>> {
    match Format::of(path) {
        Some(Format::Npy) => Npy::open(Input::open(path)?)?.numbers(Flat::Row).map(Some),
        Some(Format::Bin(scalar)) => Array::bin(Input::open(path)?, scalar).map(Some),
        Some(Format::Vecs(scalar)) => Array::vecs(Input::open(path)?, scalar).map(Some),
        Some(Format::Text(_)) | None => Ok(None),
    }
}

fn of_archive(path: &Path, mut archive: Archive, reader: &VectorReader) -> Result<Vectors> {
    let only = || archive.only(|header| header.shape.len() == 2 && header.scalar().is_ok(), "vectors");
    let name = reader.column.clone().map_or_else(only, Ok)?;
    let mut vectors = archive.read(&name, |npy| of_array(npy.numbers(Flat::Row)?))?;
    if let Some(name) = &reader.id_column {
        let (ids, rows) = (archive.read(name, of_npy)?.0, vectors.rows());
        if ids.len() != rows {
            return Err(Error::in_file(path, format!("the array {name:?} has {} ids for {rows} vectors", ids.len())));
        }
        vectors.ids = Some(ids);
    }
    Ok(vectors)
}

pub(crate) fn of_array(array: Array) -> Result<Vectors> {
    let (rows, dim) = array.shape();
    let values = match array.scalar() {
        Scalar::F32 => Values::F32(array.read()?),
        Scalar::F16 => Values::F16(array.read()?),
        Scalar::BF16 => Values::BF16(array.read()?),
        Scalar::U8 => Values::U8(array.read()?),
        Scalar::I8 => Values::I8(array.read()?),
        Scalar::F64 => return narrowed(array, |value: f64| value),
        Scalar::U16 => Values::F32(array.convert(|value: u16| Ok(value.into()))?),
        Scalar::I16 => Values::F32(array.convert(|value: i16| Ok(value.into()))?),
        Scalar::U32 => return narrowed(array, |value: u32| value.into()),
        Scalar::I32 => return narrowed(array, |value: i32| value.into()),
        Scalar::U64 => return narrowed(array, |value: u64| value as f64),
        Scalar::I64 => return narrowed(array, |value: i64| value as f64),
    };
    Ok(Vectors::new(rows, dim, values))
}

fn narrowed<S: Pod>(array: Array, widen: impl Fn(S) -> f64) -> Result<Vectors> {
    let (rows, dim) = array.shape();
    let mut narrowing = Narrowing::new(array.scalar(), dim);
    let values = Values::F32(array.convert(|value| narrowing.narrow(widen(value)))?);
    Ok(Vectors { residuals: narrowing.into_residuals(), ..Vectors::new(rows, dim, values) })
}
