//! The proof that the half-precision pass dropped none of a query's k nearest rows.
//!
//! Let q and x be a query and a row once centred and scaled, and q' and x' their codes. Rounding gives |x - x'| <= u|x'| + a,
//! where u is a half's relative error and a covers values too small for it. Sums in f32 are off by at most g times
//! (|q'|² + |x'|²) / 2, or without a bias by g|q'||x'|. No dropped row scored above s, the last candidate's score.
//!
//! **L2 and cosine.** The bias is -(1 - g)|x'|² / 2, so a dropped row has |q' - x'|² >= (1 - g)|q'|² - 2s. Call that
//! d². As |x'| <= |q'| + |q' - x'|, the triangle inequality gives |q - x| >= (1 - u)d - 2u|q'| - 2a. Clamping to the
//! range of a half brings no two points further apart, so this holds for outliers too.
//!
//! **Dot.** The query has length 1 and the bias is (2u + g)|x'|, or infinite for a clamped row, so a dropped row has
//! q·x <= s + 2a.
//!
//! Rows that are their own codes have x' = x, and an infinite bias wherever clamping could have changed them.
//! Both scoring kernels start a sum from the bias and add 16 products at a time, with the same rounding, so one g serves both.

use warpline_device::{Buffer, Gpu, Grid, In, Kernel, Out, Resources, Result, View, kernel_params};

use super::redo::flagged;
use crate::Metric;
use crate::common::Scratch;
use crate::distance::Keys;
use crate::quantize::{Codes, Encoder, Encoding, Scaling};
use crate::vectors::{Rows, read_optional};

/// u: 2^-11, with 5% for the terms of second order, and for the unit query's values that are too small for a half.
const RELATIVE_ERROR: f64 = 1.05 / 2048.0;

pub(super) struct ErrorBound<'a> {
    pub for_rows: Encoder<'a>,
    pub for_queries: Encoder<'a>,
    metric: Metric,
    /// 2a.
    absolute_error: f64,
    /// A query whose k-th hit is as near as this needs no proof.
    enough: f32,
}

/// The distances of the `k` hits that each query has already.
#[derive(Clone, Copy)]
pub(crate) struct Earlier<'a> {
    pub distances: View<'a, f32>,
    pub k: usize,
}

impl<'a> ErrorBound<'a> {
    pub(super) fn new(metric: Metric, scaling: &'a Scaling, dim: usize, enough: f32) -> Self {
        // g. Tensor cores truncate, so each term may cost a whole last place of a sum that includes the bias.
        let sum_error = (dim + 16) as f64 * 2f64.powi(-21);
        let plain = Encoder::plain(Encoding::Fp16);
        let near = scaling.apply(Encoder { square_weight: (-(1.0 - sum_error) / 2.0) as f32, ..plain });
        let (for_rows, for_queries) = match metric {
            Metric::L2 | Metric::Hamming => (near, near),
            // A zero row is as far as if it were a unit vector along an axis of its own.
            Metric::Cosine => {
                let blank_bias = (-(1.0 - sum_error) * near.scale.powi(2) / 2.0).max(f32::MIN.into()) as f32;
                (Encoder { length: 1.0, blank_bias, ..near }, Encoder { length: 1.0, ..near })
            }
            Metric::Dot => {
                let length_weight = (2.0 * RELATIVE_ERROR + sum_error) as f32;
                (Encoder { square_weight: 0.0, length_weight, ..near }, Encoder { length: 1.0, ..plain })
            }
        };
        // A half is within 2^-25 of any value too small for it; stretching in f64 adds 2^-53 for each term of a length.
        let absolute_error = (dim as f64).sqrt() * 2f64.powi(-23) + for_rows.length * near.scale * 2f64.powi(-40);
        Self { for_rows, for_queries, metric, absolute_error, enough }
    }

    /// The queries for which a dropped row might be as near as the last one `found`. Waits for the GPU.
    pub(super) fn unproven(
        &self,
        res: &Resources,
        gpu: &Gpu,
        queries: Rows,
        codes: &Codes,
        candidates: &Keys,
        found: &Keys,
    ) -> Result<Vec<u32>> {
        let mut unproven = Buffer::scratch(res, queries.len())?;
        let params = ProveParams {
            queries: queries.floats().read(gpu)?,
            query_biases: codes.view().biases.read(gpu)?,
            centre: read_optional(gpu, self.for_rows.centre)?,
            candidates: candidates.buffer.read(gpu)?,
            found: found.buffer.read(gpu)?,
            unproven: unproven.write(gpu)?,
            scale: self.for_rows.scale,
            relative_error: RELATIVE_ERROR,
            absolute_error: self.absolute_error,
            enough: self.enough,
            query_count: queries.len() as u32,
            dim: queries.dim as u32,
            keep: candidates.width as u32,
            k: found.width as u32,
            metric: self.metric as u32,
        };
        // SAFETY: Each query has a bias, a flag, `keep` candidates and `k` keys, and the centre has `dim` values.
        unsafe { gpu.launch(&PROVE, 0, Grid::covering(queries.len(), 8, 256), params) }?;
        flagged(res, &unproven)
    }

    /// Keys from which a pass starts, so that it keeps only rows that may be nearer than the last `earlier` hit.
    pub(super) fn floors(
        &self,
        res: &Resources,
        queries: Rows,
        codes: &Codes,
        earlier: Earlier,
        keep: usize,
    ) -> Result<Keys> {
        let (gpu, mut keys) = (res.gpu()?, Keys::scratch(res, queries.len(), keep)?);
        assert_eq!(earlier.distances.len(), queries.len() * earlier.k);
        let params = FloorsParams {
            queries: queries.floats().read(gpu)?,
            query_biases: codes.view().biases.read(gpu)?,
            centre: read_optional(gpu, self.for_rows.centre)?,
            earlier: earlier.distances.read(gpu)?,
            keys: keys.buffer.write(gpu)?,
            scale: self.for_rows.scale,
            relative_error: RELATIVE_ERROR,
            absolute_error: self.absolute_error,
            query_count: queries.len() as u32,
            dim: queries.dim as u32,
            keep: keep as u32,
            k: earlier.k as u64,
            metric: self.metric as u32,
        };
        // SAFETY: Each query has a bias, `k` distances and `keep` keys, and the centre has `dim` values.
        unsafe { gpu.launch(&FLOORS, 0, Grid::covering(queries.len(), 8, 256), params) }?;
        Ok(keys)
    }
}

kernel_params! {
    pub(crate) struct ProveParams<'a> {
        queries: In<'a, f32>,
        query_biases: In<'a, u32>,
        centre: In<'a, f32>,
        candidates: In<'a, u64>,
        found: In<'a, u64>,
        unproven: Out<'a, u8>,
        scale: f64,
        relative_error: f64,
        absolute_error: f64,
        enough: f32,
        query_count: u32,
        dim: u32,
        keep: u32,
        k: u32,
        metric: u32,
    }
}

pub(crate) static PROVE: Kernel<ProveParams<'static>> = Kernel::new(&warpline_kernels::ann::PROVE, "prove");

kernel_params! {
    pub(crate) struct FloorsParams<'a> {
        queries: In<'a, f32>,
        query_biases: In<'a, u32>,
        centre: In<'a, f32>,
        earlier: In<'a, f32>,
        keys: Out<'a, u64>,
        scale: f64,
        relative_error: f64,
        absolute_error: f64,
        k: u64,
        query_count: u32,
        dim: u32,
        keep: u32,
        metric: u32,
    }
}

pub(crate) static FLOORS: Kernel<FloorsParams<'static>> = Kernel::new(&warpline_kernels::ann::FLOORS, "floors");
