//! Where vectors are stored: in device memory. Every other module reads them through a [`Rows`] view.

use half::bf16;
use warpline_device::{Buffer, Error, Matrix, Plain, Resources, Result, f16, interop};

use super::ElementType;
use super::rows::Rows;
use crate::common::Scratch;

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

            /// # Safety
            /// As for [`interop::matrix_from_raw`].
            pub(super) unsafe fn from_raw(
                res: &Resources,
                kind: ElementType,
                address: u64,
                len: usize,
                dim: usize,
                owner: impl Send + 'static,
            ) -> Result<Self> {
                // SAFETY: The caller's promises are the same.
                unsafe {
                    match kind {
                        $(ElementType::$variant => {
                            interop::matrix_from_raw(res, address, len, dim, owner).map(Self::$variant)
                        })*
                    }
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

/// Vectors that arrive in pieces, of any element types.
pub(crate) struct VectorsBuilder {
    kind: ElementType,
    dim: usize,
    /// Written as far as `len` rows.
    bytes: Buffer<u8>,
    len: usize,
}

impl VectorsBuilder {
    pub(crate) fn new(res: &Resources, kind: ElementType, dim: usize, capacity: usize) -> Result<Self> {
        Ok(Self { kind, dim, bytes: Buffer::scratch(res, capacity * dim * kind.bytes())?, len: 0 })
    }

    /// The rows as `kind`.
    pub(crate) fn of(res: &Resources, kind: ElementType, rows: Rows) -> Result<Vectors> {
        let mut builder = Self::new(res, kind, rows.dim, rows.len())?;
        builder.push(res, rows)?;
        builder.finish()
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Forgets all but the first `len` rows.
    pub(crate) fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// There must be room. A row that does not fit the type is named by its place among them all.
    pub(crate) fn push(&mut self, res: &Resources, rows: Rows) -> Result<()> {
        let (kind, size, end) = (self.kind, self.dim * self.kind.bytes(), self.len + rows.len());
        if let Some(at) = rows.convert_into(res, kind, self.bytes.slice_mut(self.len * size..end * size))? {
            let problem =
                format!("the row has a value that {kind} cannot hold; rescale it, or store the vectors as f32");
            return Err(Error::invalid_data("vectors", self.len + at, problem));
        }
        self.len = end;
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<Vectors> {
        self.bytes.truncate(self.len * self.dim * self.kind.bytes());
        Vectors::from_bytes(self.kind, self.bytes, self.dim)
    }
}
