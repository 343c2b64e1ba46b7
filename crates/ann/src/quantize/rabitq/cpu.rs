//! Making RaBitQ codes and rotated queries on the CPU.

use bytemuck::cast_slice;
use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;
use warpline_device::{Cpu, Result, f16};

use super::rotation::rotate;
use super::{Job, Levels};
use crate::common::{Simd, sum_pairs};
use crate::quantize::{Codes, CodesView};

/// A task rotates each centre that it meets once more, so it has many rows.
const TASK_ROWS: usize = 256;
const TASK_QUERIES: usize = 16;

pub(super) fn encode(cpu: &Cpu, job: Job) -> Result<()> {
    let Job { encoding, dim, halves, centres, .. } = job;
    let (simd, size, levels) = (Simd::detect(), encoding.code_bytes(dim), Levels::of(encoding));
    let (columns, offsets) = (encoding.columns(size), &job.offsets.host(cpu)?[1..centres.len()]);
    let (rows, centre_codes) = (halves.values.host(cpu)?, centres.values.host(cpu)?);
    let origin = job.origin.map(|(origin, scale)| origin.host(cpu).map(|origin| (origin, scale))).transpose()?;
    let outs = job.codes.host_mut(cpu)?.par_chunks_mut(TASK_ROWS * size);
    let tasks = outs.zip(job.terms.host_mut(cpu)?.par_chunks_mut(2 * TASK_ROWS)).enumerate();
    let run = |(task, (codes, terms)): (usize, (&mut [u8], &mut [u32]))| {
        let [mut centre, mut rotated_centre, mut values, mut code_values] = [(); 4].map(|()| vec![0.0; columns]);
        let mut last_list = usize::MAX;
        for (at, (code, terms)) in (task * TASK_ROWS..).zip(codes.chunks_mut(size).zip(terms.chunks_mut(2))) {
            let list = offsets.partition_point(|&offset| offset as usize <= job.first + at);
            if std::mem::replace(&mut last_list, list) != list {
                let code = &centre_codes[list * centres.code_bytes..][..centres.code_bytes];
                (0..dim).for_each(|column| centre[column] = centres.encoding.decode(code, column));
                rotated_centre.copy_from_slice(&centre);
                rotate(&mut rotated_centre);
            }
            widen(&rows[at * halves.code_bytes..][..2 * dim], &mut values);
            simd.vectorise(
                #[inline(always)]
                || {
                    let length = origin.map_or(0.0, |(origin, scale)| {
                        sum_pairs(&values[..dim], &origin[..dim], |value, origin| {
                            value * (value + 2.0 * scale * origin)
                        })
                    });
                    values.iter_mut().zip(&centre).for_each(|(value, centre)| *value -= centre);
                    rotate(&mut values);
                    let (square, factor) = round(&values, &levels, list as u32, &mut code_values);
                    let along = sum_pairs(&rotated_centre, &code_values, |centre, value| centre * value);
                    let bias = square + 2.0 * f64::from(factor) * along - length;
                    terms.copy_from_slice(&[(bias as f32).to_bits(), factor.to_bits()]);
                    pack(&code_values, levels.middle, encoding.bits(), code);
                },
            );
        }
    };
    cpu.install(|| tasks.for_each(run));
    Ok(())
}

/// Writes a rotated residual's levels less their middle, and returns its squared length and its factor.
#[inline(always)]
fn round(residual: &[f32], &Levels { step, middle, .. }: &Levels, list: u32, out: &mut [f32]) -> (f64, f32) {
    let square = sum_pairs(residual, residual, |a, b| a * b);
    let per_step = if square > 0.0 { (1.0 / (step * (square / residual.len() as f64).sqrt())) as f32 } else { 0.0 };
    for (out, value) in out.iter_mut().zip(residual) {
        *out = ((value * per_step).floor() + 0.5).max(-middle).min(middle);
    }
    let product = sum_pairs(residual, out, |a, b| a * b);
    let bits = if product > 0.0 { ((square / product) as f32).to_bits() } else { 0 };
    // The nearest float whose low half is the list.
    (square, f32::from_bits((bits + 0x8000).saturating_sub(list) & 0xffff_0000 | list))
}

#[inline(always)]
fn pack(values: &[f32], middle: f32, bits: usize, code: &mut [u8]) {
    code.fill(0);
    for (word, planes) in code.as_chunks_mut::<16>().0.iter_mut().zip(values.as_chunks::<16>().0.chunks(8 / bits)) {
        for (plane, values) in planes.iter().enumerate() {
            word.iter_mut().zip(values).for_each(|(byte, value)| *byte |= ((value + middle) as u8) << (plane * bits));
        }
    }
}

pub(super) fn rotate_queries(cpu: &Cpu, halves: CodesView, dim: usize, out: &mut Codes) -> Result<()> {
    let (simd, columns, middle) = (Simd::detect(), out.code_bytes, Levels::of(out.encoding).middle);
    let outs = out.values.host_mut(cpu)?.par_chunks_mut(columns).zip(out.biases.host_mut(cpu)?.par_chunks_mut(2));
    let each = outs.zip(halves.values.host(cpu)?.par_chunks(halves.code_bytes)).with_min_len(TASK_QUERIES);
    let run = |values: &mut Vec<f32>, ((bytes, terms), query): ((&mut [u8], &mut [u32]), &[u8])| {
        widen(&query[..2 * dim], values);
        simd.vectorise(
            #[inline(always)]
            || {
                rotate(values);
                let (step, mut sum) = (values.iter().fold(0.0, |peak, value| value.abs().max(peak)) / 127.0, 0);
                for (byte, value) in bytes.iter_mut().zip(&*values) {
                    let signed = if step > 0.0 { (value / step).round_ties_even() as i32 } else { 0 };
                    (*byte, sum) = (signed as u8, sum + signed);
                }
                terms.copy_from_slice(&[2.0 * step, -middle * sum as f32].map(f32::to_bits));
            },
        );
    };
    cpu.install(|| each.for_each_init(|| vec![0.0; columns], run));
    Ok(())
}

/// Pads with zeros.
fn widen(halves: &[u8], out: &mut [f32]) {
    let (own, padding) = out.split_at_mut(halves.len() / 2);
    cast_slice::<_, f16>(halves).convert_to_f32_slice(own);
    padding.fill(0.0);
}
