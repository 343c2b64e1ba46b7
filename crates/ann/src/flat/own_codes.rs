//! Rows of f16 that serve as their own codes. Encoding them would take half as long as scoring a thousand queries.

use std::ops::RangeInclusive;

use warpline_device::{Buffer, Gpu, Grid, In, Kernel, Out, Resources, Result, interop, kernel_params};

use crate::common::Scratch;
use crate::quantize::{Encoder, Encoding, TrainingSample};
use crate::vectors::Rows;
use crate::{ElementType, Metric};

/// With no scale, a typical row's length must be far from both ends of a half's range.
const LENGTHS: RangeInclusive<f64> = 1.0 / 64.0..=4096.0;
/// With no centre, the error bound grows with the rows' lengths. At this length for each unit of the distance between
/// two rows, it is three times what it would be.
const MOST_LENGTH_PER_DISTANCE: f64 = 1.25;

/// Whether such rows need no stretching, centre or scale. If they did, more queries' proofs would fail.
pub(super) fn need_no_scaling(metric: Metric, sample: &TrainingSample) -> bool {
    let length = sample.typical_length();
    metric != Metric::Cosine
        && LENGTHS.contains(&length)
        && length <= MOST_LENGTH_PER_DISTANCE * sample.typical_distance()
}

pub(super) fn lie_as_codes(res: &Resources, rows: Rows) -> Result<bool> {
    // Rows that are fetched lie together, and aligned.
    Ok(rows.kind == ElementType::F16
        && rows.row_bytes() == Encoding::Fp16.code_bytes(rows.dim)
        && (rows.are_remote(res) || rows.ids.is_none() && interop::address(res, rows.values)?.is_multiple_of(16)))
}

/// The biases that `encoder` gives rows that [`lie_as_codes`].
pub(super) fn biases(res: &Resources, gpu: &Gpu, encoder: &Encoder, rows: Rows) -> Result<Buffer<u32>> {
    let mut biases = Buffer::scratch(res, rows.len())?;
    let params = HalfBiasesParams {
        values: rows.values.read(gpu)?,
        biases: biases.write(gpu)?,
        rows: rows.len() as u32,
        words: (rows.row_bytes() / 16) as u32,
        square_weight: encoder.square_weight,
        length_weight: encoder.length_weight,
    };
    // SAFETY: Each row has `words` aligned words, and a bias.
    unsafe { gpu.launch(&HALF_BIASES, 0, Grid::covering(rows.len(), 8, 256), params) }?;
    Ok(biases)
}

kernel_params! {
    pub(crate) struct HalfBiasesParams<'a> {
        values: In<'a, u8>,
        biases: Out<'a, u32>,
        rows: u32,
        words: u32,
        square_weight: f32,
        length_weight: f32,
    }
}

pub(crate) static HALF_BIASES: Kernel<HalfBiasesParams<'static>> =
    Kernel::new(&warpline_kernels::ann::HALF_BIASES, "half_biases");
