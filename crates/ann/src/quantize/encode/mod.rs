//! Making codes from rows.

mod cpu;

use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, View, kernel_params};

use super::{Codes, Encoding};
use crate::common::Scratch;
use crate::vectors::{Rows, read_optional, squared_length};

/// The columns over which a lift is spread, so that none is much wider than the row's own. As in `encode.cu`.
pub(crate) const LIFT_DIMS: usize = 16;

/// The steps from a row to its code, in order.
#[derive(Clone, Copy)]
pub(crate) struct Encoder<'a> {
    /// Each value is a byte, whose bits become columns of -1/2 and 1/2, the highest first. Nothing is then stretched or lifted.
    pub unpacks_bits: bool,
    /// If positive, the row is stretched to this length. A zero row stays, and is called blank.
    pub length: f64,
    /// If positive, the row is instead stretched until its greatest value is this large.
    pub peak: f32,
    /// Stretches by the power of two at or below the factor instead, which rounds nothing.
    pub keep_digits: bool,
    /// Appends [`LIFT_DIMS`] equal columns that raise the squared length to this, or are zero if it is no less.
    pub lift_square: Option<f64>,
    pub centre: Option<View<'a, f32>>,
    pub scale: f64,
    /// Values are clamped to its range, and rounded.
    pub encoding: Encoding,
    /// A half code's bias is these weights times its squared length and its length. A clamped row with a
    /// `length_weight` has an infinite one. A byte code's is minus half its squared length, and a single's
    /// is `length_weight` times the row's own length.
    pub square_weight: f32,
    pub length_weight: f32,
    /// Added to a blank row's bias, except with bytes.
    pub blank_bias: f32,
}

impl Encoder<'_> {
    /// Only rounds, with the biases that rank by Euclidean distance.
    pub(crate) fn plain(encoding: Encoding) -> Self {
        Self {
            unpacks_bits: false,
            length: 0.0,
            peak: 0.0,
            keep_digits: false,
            lift_square: None,
            centre: None,
            scale: 1.0,
            encoding,
            square_weight: -0.5,
            length_weight: 0.0,
            blank_bias: 0.0,
        }
    }

    pub(crate) fn columns(&self, dim: usize) -> usize {
        if self.unpacks_bits { 8 * dim } else { dim + self.lift_square.map_or(0, |_| LIFT_DIMS) }
    }

    /// The memory of a row's code, with its bias.
    pub(crate) fn bytes_per_row(&self, dim: usize) -> usize {
        self.encoding.row_bytes(self.columns(dim))
    }

    /// The factor by which a row of this squared length is stretched.
    #[inline(always)]
    pub(crate) fn stretch(&self, square: f64) -> f64 {
        let factor = if self.length > 0.0 && square > 0.0 { self.length / square.sqrt() } else { 1.0 };
        if self.keep_digits { power_of_two_below(factor) } else { factor }
    }

    /// Unpacks, or stretches and lifts, `row` into `out`, which has [`Self::columns`] places. Returns whether the row is blank.
    #[inline(always)]
    pub(crate) fn shape(&self, row: &[f32], out: &mut [f64]) -> bool {
        if self.unpacks_bits {
            for (bits, &byte) in out.as_chunks_mut::<8>().0.iter_mut().zip(row) {
                *bits = std::array::from_fn(|bit| f64::from(byte as u8 >> (7 - bit) & 1) - 0.5);
            }
            return false;
        }
        let square = if self.length > 0.0 || self.lift_square.is_some() { squared_length(row) } else { 0.0 };
        let blank = self.length > 0.0 && square == 0.0;
        let peak = if self.peak > 0.0 { row.iter().fold(0.0, |peak, value| value.abs().max(peak)) } else { 0.0 };
        let factor = if peak > 0.0 { f64::from(self.peak) / f64::from(peak) } else { self.stretch(square) };
        let (own, lift) = out.split_at_mut(row.len());
        own.iter_mut().zip(row).for_each(|(to, &from)| *to = f64::from(from) * factor);
        lift.fill(((self.lift_square.unwrap_or(0.0) - square).max(0.0) / LIFT_DIMS as f64).sqrt());
        blank
    }

    pub(crate) fn encode(&self, res: &Resources, rows: Rows) -> Result<Codes> {
        let (encoding, columns) = (self.encoding, self.columns(rows.dim));
        let code_bytes = encoding.code_bytes(columns);
        let (mut values, mut biases) =
            (Buffer::scratch(res, rows.len() * code_bytes)?, Buffer::scratch(res, rows.len())?);
        match res.backend() {
            Backend::Cpu(cpu) => cpu::encode(cpu, self, rows, values.host_mut(cpu)?, biases.host_mut(cpu)?)?,
            Backend::Cuda(gpu) => rows.in_chunks(res, |chunk, rows| {
                let params = EncodeParams {
                    values: rows.values.read(gpu)?,
                    ids: read_optional(gpu, rows.ids)?,
                    centre: read_optional(gpu, self.centre)?,
                    codes: values.slice_mut(chunk.start * code_bytes..chunk.end * code_bytes).write(gpu)?,
                    biases: biases.slice_mut(chunk).write(gpu)?,
                    rows: rows.len() as u64,
                    length: self.length,
                    lift_square: self.lift_square.unwrap_or(0.0),
                    scale: self.scale,
                    peak: self.peak,
                    square_weight: self.square_weight,
                    length_weight: self.length_weight,
                    blank_bias: self.blank_bias,
                    keep_digits: self.keep_digits.into(),
                    unpacks_bits: self.unpacks_bits.into(),
                    kind: rows.kind as u32,
                    dim: rows.dim as u32,
                    code_dim: columns as u32,
                    code_bytes: code_bytes as u32,
                    encoding: encoding as u32,
                };
                assert!(self.centre.is_none_or(|centre| centre.len() == columns));
                // SAFETY: Every id is a row of `values`, the centre has `code_dim` values, and both outputs hold `rows`.
                unsafe { gpu.launch(&ENCODE, 0, Grid::covering(rows.len(), 8, 256), params) }
            })?,
        }
        Ok(Codes { encoding, code_bytes, values, biases })
    }
}

/// The greatest power of two that is at most `value`, which is positive and normal.
pub(super) fn power_of_two_below(value: f64) -> f64 {
    f64::from_bits(value.to_bits() >> 52 << 52)
}

kernel_params! {
    pub(crate) struct EncodeParams<'a> {
        values: In<'a, u8>,
        ids: In<'a, u32>,
        centre: In<'a, f32>,
        codes: Out<'a, u8>,
        biases: Out<'a, u32>,
        rows: u64,
        length: f64,
        lift_square: f64,
        scale: f64,
        peak: f32,
        square_weight: f32,
        length_weight: f32,
        blank_bias: f32,
        keep_digits: u32,
        unpacks_bits: u32,
        kind: u32,
        dim: u32,
        code_dim: u32,
        code_bytes: u32,
        encoding: u32,
    }
}

pub(crate) static ENCODE: Kernel<EncodeParams<'static>> = Kernel::new(&warpline_kernels::ann::ENCODE, "encode");
