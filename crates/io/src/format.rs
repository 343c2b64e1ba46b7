//! What each extension means.

use std::path::Path;

use crate::Error;

/// The type of the numbers in a binary file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    F16,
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
            Self::F16 | Self::U16 | Self::I16 => 2,
            Self::F32 | Self::U32 | Self::I32 => 4,
            Self::F64 | Self::U64 | Self::I64 => 8,
        }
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

/// The error for a path whose extension is none of `extensions`, the formats that hold `what`.
pub(crate) fn unsupported(path: &Path, what: &str, extensions: &str) -> Error {
    let cause = match path.extension() {
        Some(extension) => format!(".{} is not a format for {what}", extension.display()),
        None => "the name has no extension to give its format".into(),
    };
    Error::in_file(path, format!("{cause}; use {extensions}"))
}
