//! Scalar quantization: how is a row compared quickly?
//!
//! Its *code* is the row centred, scaled, rounded to 8, 16 or 32 bits, and padded.

pub(crate) mod encode;
pub(crate) mod rounding;
pub(crate) mod scaling;

use std::ops::Range;

use bytemuck::cast_slice;
use warpline_device::{Buffer, Resources, Result, View, f16};

use self::encode::Encoding;
use crate::vectors::rows::Rows;

/// The byte that stands for zero.
pub(crate) const BYTE_ZERO: f32 = 128.0;

/// What a code's values are stored as, numbered as in `codes.cuh`: by the logarithm of their size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precision {
    Byte,
    Half,
    Single,
}

impl Precision {
    pub(crate) fn name(self) -> &'static str {
        ["u8", "f16", "f32"][self as usize]
    }

    /// Tensor cores take 32 bytes of a code at a time.
    pub(crate) fn code_bytes(self, columns: usize) -> usize {
        (columns << self as usize).next_multiple_of(32)
    }

    pub(crate) fn columns(self, code_bytes: usize) -> usize {
        code_bytes >> self as usize
    }

    pub(crate) fn decode(self, code: &[u8], column: usize) -> f32 {
        match self {
            Self::Byte => f32::from(code[column]) - BYTE_ZERO,
            Self::Half => cast_slice::<_, f16>(code)[column].to_f32(),
            Self::Single => cast_slice(code)[column],
        }
    }
}

/// A code and a bias for each row. A row's *score* for a query is higher the nearer it is.
///
/// With bytes and halves the score is the bias plus the product of the two codes, as an i32 and an f32.
/// With singles it is the bias less their squared distance, unless products are asked for.
pub(crate) struct Codes {
    precision: Precision,
    code_bytes: usize,
    values: Buffer<u8>,
    biases: Buffer<u32>,
}

impl Codes {
    /// The codes of `values` as they are, which undoes [`CodesView::decode`].
    pub(crate) fn of_values(res: &Resources, precision: Precision, values: &[f32], columns: usize) -> Result<Self> {
        Encoding::plain(precision).encode(res, Rows::of_floats(Buffer::from_host(res, values)?.view(), columns))
    }

    pub(crate) fn view(&self) -> CodesView<'_> {
        let (values, biases) = (self.values.view(), self.biases.view());
        CodesView { precision: self.precision, code_bytes: self.code_bytes, values, biases }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct CodesView<'a> {
    pub precision: Precision,
    pub code_bytes: usize,
    pub values: View<'a, u8>,
    pub biases: View<'a, u32>,
}

impl CodesView<'_> {
    pub(crate) fn len(&self) -> usize {
        self.biases.len()
    }

    /// The first `columns` values of each code, on the host.
    pub(crate) fn decode(&self, res: &Resources, columns: usize) -> Result<Vec<f32>> {
        // As words, since halves and singles must be aligned to be read.
        let words = self.values.cast::<u32>().to_vec(res)?;
        let codes = cast_slice(&words).chunks(self.code_bytes);
        Ok(codes.flat_map(|code| (0..columns).map(|at| self.precision.decode(code, at))).collect())
    }

    pub(crate) fn slice(self, rows: Range<usize>) -> Self {
        let values = self.values.slice(rows.start * self.code_bytes..rows.end * self.code_bytes);
        Self { values, biases: self.biases.slice(rows), ..self }
    }
}
