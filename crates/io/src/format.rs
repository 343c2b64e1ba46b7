//! What each extension means.

use std::path::Path;

use bytemuck::pod_read_unaligned as value_of;
use half::{bf16, f16};

use crate::Error;

/// The type of the numbers in a binary file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    F16,
    BF16,
    F32,
    F64,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
}

impl Scalar {
    pub fn bytes(self) -> u64 {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::F16 | Self::BF16 | Self::U16 | Self::I16 => 2,
            Self::F32 | Self::U32 | Self::I32 => 4,
            Self::F64 | Self::U64 | Self::I64 => 8,
        }
    }

    /// Reads one value, in this machine's byte order.
    pub fn widener(self) -> fn(&[u8]) -> f64 {
        match self {
            Self::F16 => |bytes| value_of::<f16>(bytes).into(),
            Self::BF16 => |bytes| value_of::<bf16>(bytes).into(),
            Self::F32 => |bytes| value_of::<f32>(bytes).into(),
            Self::F64 => value_of,
            Self::U8 => |bytes| value_of::<u8>(bytes).into(),
            Self::U16 => |bytes| value_of::<u16>(bytes).into(),
            Self::U32 => |bytes| value_of::<u32>(bytes).into(),
            Self::U64 => |bytes| value_of::<u64>(bytes) as f64,
            Self::I8 => |bytes| value_of::<i8>(bytes).into(),
            Self::I16 => |bytes| value_of::<i16>(bytes).into(),
            Self::I32 => |bytes| value_of::<i32>(bytes).into(),
            Self::I64 => |bytes| value_of::<i64>(bytes) as f64,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Npy,
    /// u32 rows, u32 columns, then the values.
    Bin(Scalar),
    /// Each row is an i32 length, then its values.
    Vecs(Scalar),
    /// Written with this separator, and read with whichever the file has.
    Text(u8),
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "npy" => Self::Npy,
            "fbin" => Self::Bin(Scalar::F32),
            "f16bin" => Self::Bin(Scalar::F16),
            "u8bin" => Self::Bin(Scalar::U8),
            "i8bin" => Self::Bin(Scalar::I8),
            "ibin" => Self::Bin(Scalar::I32),
            "fvecs" => Self::Vecs(Scalar::F32),
            "bvecs" => Self::Vecs(Scalar::U8),
            "ivecs" => Self::Vecs(Scalar::I32),
            "csv" => Self::Text(b','),
            "tsv" | "txt" => Self::Text(b'\t'),
            _ => return None,
        })
    }
}

/// A format of named columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TableFormat {
    Parquet,
    /// Arrow IPC, as a file or as a stream.
    Ipc,
}

impl TableFormat {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "parquet" | "parq" | "pq" => Some(Self::Parquet),
            "arrow" | "arrows" | "feather" | "ipc" => Some(Self::Ipc),
            _ => None,
        }
    }
}

/// Whether the extension of `path` names no binary format.
#[doc(hidden)]
pub fn may_be_text(path: &Path) -> bool {
    matches!(Format::of(path), Some(Format::Text(_)) | None)
        && TableFormat::of(path).is_none()
        && ArchiveFormat::of(path).is_none()
}

/// A format of named arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ArchiveFormat {
    Npz,
    Safetensors,
}

impl ArchiveFormat {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "npz" => Some(Self::Npz),
            "safetensors" => Some(Self::Safetensors),
            _ => None,
        }
    }
}

#[cfg(not(feature = "parquet"))]
pub(crate) fn needs_parquet(path: &Path) -> Error {
    Error::in_file(path, "this format needs the feature `parquet` of warpline-io")
}

/// The error for a path whose extension is none of `extensions`, the formats that hold `what`.
pub(crate) fn unsupported(path: &Path, what: &str, extensions: &str) -> Error {
    let cause = match path.extension() {
        Some(extension) => format!(".{} is not a format for {what}", extension.display()),
        None => "the name has no extension to give its format".into(),
    };
    Error::Extension { path: path.into(), reason: format!("{cause}; use {extensions}") }
}
