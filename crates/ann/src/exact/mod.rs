//! Exact search: every query against every row, a slice of the rows at a time.

pub(crate) mod bound;
pub(crate) mod half;

use warpline_device::{Backend, Resources, Result};

use crate::Metric;
use crate::codes::encode::Recipe;
use crate::codes::frame::{Frame, FrameSample};
use crate::codes::{Codes, Precision};
use crate::keys::Keys;
use crate::nearest::Nearest;
use crate::rerank::rerank;
use crate::rows::Rows;
use crate::tuning::{Tuning, knob};

pub(crate) struct Exact {
    metric: Metric,
    /// For the half-precision pass.
    frame: Frame,
}

impl Exact {
    pub(crate) fn new(res: &Resources, metric: Metric, sample: &FrameSample) -> Result<Self> {
        let recipe =
            Recipe { length: if metric == Metric::Cosine { 1.0 } else { 0.0 }, ..Recipe::plain(Precision::Half) };
        Ok(Self { metric, frame: Frame::fit(res, sample, &[recipe])? })
    }

    /// The sorted keys of the true distances and ids of each query's `k` nearest rows, or of all, if fewer.
    pub(crate) fn search(&self, res: &Resources, rows: Rows, queries: Rows, k: usize) -> Result<Keys> {
        let k = k.min(rows.len());
        match res.backend() {
            _ if k == 0 => Keys::scratch(res, queries.len(), 0),
            Backend::Cpu(_) => self.search_in_full_precision(res, rows, queries, k),
            Backend::Cuda(gpu) => self.search_in_half_precision(res, gpu, rows, queries, k),
        }
    }

    /// Compares the rows themselves in f32, with no centre or scale to round them.
    fn search_in_full_precision(&self, res: &Resources, rows: Rows, queries: Rows, k: usize) -> Result<Keys> {
        let plain = Recipe::plain(Precision::Single);
        let (for_rows, for_queries) = match self.metric {
            Metric::L2 => (plain, plain),
            // Between unit vectors the squared distance is twice the cosine distance, which for a zero row is 1.
            Metric::Cosine => {
                (Recipe { length: 1.0, blank_bias: -1.0, ..plain }, Recipe { length: 1.0, blank_is_far: true, ..plain })
            }
            // A query this short overflows no sum, even of 16,384 of the greatest floats.
            Metric::Dot => (plain, Recipe { length: 1.0 / 256.0, keep_digits: true, ..plain }),
        };
        let candidates = self.candidates(res, rows, &for_rows, &for_queries.encode(res, queries)?, k)?;
        rerank(res, self.metric, rows, queries, &candidates)?.least(res, k)
    }

    /// The positions of the rows that score highest: `k`, and spares for those that rounding has misplaced.
    fn candidates(&self, res: &Resources, rows: Rows, recipe: &Recipe, queries: &Codes, k: usize) -> Result<Keys> {
        let keep = rows.len().min(k + (k / 4).max(22));
        let slice_rows = Tuning::of(res).slice_bytes / queries.view().code_bytes;
        let mut best = None;
        let mut first_id = 0;
        while first_id < rows.len() {
            // A short first slice gives the rest a floor, below which they need not keep anything.
            let len = if first_id == 0 { slice_rows.min(knob("FIRST_SLICE", 1 << 30)) } else { slice_rows };
            let codes = recipe.encode(res, rows.slice(first_id..rows.len().min(first_id + len)))?;
            let nearest = Nearest::new(queries.view(), codes.view(), keep);
            let products = self.metric == Metric::Dot;
            best = Some(Nearest { products, first_id, earlier: best.as_ref(), ..nearest }.run(res)?);
            first_id += len;
        }
        Ok(best.expect("there are rows"))
    }
}
