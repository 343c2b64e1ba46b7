//! An array of offsets or indices, whose type is known only at run time.

use std::ops::Range;

use warpline_device::{Cpu, Gpu, In};

use crate::{ElementType, Position, Resources, Result, View};

#[derive(Clone, Copy, Debug)]
pub(crate) struct PositionArray<'a> {
    /// Aligned for the type.
    pub bytes: View<'a, u8>,
    pub element_type: ElementType,
}

impl<'a> PositionArray<'a> {
    pub fn new<P: Position>(positions: View<'a, P>) -> Self {
        Self { bytes: positions.cast(), element_type: P::TYPE }
    }

    pub fn len(self) -> usize {
        self.bytes.len() / self.element_type.width()
    }

    /// The fields of `Offsets` in `sort/offsets/offsets.cuh`.
    pub fn read(self, gpu: &Gpu) -> Result<(In<'a, u8>, u32)> {
        Ok((self.bytes.read(gpu)?, self.element_type.width() as u32))
    }

    pub fn host(self, cpu: &Cpu) -> Result<HostOffsets<'a>> {
        Ok(match self.element_type.width() {
            4 => HostOffsets::Narrow(self.bytes.cast().host(cpu)?),
            _ => HostOffsets::Wide(self.bytes.cast().host(cpu)?),
        })
    }

    /// With its sign, for a message. Waits.
    pub fn value_at(self, res: &Resources, position: usize) -> Result<i128> {
        let width = self.element_type.width();
        let bytes = self.bytes.slice(position * width..(position + 1) * width).to_vec(res)?;
        let is_negative = self.element_type.is_signed_integer() && bytes[width - 1] >= 0x80;
        Ok(bytes.iter().rfold(-i128::from(is_negative), |value, &byte| value << 8 | i128::from(byte)))
    }
}

#[derive(Clone, Copy)]
pub(crate) enum HostOffsets<'a> {
    Narrow(&'a [u32]),
    Wide(&'a [u64]),
}

impl HostOffsets<'_> {
    #[inline]
    pub fn get(self, i: usize) -> usize {
        match self {
            Self::Narrow(offsets) => offsets[i] as usize,
            Self::Wide(offsets) => offsets[i] as usize,
        }
    }

    #[inline]
    pub fn segment(self, segment: usize) -> Range<usize> {
        self.get(segment)..self.get(segment + 1)
    }
}
