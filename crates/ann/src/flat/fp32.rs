//! Exact search in f32, on the rows themselves, with no centre or scale to round them.
//!
//! Here too each query gets a proof. It fails only where all the spare candidates lie within f32's rounding of the k-th,
//! and is then tried with ever more of them, which re-ranking orders in f64.

use warpline_device::{Resources, Result};

use super::redo::redo;
use super::{Coding, Exact, Wanted};
use crate::Metric;
use crate::common::{BATCH_KEYS, Slicing};
use crate::distance::{Keys, distance_of, key_rank, rerank};
use crate::quantize::{Encoder, Encoding};
use crate::vectors::{Rows, squared_length};

const SPARE_GROWTH: usize = 32;
/// A query this short overflows no product, even with 16,384 of the greatest floats.
const DOT_QUERY_LENGTH: f64 = 1.0 / 256.0;
const EPSILON: f64 = f32::EPSILON as f64;

impl Exact {
    pub(super) fn search_fp32(&self, res: &Resources, rows: Rows, queries: Rows, wanted: Wanted) -> Result<Keys> {
        self.search_keeping(res, rows, queries, wanted, self.with_spares(wanted.k))
    }

    fn search_keeping(&self, res: &Resources, rows: Rows, queries: Rows, wanted: Wanted, keep: usize) -> Result<Keys> {
        let Wanted { k, enough, .. } = wanted;
        let (for_rows, for_queries) = self.fp32_encoders(rows.dim);
        let candidates =
            self.candidates(res, rows, Coding::Encoded(&for_rows), &for_queries.encode(res, queries)?, keep)?;
        let mut found = rerank(res, self.metric, rows, queries, &candidates)?.least(res, k)?;
        if candidates.width == rows.len() {
            return Ok(found);
        }
        let (last_scores, last_distances) = (last_of_each(res, &candidates)?, last_of_each(res, &found)?);
        drop(candidates);
        let mut stretches = vec![1.0; queries.len()];
        if self.metric == Metric::Dot {
            let values = queries.floats().to_vec(res)?;
            stretches = values.chunks(rows.dim).map(|query| for_queries.stretch(squared_length(query))).collect();
        }
        let is_proven = |at: usize| {
            last_distances[at] <= enough
                || self.is_proven(last_scores[at].into(), stretches[at], last_distances[at], rows.dim)
        };
        let unproven: Vec<u32> = (0..queries.len() as u32).filter(|&at| !is_proven(at as usize)).collect();
        let more = rows.len().min(k + (keep - k) * SPARE_GROWTH);
        Slicing { most: BATCH_KEYS / more, unit: 1, item_bytes: 32 * more }.run(res, 0..unproven.len(), |batch| {
            redo(res, queries, &unproven[batch], &mut found, |again| {
                self.search_keeping(res, rows, again, wanted, more)
            })
        })?;
        Ok(found)
    }

    /// For rows, and for queries.
    fn fp32_encoders(&self, dim: usize) -> (Encoder<'static>, Encoder<'static>) {
        let plain = Encoder::plain(Encoding::Fp32);
        match self.metric {
            Metric::L2 | Metric::Hamming => (plain, plain),
            // Between unit vectors the squared distance is twice the cosine distance, which for a zero row is 1.
            Metric::Cosine => (Encoder { length: 1.0, blank_bias: -1.0, ..plain }, Encoder { length: 1.0, ..plain }),
            // The bias covers the error of the row's own sum, so that a score is never below the product.
            Metric::Dot => (
                Encoder { length_weight: (sum_error(dim) * DOT_QUERY_LENGTH) as f32, ..plain },
                Encoder { length: DOT_QUERY_LENGTH, keep_digits: true, ..plain },
            ),
        }
    }

    /// Whether every row whose negated score is `dropped` or more is farther than `kth`, or ties and has a higher id.
    fn is_proven(&self, dropped: f64, stretch: f64, kth: f32, dim: usize) -> bool {
        let dropped = dropped.min(f32::MAX.into()) - sum_error(dim) * f64::from(f32::MIN_POSITIVE);
        let floor = match self.metric {
            // Every row at distance 0 scores exactly 0, so those are already in the order of their ids.
            Metric::L2 if kth == 0.0 => return true,
            Metric::L2 | Metric::Hamming => dropped * (1.0 - sum_error(dim)),
            // Stretching moved each of the two vectors by up to half an epsilon.
            Metric::Cosine => {
                ((dropped * (1.0 - sum_error(dim))).max(0.0).sqrt() - 2.0 * EPSILON).max(0.0).powi(2) / 2.0
            }
            Metric::Dot => dropped / stretch,
        };
        // Rounding keeps the order, so a row beyond the floor rounds to no less than this.
        floor as f32 > kth
    }
}

/// Bounds the error of a sum of `dim` terms in f32, as a share of the sum of their sizes.
fn sum_error(dim: usize) -> f64 {
    (dim + 8) as f64 * EPSILON
}

/// The distance of each query's last key. Waits for the device.
fn last_of_each(res: &Resources, keys: &Keys) -> Result<Vec<f32>> {
    Ok(keys.buffer.to_vec(res)?.chunks(keys.width).map(|keys| distance_of(key_rank(keys[keys.len() - 1]))).collect())
}
