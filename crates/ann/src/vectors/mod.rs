//! Vectors and queries: their element types, conversions and statistics. A matrix's element type is a run-time value.

pub(crate) mod convert;
pub(crate) mod queries;
pub(crate) mod range;
pub(crate) mod rows;
pub(crate) mod statistics;

use std::fmt;
use std::str::FromStr;

use half::bf16;
use warpline_device::{Buffer, Error, Matrix, Plain, Result, f16};

use self::rows::Rows;

/// A type that vectors can be made of: `f32`, `f16`, `bf16`, `u8` or `i8`.
pub trait Element: Plain + Sealed {
    /// This type as a value.
    const TYPE: ElementType;
}

pub trait Sealed: Plain {
    fn erase(matrix: &Matrix<Self>) -> Vectors;

    /// The vectors must be of this type.
    fn restore(vectors: Vectors) -> Matrix<Self>;
}

/// An [`Element`] type, as a value.
// Numbered as in `rows.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ElementType {
    /// `f32`, which holds every other type exactly.
    F32,
    /// `f16`.
    F16,
    /// `u8`.
    U8,
    /// `i8`.
    I8,
    /// `bf16`, which has the range of `f32` and 8 significant bits.
    BF16,
}

impl ElementType {
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F16 | Self::BF16 => 2,
            Self::U8 | Self::I8 => 1,
        }
    }

    fn name(self) -> &'static str {
        ["f32", "f16", "u8", "i8", "bf16"][self as usize]
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for ElementType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        [Self::F32, Self::F16, Self::U8, Self::I8, Self::BF16]
            .into_iter()
            .find(|element| element.name().eq_ignore_ascii_case(text))
            .ok_or_else(|| {
                Error::invalid("the element type", format!("must be f32, f16, bf16, u8 or i8, not {text:?}"))
            })
    }
}

#[derive(Clone)]
pub enum Vectors {
    F32(Matrix<f32>),
    F16(Matrix<f16>),
    U8(Matrix<u8>),
    I8(Matrix<i8>),
    BF16(Matrix<bf16>),
}

macro_rules! elements {
    ($($element:ty => $variant:ident),*) => {
        $(
            impl Element for $element {
                const TYPE: ElementType = ElementType::$variant;
            }

            impl Sealed for $element {
                fn erase(matrix: &Matrix<Self>) -> Vectors {
                    Vectors::$variant(matrix.clone())
                }

                fn restore(vectors: Vectors) -> Matrix<Self> {
                    let Vectors::$variant(matrix) = vectors else { unreachable!("the vectors are of another type") };
                    matrix
                }
            }
        )*

        impl Vectors {
            pub(crate) fn from_bytes(kind: ElementType, bytes: Buffer<u8>, dim: usize) -> Result<Self> {
                match kind {
                    $(ElementType::$variant => Matrix::from_buffer(bytes.into_cast(), dim).map(Self::$variant),)*
                }
            }

            pub(crate) fn rows(&self) -> Rows<'_> {
                match self {
                    $(Self::$variant(matrix) => Rows::new(ElementType::$variant, matrix.view().cast(), matrix.dim()),)*
                }
            }
        }
    };
}

elements!(f32 => F32, f16 => F16, u8 => U8, i8 => I8, bf16 => BF16);
