//! Exact search in f32, on the rows themselves, with no centre or scale to round them.

use warpline_device::{Resources, Result};

use super::redo::redo;
use super::{Exact, with_spares};
use crate::Metric;
use crate::codes::Precision;
use crate::codes::encode::Recipe;
use crate::keys::{Keys, distance_of, key_rank};
use crate::rerank::rerank;
use crate::rows::Rows;
use crate::slices::Slicing;

/// The spares of a query whose usual ones all lie within f32's rounding of its k-th row. Re-ranking orders them in
/// f64. Any more than this are nearly always copies, which tie exactly and so stay in order.
const CROWD_SPARES: usize = 4096;
/// The crowded queries searched at once, which bounds the memory of their spares.
const CROWD_BATCH: usize = 4096;
/// A query this short overflows no product, even with 16,384 of the greatest floats.
const DOT_QUERY_LENGTH: f64 = 1.0 / 256.0;

impl Exact {
    pub(super) fn search_in_single_precision(
        &self,
        res: &Resources,
        rows: Rows,
        queries: Rows,
        k: usize,
    ) -> Result<Keys> {
        let plain = Recipe::plain(Precision::Single);
        let (for_rows, for_queries) = match self.metric {
            Metric::L2 => (plain, plain),
            // Between unit vectors the squared distance is twice the cosine distance, which for a zero row is 1.
            Metric::Cosine => {
                (Recipe { length: 1.0, blank_bias: -1.0, ..plain }, Recipe { length: 1.0, blank_is_far: true, ..plain })
            }
            Metric::Dot => (plain, Recipe { length: DOT_QUERY_LENGTH, keep_digits: true, ..plain }),
        };
        let pass = |queries: Rows, keep: usize| -> Result<(Keys, Keys)> {
            let candidates = self.candidates(res, rows, &for_rows, &for_queries.encode(res, queries)?, keep)?;
            Ok((rerank(res, self.metric, rows, queries, &candidates)?.least(res, k)?, candidates))
        };
        let (mut found, candidates) = pass(queries, with_spares(k))?;
        if candidates.width < rows.len() {
            let keys = candidates.buffer.to_vec(res)?;
            let is_crowded = |keys: &[u64]| !self.are_apart(keys[k - 1], keys[keys.len() - 1], rows.dim);
            let each = (0..).zip(keys.chunks(candidates.width));
            let crowded: Vec<u32> = each.filter(|(_, keys)| is_crowded(keys)).map(|(query, _)| query).collect();
            let keep = rows.len().min(with_spares(k) + CROWD_SPARES);
            Slicing { most: CROWD_BATCH, unit: 1, item_bytes: 32 * keep }.run(res, 0..crowded.len(), |batch| {
                redo(res, queries, &crowded[batch], &mut found, |again| Ok(pass(again, keep)?.0))
            })?;
        }
        Ok(found)
    }

    /// Whether two scores differ by more than their errors, and the rounding of a true distance, could explain.
    fn are_apart(&self, nearer: u64, farther: u64, dim: usize) -> bool {
        let [nearer, farther] = [nearer, farther].map(|key| f64::from(distance_of(key_rank(key))));
        let (epsilon, terms) = (f64::from(f32::EPSILON), (dim + 8) as f64);
        let error = match self.metric {
            Metric::L2 => terms * epsilon * farther,
            // Stretching moved each of the two vectors by up to half an epsilon.
            Metric::Cosine => terms * epsilon * farther + 8.0 * epsilon * (farther.sqrt() + epsilon),
            Metric::Dot => terms * epsilon * DOT_QUERY_LENGTH * self.greatest_length,
        };
        let underflow = terms * epsilon * f64::from(f32::MIN_POSITIVE);
        farther - nearer > error + underflow
    }
}
