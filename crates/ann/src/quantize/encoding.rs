//! The types in which codes are stored.

use bytemuck::cast_slice;
use warpline_device::f16;

/// The byte that stands for zero.
pub(crate) const BYTE_ZERO: f32 = 128.0;

/// What a code's values are stored as, numbered as in `codes.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// 8-bit scalar quantization.
    Sq8,
    Fp16,
    Fp32,
    /// 4-bit scalar quantization. It is made from SQ8 codes and compared with an SQ8 query, by beam search on a GPU.
    Sq4,
}

impl Encoding {
    /// Those that an `Encoder` makes straight from rows, from the narrowest.
    pub(crate) const OF_ROWS: [Self; 3] = [Self::Sq8, Self::Fp16, Self::Fp32];

    pub(crate) fn name(self) -> &'static str {
        ["u8", "f16", "f32", "u4"][self as usize]
    }

    fn bits(self) -> usize {
        [8, 16, 32, 4][self as usize]
    }

    /// Tensor cores take 32 bytes of a code at a time.
    pub(crate) fn code_bytes(self, columns: usize) -> usize {
        (columns * self.bits()).next_multiple_of(256) / 8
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
            Self::Sq4 => unreachable!("only a GPU reads SQ4 codes"),
        }
    }
}
