//! Quantization: how is a row compared quickly?
//!
//! Its *code* is the row centred, scaled, rounded to an [`Encoding`], and padded. Where memory is short, it is
//! instead the row's rotated residual from a centre, in a few bits a column: see [`rabitq`].

pub(crate) mod encode;
mod encoding;
mod quantizer;
pub(crate) mod rabitq;
mod rounding;
mod scaling;
pub(crate) mod sq4;

use std::ops::Range;

use bytemuck::cast_slice;
use warpline_device::{Buffer, Resources, Result, View};

pub(crate) use self::encode::{Encoder, LIFT_DIMS};
pub(crate) use self::encoding::{BYTE_ZERO, Encoding};
pub(crate) use self::quantizer::Quantizer;
pub(crate) use self::rounding::Originals;
pub(crate) use self::scaling::{BIT_SCALE, Scaling, TrainingSample};
pub(crate) use self::sq4::{SQ4_ERROR, best_stretch, stretch_table};
use crate::ElementType;
use crate::vectors::Rows;

/// A code and a bias for each row. A row's *score* for a query is higher the nearer it is.
///
/// With SQ8 and fp16 the score is the bias plus the product of the two codes, as an i32 and an f32.
/// With fp32 it is the bias less their squared distance, unless products are asked for. SQ4 codes have no biases,
/// and RaBitQ codes two each.
pub(crate) struct Codes {
    encoding: Encoding,
    code_bytes: usize,
    values: Buffer<u8>,
    biases: Buffer<u32>,
}

impl Codes {
    /// The codes of `values` as they are, which undoes [`CodesView::decode`].
    pub(crate) fn of_values(res: &Resources, encoding: Encoding, values: &[f32], columns: usize) -> Result<Self> {
        Encoder::plain(encoding).encode(res, Rows::of_floats(Buffer::from_host(res, values)?.view(), columns))
    }

    /// Codes as they were stored, with [`Encoding::bias_words`] for each.
    pub(crate) fn stored(encoding: Encoding, code_bytes: usize, values: Buffer<u8>, biases: Buffer<u32>) -> Self {
        assert_eq!(values.len() / code_bytes * encoding.bias_words(), biases.len());
        Self { encoding, code_bytes, values, biases }
    }

    /// Overwrites its codes from `first` on with `others`, which are of its kind.
    pub(crate) fn overwrite(&mut self, res: &Resources, first: usize, others: CodesView) -> Result<()> {
        let (byte, word) = (first * self.code_bytes, first * self.encoding.bias_words());
        self.values.slice_mut(byte..byte + others.values.len()).copy_from(res, others.values)?;
        self.biases.slice_mut(word..word + others.biases.len()).copy_from(res, others.biases)
    }

    pub(crate) fn with_biases(self, biases: Buffer<u32>) -> Self {
        Self { biases, ..self }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.values.len() + size_of::<u32>() * self.biases.len()
    }

    pub(crate) fn view(&self) -> CodesView<'_> {
        let (values, biases) = (self.values.view(), self.biases.view());
        CodesView { encoding: self.encoding, code_bytes: self.code_bytes, values, biases }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct CodesView<'a> {
    pub encoding: Encoding,
    pub code_bytes: usize,
    pub values: View<'a, u8>,
    pub biases: View<'a, u32>,
}

impl CodesView<'_> {
    pub(crate) fn len(&self) -> usize {
        self.values.len() / self.code_bytes
    }

    /// The first `columns` values of each code, on the host.
    pub(crate) fn decode(&self, res: &Resources, columns: usize) -> Result<Vec<f32>> {
        // As words, since fp16 and fp32 values must be aligned to be read.
        let words = self.values.cast::<u32>().to_vec(res)?;
        let codes = cast_slice(&words).chunks(self.code_bytes);
        Ok(codes.flat_map(|code| (0..columns).map(|at| self.encoding.decode(code, at))).collect())
    }

    /// Copies the codes `ids`, which have a word of bias each.
    pub(crate) fn gather(&self, res: &Resources, ids: &[u32]) -> Result<Codes> {
        let values = Rows::new(ElementType::U8, self.values, self.code_bytes).gather_raw(res, ids)?;
        let biases = Rows::new(ElementType::U8, self.biases.cast(), size_of::<u32>()).gather_raw(res, ids)?;
        Ok(Codes { encoding: self.encoding, code_bytes: self.code_bytes, values, biases })
    }

    pub(crate) fn slice(self, rows: Range<usize>) -> Self {
        let values = self.values.slice(rows.start * self.code_bytes..rows.end * self.code_bytes);
        let words = self.encoding.bias_words();
        Self { values, biases: self.biases.slice(rows.start * words..rows.end * words), ..self }
    }
}
