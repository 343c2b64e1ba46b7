use std::path::{Path, PathBuf};

use bytemuck::Pod;
use half::f16;

use crate::binary::{Array, npy::Flat};
use crate::format::{Format, Scalar, unsupported};
use crate::input::Input;
use crate::narrowing::Narrowing;
use crate::text::{self, Coordinates};
use crate::{Error, Result, RowIds, Skipped, blur};

pub(crate) const EXTENSIONS: &str =
    ".npy, .parquet, .arrow, .csv, .tsv, .txt, .fvecs, .bvecs, .ivecs, .fbin, .f16bin, .u8bin, .i8bin or .ibin";

/// The values of all rows, one row after another.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Values {
    /// From f32, f64, integers wider than a byte, and text.
    F32(Vec<f32>),
    /// From f16.
    F16(Vec<f16>),
    /// From u8 and booleans.
    U8(Vec<u8>),
    /// From i8.
    I8(Vec<i8>),
}

impl Values {
    pub(crate) fn as_bytes(&self) -> (Scalar, &[u8]) {
        match self {
            Self::F32(values) => (Scalar::F32, bytemuck::cast_slice(values)),
            Self::F16(values) => (Scalar::F16, bytemuck::cast_slice(values)),
            Self::U8(values) => (Scalar::U8, values),
            Self::I8(values) => (Scalar::I8, bytemuck::cast_slice(values)),
        }
    }
}

/// The rows of a vector file, or of a folder of them.
#[derive(Clone, Debug)]
pub struct Vectors {
    rows: usize,
    dim: usize,
    values: Values,
    pub(crate) skipped: Skipped,
    pub(crate) ids: Option<RowIds>,
    pub(crate) shards: Vec<(PathBuf, usize)>,
    pub(crate) ignored: Vec<PathBuf>,
    /// What rounding took from each row, until the whole set has been judged.
    pub(crate) residues: Vec<f64>,
}

impl Vectors {
    pub(crate) fn new(rows: usize, dim: usize, values: Values) -> Self {
        let (shards, ignored, residues) = Default::default();
        Self { rows, dim, values, skipped: Skipped::default(), ids: None, shards, ignored, residues }
    }

    /// Refuses a set whose rows were rounded too much.
    pub(crate) fn check_rounding(mut self, path: &Path) -> Result<Self> {
        if let Values::F32(values) = &self.values {
            let judged = blur::check(values, self.dim, &std::mem::take(&mut self.residues));
            judged.map_err(|(row, reason)| Error::in_row(path, row, reason))?;
        }
        Ok(self)
    }

    /// The number of vectors, which only a binary file's header can give as 0.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The length of each vector: at least 1.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The `rows() * dim()` values.
    pub fn values(&self) -> &Values {
        &self.values
    }

    /// The values, without a copy.
    pub fn into_values(self) -> Values {
        self.values
    }

    /// The parts of a text file that were not data.
    pub fn skipped(&self) -> &Skipped {
        &self.skipped
    }

    /// Each row's id, if [`VectorReader::id_column`](crate::VectorReader::id_column) named a column.
    pub fn ids(&self) -> Option<&RowIds> {
        self.ids.as_ref()
    }

    /// Each shard of a folder, with the number that its first row has in the whole.
    pub fn shards(&self) -> &[(PathBuf, usize)] {
        &self.shards
    }

    /// The files in a folder that were not taken as shards, other than marker and hidden files.
    pub fn ignored_files(&self) -> &[PathBuf] {
        &self.ignored
    }
}

/// Reads a file that holds nothing but vectors.
pub(crate) fn read_plain(path: &Path) -> Result<Vectors> {
    let input = Input::open(path)?;
    let array = match Format::of(path).ok_or_else(|| unsupported(path, "vectors", EXTENSIONS))? {
        Format::Npy => Array::npy(input, Flat::Row)?,
        Format::Bin(scalar) => Array::bin(input, scalar)?,
        Format::Vecs(scalar) => Array::vecs(input, scalar)?,
        Format::Text(_) => {
            let text::Table { values, columns, skipped, residues } = text::read(input, Coordinates::default())?;
            return Ok(Vectors {
                skipped,
                residues,
                ..Vectors::new(values.len() / columns, columns, Values::F32(values))
            });
        }
    };
    let (rows, dim) = array.shape();
    let values = match array.scalar() {
        Scalar::F32 => Values::F32(array.read()?),
        Scalar::F16 => Values::F16(array.read()?),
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
    Ok(Vectors { residues: narrowing.into_residues(), ..Vectors::new(rows, dim, values) })
}
