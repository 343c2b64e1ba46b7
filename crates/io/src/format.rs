//! What each extension means.

use std::path::Path;

use bytemuck::pod_read_unaligned as value_of;
use half::{bf16, f16};

use crate::Error;

/// Each row is a variant, its type, NumPy's code for it, and the way to an `f64`.
macro_rules! scalars {
    ($($variant:ident $type:ident $code:literal $widen:expr;)*) => {
        /// The type of the numbers in a binary file, which NumPy calls a dtype.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Scalar {
            $($variant,)*
        }

        impl Scalar {
            pub fn from_numpy(code: &str) -> Option<Self> {
                [$(Self::$variant),*].into_iter().find(|scalar| scalar.numpy_code() == code)
            }

            /// Without a byte order.
            pub fn numpy_code(self) -> &'static str {
                [$($code),*][self as usize]
            }

            pub fn name(self) -> &'static str {
                [$(stringify!($type)),*][self as usize]
            }

            pub fn bytes(self) -> u64 {
                [$(size_of::<$type>()),*][self as usize] as u64
            }

            /// Reads one value, in this machine's byte order.
            pub fn widener(self) -> fn(&[u8]) -> f64 {
                match self {
                    $(Self::$variant => |bytes| $widen(value_of::<$type>(bytes)),)*
                }
            }
        }
    };
}

scalars! {
    F16 f16 "f2" f64::from;
    // NumPy has no bf16, and saves that of ml_dtypes and JAX as two raw bytes.
    BF16 bf16 "V2" f64::from;
    F32 f32 "f4" f64::from;
    F64 f64 "f8" f64::from;
    U8 u8 "u1" f64::from;
    U16 u16 "u2" f64::from;
    U32 u32 "u4" f64::from;
    U64 u64 "u8" |value| value as f64;
    I8 i8 "i1" f64::from;
    I16 i16 "i2" f64::from;
    I32 i32 "i4" f64::from;
    I64 i64 "i8" |value| value as f64;
}

impl Scalar {
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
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
