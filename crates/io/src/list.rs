//! Arrays of one dimension that keep their type, such as keys to sort.

use std::path::Path;

use half::f16;

use crate::binary::Array;
use crate::binary::npy::{Flat, Npy};
use crate::format::{Format, Scalar, unsupported};
use crate::input::Input;
use crate::{Error, Result, sniff};

macro_rules! lists {
    ($($variant:ident $type:ident),*) => {
        /// Values of one of NumPy's types.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum List {
            /// Booleans, a byte each. Any byte but 0 is true.
            Bool(Vec<u8>),
            /// `datetime64` or `timedelta64`: NumPy's code for the type, such as `M8[ns]`, and the counts of its unit.
            /// `i64::MIN` is NaT.
            Times(String, Vec<i64>),
            $(#[doc = concat!("`", stringify!($type), "`")] $variant(Vec<$type>),)*
        }

        impl List {
            fn read(array: Array<'_>) -> Result<Self> {
                Ok(match array.scalar() {
                    $(Scalar::$variant => Self::$variant(array.read()?),)*
                    Scalar::BF16 => unreachable!("bf16 was refused"),
                })
            }

            /// NumPy's name for the type, less its byte order, then the number of values, and their bytes.
            pub(crate) fn parts(&self) -> (&str, usize, &[u8]) {
                match self {
                    Self::Bool(values) => ("b1", values.len(), values),
                    Self::Times(code, values) => (code, values.len(), bytemuck::cast_slice(values)),
                    $(Self::$variant(values) => (Scalar::$variant.numpy_code(), values.len(), bytemuck::cast_slice(values)),)*
                }
            }
        }

        $(impl From<Vec<$type>> for List {
            fn from(values: Vec<$type>) -> Self {
                Self::$variant(values)
            }
        })*
    };
}

lists!(U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64, F16 f16, F32 f32, F64 f64);

/// Reads a `.npy` of one dimension, or of one row or one column.
///
/// ```
/// # use warpline_io::{List, NpyWriter, read_list};
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("keys.npy");
/// NpyWriter::new(&path)?.stage(&List::I16(vec![3, -1]))?.publish()?;
/// assert_eq!(read_list(&path)?, List::I16(vec![3, -1]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_list(path: impl AsRef<Path>) -> Result<List> {
    read(path.as_ref()).map_err(sniff::explain)
}

fn read(path: &Path) -> Result<List> {
    let input = Input::open(path)?;
    if Format::of(path) != Some(Format::Npy) {
        return Err(unsupported(path, "a list", ".npy"));
    }
    let mut npy = Npy::open(input)?;
    if let (rows @ 2.., columns @ 2..) = npy.shape(Flat::Column)? {
        let reason =
            format!("the array has shape ({rows}, {columns}), but a list has one dimension; flatten it with .ravel()");
        return Err(Error::in_file(path, reason));
    }
    let code = npy.header.code().to_owned();
    match npy.header.scalar() {
        _ if npy.header.is_boolean() => npy.numbers(Flat::Column)?.read().map(List::Bool),
        _ if code.starts_with("M8") || code.starts_with("m8") => {
            npy.header.descr = npy.header.descr.replace(&code, "i8");
            Ok(List::Times(code, npy.numbers(Flat::Column)?.read()?))
        }
        Ok(Scalar::BF16) => Err(npy.unsuitable(".astype('float32') keeps every value")),
        Ok(_) => List::read(npy.numbers(Flat::Column)?),
        Err(_) => Err(npy.unsuitable("a list holds booleans, times, or integers or floats of up to 64 bits")),
    }
}
