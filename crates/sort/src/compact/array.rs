//! An array is a column's values, as bytes, or a bitmap. The back ends know nothing else of columns.

use std::ops::Range;

use warpline_device::Cpu;

use crate::columns::HostBits;
use crate::{Bitmap, Result, View, ViewMut};

/// The width of a bitmap's rows. That of values is their size in bytes.
pub(super) const BITS: usize = 0;

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    /// The bytes, and the width.
    Values(View<'a, u8>, usize),
    Bits(Bitmap<'a>),
}

impl<'a> Source<'a> {
    pub fn width(self) -> usize {
        match self {
            Self::Values(_, width) => width,
            Self::Bits(_) => BITS,
        }
    }

    pub fn host(self, cpu: &Cpu) -> Result<HostArray<'a>> {
        Ok(match self {
            Self::Values(bytes, width) => HostArray { bytes: bytes.host(cpu)?, width, first_bit: 0 },
            Self::Bits(bits) => {
                let HostBits { bytes, first_bit } = Bitmap::host(Some(bits), cpu)?;
                HostArray { bytes: bytes.unwrap_or_default(), width: BITS, first_bit }
            }
        })
    }
}

/// A target has room for every row. That of a bitmap is whole words, all of them written, and starts at bit 0.
pub(super) enum Array<'a> {
    Read(Source<'a>),
    Copy(Source<'a>, ViewMut<'a, u8>),
    /// The target, and the width.
    InPosition(ViewMut<'a, u8>, usize),
}

impl Array<'_> {
    pub fn source(&self, rows: usize) -> Source<'_> {
        match self {
            Self::Read(source) | Self::Copy(source, _) => *source,
            Self::InPosition(words, BITS) => {
                Source::Bits(Bitmap::new(words.view(), 0, rows).expect("it has every row"))
            }
            Self::InPosition(bytes, width) => Source::Values(bytes.view(), *width),
        }
    }

    pub fn moves(&self) -> bool {
        !matches!(self, Self::Read(_))
    }
}

/// A [`Source`] on the CPU.
#[derive(Clone, Copy)]
pub(crate) struct HostArray<'a> {
    pub bytes: &'a [u8],
    pub width: usize,
    pub first_bit: usize,
}

impl<'a> HostArray<'a> {
    pub fn values(self, rows: Range<usize>) -> &'a [u8] {
        &self.bytes[rows.start * self.width..rows.end * self.width]
    }

    #[inline]
    pub fn bit(self, row: usize) -> bool {
        HostBits { bytes: Some(self.bytes), first_bit: self.first_bit }.get(row)
    }

    /// Fills `flags` with a 0 or a 1 for each bit from `first_row` on.
    pub fn unpack(self, first_row: usize, flags: &mut [u8]) {
        let (start, shift) = ((first_row + self.first_bit) / 8, (first_row + self.first_bit) % 8);
        let (eights, rest) = flags.as_chunks_mut::<8>();
        for (at, flags) in (start..).zip(&mut *eights) {
            let pair = u16::from_le_bytes([self.bytes[at], self.bytes.get(at + 1).copied().unwrap_or(0)]);
            // Each byte keeps its own bit of the eight, and the addition carries that to its top.
            let spread = (u64::from((pair >> shift) as u8) * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201;
            *flags = ((spread + 0x7f7f_7f7f_7f7f_7f7f) >> 7 & 0x0101_0101_0101_0101).to_le_bytes();
        }
        (first_row + 8 * eights.len()..).zip(rest).for_each(|(row, flag)| *flag = self.bit(row).into());
    }
}
