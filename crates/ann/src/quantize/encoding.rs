//! The types in which codes are stored.

use bytemuck::cast_slice;
use warpline_device::f16;

use super::rabitq::BLOCK;
use crate::Metric;

/// The byte that stands for zero.
pub(crate) const BYTE_ZERO: f32 = 128.0;

/// What a code's values are stored as, numbered as in `codes.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// 8-bit scalar quantization.
    Sq8,
    Fp16,
    Fp32,
    /// 4-bit scalar quantization. It is made from SQ8 codes and compared with an SQ8 query, by beam search.
    Sq4,
    /// Rotated residuals of 1, 2 and 4 bits a column, as `rabitq/` defines them.
    Rabitq1,
    Rabitq2,
    Rabitq4,
}

impl Encoding {
    /// Those that an `Encoder` makes straight from rows, from the narrowest.
    pub(crate) const OF_ROWS: [Self; 3] = [Self::Sq8, Self::Fp16, Self::Fp32];
    /// From the shortest.
    pub(crate) const RABITQ: [Self; 3] = [Self::Rabitq1, Self::Rabitq2, Self::Rabitq4];

    pub(crate) fn name(self) -> &'static str {
        ["u8", "f16", "f32", "u4", "rabitq1", "rabitq2", "rabitq4"][self as usize]
    }

    pub(crate) fn bits(self) -> usize {
        [8, 16, 32, 4, 1, 2, 4][self as usize]
    }

    pub(crate) fn is_rabitq(self) -> bool {
        Self::RABITQ.contains(&self)
    }

    /// Tensor cores take 32 bytes of a code at a time, and a rotation whole blocks of columns.
    pub(crate) fn code_bytes(self, columns: usize) -> usize {
        (columns * self.bits()).next_multiple_of(if self.is_rabitq() { BLOCK * self.bits() } else { 256 }) / 8
    }

    /// The biases of each code.
    pub(crate) fn bias_words(self) -> usize {
        if self.is_rabitq() { 2 } else { usize::from(self != Self::Sq4) }
    }

    /// The memory of a code with its biases.
    pub(crate) fn row_bytes(self, columns: usize) -> usize {
        self.code_bytes(columns) + size_of::<u32>() * self.bias_words()
    }

    /// What replaces codes of so many `columns` that take more than `room` bytes a row: the longest RaBitQ code of `dim`
    /// values that does not, or else the shortest. Nothing replaces those of bits.
    pub(crate) fn or_rabitq(self, metric: Metric, columns: usize, dim: usize, room: usize) -> Option<Self> {
        let longest = Self::RABITQ.into_iter().rfind(|encoding| encoding.row_bytes(dim) <= room);
        (self.row_bytes(columns) > room && metric != Metric::Hamming).then(|| longest.unwrap_or(Self::Rabitq1))
    }

    pub(crate) fn columns(self, code_bytes: usize) -> usize {
        code_bytes * 8 / self.bits()
    }

    #[inline]
    pub(crate) fn decode(self, code: &[u8], column: usize) -> f32 {
        match self {
            Self::Sq8 => f32::from(code[column]) - BYTE_ZERO,
            Self::Fp16 => cast_slice::<_, f16>(code)[column].to_f32(),
            Self::Fp32 => cast_slice(code)[column],
            _ => unreachable!("packed codes are only compared"),
        }
    }
}
