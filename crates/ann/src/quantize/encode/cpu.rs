//! Making codes on the CPU.

use bytemuck::cast_slice_mut;
use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;
use warpline_device::{Cpu, Result, f16};

use super::{Encoder, LIFT_DIMS};
use crate::common::{Simd, prefetch};
use crate::quantize::{BYTE_ZERO, Encoding};
use crate::vectors::{HostRows, Rows, squared_length};

const HALF_LIMIT: f32 = 32768.0;
/// Fewer values than this are not worth a task.
const TASK_VALUES: usize = 1 << 15;
/// Selected rows lie anywhere, so each is asked of memory this many rows early.
const AHEAD: usize = 4;

pub(super) fn encode(cpu: &Cpu, encoder: &Encoder, rows: Rows, codes: &mut [u8], biases: &mut [u32]) -> Result<()> {
    let (simd, host) = (Simd::detect(), rows.host(cpu)?);
    let centre = encoder.centre.map(|centre| centre.host(cpu)).transpose()?;
    let (size, task_rows) = (encoder.encoding.code_bytes(encoder.columns(rows.dim)), TASK_VALUES.div_ceil(rows.dim));
    let tasks = codes.par_chunks_mut(task_rows * size).zip(biases.par_chunks_mut(task_rows)).enumerate();
    cpu.install(|| {
        tasks.for_each(|(task, (codes, biases))| {
            simd.vectorise(
                #[inline(always)]
                || encode_from(task * task_rows, encoder, centre, host, codes, biases),
            );
        });
    });
    Ok(())
}

#[inline(always)]
fn encode_from(
    first: usize,
    encoder: &Encoder,
    centre: Option<&[f32]>,
    rows: HostRows,
    codes: &mut [u8],
    biases: &mut [u32],
) {
    let (dim, columns, size, end) =
        (rows.dim, encoder.columns(rows.dim), codes.len() / biases.len(), first + biases.len());
    let (mut shaped, mut values) = (vec![0.0; columns], vec![0.0; encoder.encoding.columns(size)]);
    let unchanged =
        encoder.length <= 0.0 && encoder.peak <= 0.0 && columns == dim && centre.is_none() && encoder.scale == 1.0;
    for (at, (code, bias)) in (first..).zip(codes.chunks_mut(size).zip(biases)) {
        prefetch(rows.bytes((at + AHEAD).min(end - 1)));
        rows.widen(at, &mut values[..dim]);
        values[dim..].fill(0.0);
        let mut blank = false;
        if !unchanged {
            blank = encoder.shape(&values[..dim], &mut shaped);
            shaped.iter_mut().zip(centre.unwrap_or_default()).for_each(|(value, &centre)| *value -= f64::from(centre));
            values.iter_mut().zip(&shaped).for_each(|(to, from)| *to = (from * encoder.scale) as f32);
        }
        *bias = round(encoder, &mut values, dim, blank, code);
    }
}

/// Stores `values`, which are padded with zeros, and returns the bits of the bias.
#[inline(always)]
fn round(encoder: &Encoder, values: &mut [f32], dim: usize, blank: bool, code: &mut [u8]) -> u32 {
    let limit = if encoder.encoding == Encoding::Fp32 { f32::MAX } else { HALF_LIMIT };
    let blank_bias = if blank { encoder.blank_bias } else { 0.0 };
    match encoder.encoding {
        Encoding::Sq8 => {
            // The lift's columns are equal, so their rounding errors would add up. Staggered, they cancel.
            for (step, value) in values[dim..][..encoder.lift_square.map_or(0, |_| LIFT_DIMS)].iter_mut().enumerate() {
                *value += (step as f32 + 0.5) / LIFT_DIMS as f32 - 0.5;
            }
            code.iter_mut().zip(&*values).for_each(|(to, from)| *to = to_byte(from + (BYTE_ZERO + 0.5)));
            (code.iter().fold(0u32, |sum, &byte| sum.wrapping_add(u32::from(byte) * u32::from(byte))) / 2)
                .wrapping_neg()
        }
        Encoding::Fp16 => {
            let unbounded = encoder.length_weight > 0.0 && values.iter().any(|value| value.abs() > limit);
            values.iter_mut().for_each(|value| *value = value.clamp(-limit, limit));
            let halves: &mut [f16] = cast_slice_mut(code);
            halves.convert_from_f32_slice(values);
            halves.convert_to_f32_slice(values);
            let square = squared_length(values) as f32;
            let bias = encoder.square_weight * square + encoder.length_weight * square.sqrt() + blank_bias;
            if unbounded { f32::INFINITY } else { bias }.to_bits()
        }
        Encoding::Fp32 => {
            let singles: &mut [f32] = cast_slice_mut(code);
            singles.iter_mut().zip(&*values).for_each(|(to, from)| *to = from.clamp(-limit, limit));
            let length = if encoder.length_weight > 0.0 { squared_length(values).sqrt() } else { 0.0 };
            ((f64::from(encoder.length_weight) * length) as f32 + blank_bias).to_bits()
        }
        _ => unreachable!("packed codes are made from other codes"),
    }
}

/// `value as u8`, which the compiler does not vectorise.
#[inline(always)]
fn to_byte(value: f32) -> u8 {
    let clamped = if value > 0.0 { value.min(255.0) } else { 0.0 };
    // SAFETY: It is from 0 to 255, even if the value is a NaN.
    unsafe { clamped.to_int_unchecked::<i32>() as u8 }
}
