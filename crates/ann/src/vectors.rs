//! A matrix whose element type is a run-time value.

use warpline_device::{Matrix, Plain, f16};

use crate::rows::{Kind, Rows};

/// A type that vectors can be made of: `f32`, `f16`, `u8` or `i8`.
pub trait Element: Plain + Sealed {}

pub trait Sealed: Plain {
    fn erase(matrix: &Matrix<Self>) -> Vectors;
}

#[derive(Clone)]
pub enum Vectors {
    F32(Matrix<f32>),
    F16(Matrix<f16>),
    U8(Matrix<u8>),
    I8(Matrix<i8>),
}

macro_rules! elements {
    ($($element:ty => $variant:ident),*) => {
        $(
            impl Element for $element {}

            impl Sealed for $element {
                fn erase(matrix: &Matrix<Self>) -> Vectors {
                    Vectors::$variant(matrix.clone())
                }
            }
        )*

        impl Vectors {
            pub(crate) fn rows(&self) -> Rows<'_> {
                match self {
                    $(Self::$variant(matrix) => Rows::new(Kind::$variant, matrix.view().cast(), matrix.dim()),)*
                }
            }
        }
    };
}

elements!(f32 => F32, f16 => F16, u8 => U8, i8 => I8);
