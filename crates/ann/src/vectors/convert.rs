//! Copying rows as another element type.

use bytemuck::cast_slice_mut;
use half::bf16;
use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;
use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, ViewMut, f16, kernel_params};

use super::rows::{HostRows, Rows, read_optional};
use crate::ElementType;

/// Fewer values than this are not worth a task.
const TASK_VALUES: usize = 1 << 14;

impl Rows<'_> {
    /// Copies the selected rows, and returns the position of the first that `kind` cannot hold. Only if there could be
    /// one does it wait for the device.
    pub(crate) fn convert_into(
        &self,
        res: &Resources,
        kind: ElementType,
        mut out: ViewMut<u8>,
    ) -> Result<Option<usize>> {
        let size = self.dim * kind.bytes();
        assert_eq!(out.len(), self.len() * size);
        match res.backend() {
            Backend::Cpu(cpu) => {
                let (rows, each) = (self.host(cpu)?, out.host_mut(cpu)?.par_chunks_mut(size).enumerate());
                let each = each.with_min_len(TASK_VALUES.div_ceil(self.dim));
                let misfit = |room: &mut _, (at, out)| (!convert_row(rows, at, kind, room, out)).then_some(at);
                Ok(cpu.install(|| each.map_init(Vec::new, misfit).flatten_iter().min()))
            }
            Backend::Cuda(_) if self.need_gathering(res) => {
                let mut misfit = None;
                self.in_chunks(res, |chunk, rows| {
                    let found = rows.convert_into(res, kind, out.slice_mut(chunk.start * size..chunk.end * size))?;
                    misfit = misfit.or(found.map(|at| chunk.start + at));
                    Ok(())
                })?;
                Ok(misfit)
            }
            Backend::Cuda(gpu) => {
                let always_fits = kind == self.kind || kind.bytes() > self.kind.bytes();
                let mut misfit = (!always_fits).then(|| Buffer::filled(res, 1, 0u64)).transpose()?;
                let params = ConvertParams {
                    values: self.values.read(gpu)?,
                    ids: read_optional(gpu, self.ids)?,
                    out: out.write(gpu)?,
                    misfit: misfit.as_mut().map_or(Ok(Out::null()), |misfit| misfit.write(gpu))?,
                    rows: self.len() as u64,
                    dim: self.dim as u64,
                    kind: self.kind as u32,
                    out_kind: kind as u32,
                };
                // SAFETY: Every id is a row of `values`, and `out` holds `rows` rows of its type.
                unsafe { gpu.launch(&CONVERT, 0, Grid::covering(self.len() * self.dim, 256, 256), params) }?;
                let inverted = misfit.map_or(Ok(0), |misfit| misfit.to_vec(res).map(|found| found[0]))?;
                Ok((inverted != 0).then_some(!inverted as usize))
            }
        }
    }
}

/// Returns whether the row fits.
fn convert_row(rows: HostRows, position: usize, kind: ElementType, room: &mut Vec<f32>, out: &mut [u8]) -> bool {
    if kind == rows.kind {
        out.copy_from_slice(rows.bytes(position));
        return true;
    }
    if kind == ElementType::F32 {
        rows.widen(position, cast_slice_mut(out));
        return true;
    }
    room.resize(rows.dim, 0.0);
    rows.widen(position, room);
    match kind {
        ElementType::F16 => round_row(room, cast_slice_mut(out), f16::MIN_POSITIVE),
        ElementType::BF16 => round_row(room, cast_slice_mut(out), bf16::MIN_POSITIVE),
        _ => out.iter_mut().zip(&*room).all(|(byte, &value)| {
            let whole = if kind == ElementType::U8 { i16::from(value as u8) } else { i16::from(value as i8) };
            *byte = whole as u8;
            f32::from(whole) == value
        }),
    }
}

/// A 16-bit type may round a value, but not to infinity, nor a whole row among the subnormals.
fn round_row<T: Copy + Into<f32>>(row: &[f32], out: &mut [T], least_normal: T) -> bool
where
    [T]: HalfFloatSliceExt,
{
    out.convert_from_f32_slice(row);
    let mut pairs = out.iter().map(|&rounded| rounded.into()).zip(row);
    let is_too_small = row.iter().all(|value| value.abs() < least_normal.into())
        && pairs.clone().any(|(rounded, &value): (f32, _)| rounded != value);
    !is_too_small && pairs.all(|(rounded, value)| rounded.is_finite() || !value.is_finite())
}

kernel_params! {
    pub(crate) struct ConvertParams<'a> {
        values: In<'a, u8>,
        ids: In<'a, u32>,
        out: Out<'a, u8>,
        misfit: Out<'a, u64>,
        rows: u64,
        dim: u64,
        kind: u32,
        out_kind: u32,
    }
}

pub(crate) static CONVERT: Kernel<ConvertParams<'static>> = Kernel::new(&warpline_kernels::ann::CONVERT, "convert");
