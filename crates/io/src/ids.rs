//! Tables of ids, such as ground truth.

use std::path::Path;

use crate::binary::Array;
use crate::binary::npy::{Flat, Npy};
use crate::format::{Format, Scalar, unsupported};
use crate::input::Input;
use crate::text::{self, WholeNumbers};
use crate::{Result, Skipped, sniff};

pub(crate) const EXTENSIONS: &str = ".npy, .ibin, .ivecs, .csv, .tsv or .txt";

/// A table of ids, such as each query's true neighbours. A plain list is one column.
#[derive(Clone, Debug)]
pub struct Ids {
    columns: usize,
    values: Vec<u64>,
    skipped: Skipped,
}

impl Ids {
    /// Stands for a missing hit, which a file holds as -1 or as the largest u32 or u64.
    pub const MISSING: u64 = u64::MAX;

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    /// The ids in each row: at least 1.
    pub fn column_count(&self) -> usize {
        self.columns
    }

    /// The ids, one row after another.
    pub fn values(&self) -> &[u64] {
        &self.values
    }

    /// The parts of a text file that were not data.
    pub fn skipped(&self) -> &Skipped {
        &self.skipped
    }
}

/// Reads `.npy`, `.ivecs` or `.ibin` (with or without distances after the ids), and text under any unknown extension.
///
/// A first line of `0,1,2,...` is data here, for those are likely ids. Empty or blank text is a list of none.
///
/// ```
/// # use warpline_io::{Ids, read_ids};
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("truth.csv");
/// std::fs::write(&path, "4,2\n7,-1\n")?;
/// let truth = read_ids(&path)?;
/// assert_eq!((truth.column_count(), truth.values()), (2, &[4, 2, 7, Ids::MISSING][..]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_ids(path: impl AsRef<Path>) -> Result<Ids> {
    read(path.as_ref()).map_err(sniff::explain)
}

fn read(path: &Path) -> Result<Ids> {
    let format = Format::of(path);
    let is_text = matches!(format, Some(Format::Text(_)) | None);
    let input = if is_text { Input::open_even_if_empty(path) } else { Input::open(path) }?;
    let array = match format {
        Some(Format::Npy) => match Npy::open(input)? {
            npy if npy.header.is_boolean() => return Err(npy.unsuitable(crate::id_list::MASK)),
            npy if npy.header.scalar().is_ok_and(|scalar| !scalar.is_float()) => npy.numbers(Flat::Column)?,
            npy => return Err(npy.unsuitable("a table of ids must be of an integer type")),
        },
        Some(Format::Bin(Scalar::I32)) => Array::bin(input, Scalar::I32)?,
        Some(Format::Vecs(Scalar::I32)) => Array::vecs(input, Scalar::I32)?,
        Some(Format::Bin(_) | Format::Vecs(_)) => return Err(unsupported(path, "ids", EXTENSIONS)),
        Some(Format::Text(_)) | None => {
            let text::Table { values, columns, skipped, .. } =
                text::read(input, WholeNumbers, text::Options::default())?;
            return Ok(Ids { columns, values, skipped });
        }
    };
    let (_, columns) = array.shape();
    // The ids of an .ibin are unsigned, so that they reach four billion rows.
    let scalar = if matches!(format, Some(Format::Bin(_))) { Scalar::U32 } else { array.scalar() };
    let values = match scalar {
        Scalar::U64 => array.read()?,
        Scalar::U32 => array.convert(|id: u32| Ok(if id == u32::MAX { Ids::MISSING } else { id.into() }))?,
        Scalar::U16 => array.convert(|id: u16| Ok(id.into()))?,
        Scalar::U8 => array.convert(|id: u8| Ok(id.into()))?,
        Scalar::I64 => array.convert(from_signed)?,
        Scalar::I32 => array.convert(|id: i32| from_signed(id.into()))?,
        Scalar::I16 => array.convert(|id: i16| from_signed(id.into()))?,
        Scalar::I8 => array.convert(|id: i8| from_signed(id.into()))?,
        Scalar::F16 | Scalar::BF16 | Scalar::F32 | Scalar::F64 => unreachable!("floats were refused"),
    };
    Ok(Ids { columns, values, skipped: Skipped::default() })
}

pub(crate) fn from_signed(id: i64) -> Result<u64, String> {
    match id {
        -1 => Ok(Ids::MISSING),
        _ => u64::try_from(id).map_err(|_| format!("the id {id} is negative; only -1, for a missing hit, may be")),
    }
}
