//! Indices of any width, and their check.

use rayon::prelude::*;
use warpline_device::{Backend, Cpu, Gpu, In, Kernel, Out, kernel_params};
use warpline_kernels::sort::gather as source;

use crate::{Buffer, ElementType, Error, HostOffsets, Position, Resources, Result, View, tiling::Tiling};

kernel_params! {
    pub(super) struct CheckIndicesParams<'a> {
        indices: In<'a, u8>,
        fault: Out<'a, u64>,
        len: u64,
        limit: u64,
        width: u32,
    }
}

pub(super) static CHECK_INDICES: Kernel<CheckIndicesParams<'static>> =
    Kernel::new(&source::CHECK_INDICES, "check_indices").with_variants(&[&[("THREADS", "256"), ("ITEMS", "8")]]);

/// What to do about an index that is negative or past the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutOfRange {
    /// Fail with [`Error::InvalidData`], which names the lowest such position, and write nothing. The call waits for
    /// the GPU once.
    Error,
    /// Treat the index as null: a gather gives a null row, and a scatter skips the source. The call does not wait.
    Null,
}

/// Unchecked indices into a column of `rows` rows.
#[derive(Clone, Copy)]
pub(super) struct Indices<'a> {
    bytes: View<'a, u8>,
    element_type: ElementType,
    pub rows: usize,
}

impl<'a> Indices<'a> {
    pub fn new<P: Position>(indices: View<'a, P>, rows: usize) -> Self {
        Self { bytes: indices.cast(), element_type: P::TYPE, rows }
    }

    pub fn len(self) -> usize {
        self.bytes.len() / self.element_type.width()
    }

    /// Read without its sign, an index is in range if it is below this.
    pub fn limit(self) -> usize {
        if self.element_type == ElementType::I32 { self.rows.min(1 << 31) } else { self.rows }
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

    /// Fails if one is out of range and the caller asked for an error.
    pub fn checked(self, res: &Resources, out_of_range: OutOfRange) -> Result<Self> {
        let fault = if out_of_range == OutOfRange::Error { self.first_fault(res)? } else { None };
        let Some(position) = fault else { return Ok(self) };
        let problem = format!("it is {}, but the column has {} rows", self.value_at(res, position)?, self.rows);
        Err(Error::invalid_data("indices", position, problem))
    }

    fn first_fault(self, res: &Resources) -> Result<Option<usize>> {
        let (len, limit) = (self.len(), self.limit());
        match res.backend() {
            Backend::Cpu(cpu) => {
                let indices = self.host(cpu)?;
                Ok(cpu.install(|| (0..len).into_par_iter().filter(|&i| indices.get(i) >= limit).min()))
            }
            Backend::Cuda(gpu) => {
                let (mut fault, (indices, width)) = (Buffer::filled(res, 1, 0u64)?, self.read(gpu)?);
                let params = CheckIndicesParams {
                    indices,
                    fault: fault.write(gpu)?,
                    len: len as u64,
                    limit: limit as u64,
                    width,
                };
                // SAFETY: The kernel reads `len` indices of that width, and writes only the zeroed word.
                unsafe { gpu.launch(&CHECK_INDICES, 0, Tiling::new(&CHECK_INDICES, 0, len).grid(), params) }?;
                Ok(fault.to_vec(res)?.pop().filter(|&fault| fault != 0).map(|fault| !fault as usize))
            }
        }
    }

    fn value_at(self, res: &Resources, position: usize) -> Result<i128> {
        let width = self.element_type.width();
        let bytes = self.bytes.slice(position * width..(position + 1) * width).to_vec(res)?;
        let is_negative = self.element_type.is_signed_integer() && bytes[width - 1] >= 0x80;
        Ok(bytes.iter().rfold(-i128::from(is_negative), |value, &byte| value << 8 | i128::from(byte)))
    }
}
