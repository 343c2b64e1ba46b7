//! Flat (brute-force) exact search: every query against every row, a slice of the rows at a time.

mod bits;
pub(crate) mod error_bound;
mod fp16;
mod fp32;
mod lists;
pub(crate) mod own_codes;
pub(crate) mod redo;

use warpline_device::{Backend, Gpu, Resources, Result};

pub(crate) use self::error_bound::Earlier;
pub(crate) use self::lists::MOST_LISTED_K;
pub(crate) use self::redo::{flagged, redo};
use crate::Metric;
use crate::common::{ReportFinished, Slicing, Tuning, scratch_bytes};
use crate::distance::{Keys, Nearest, rerank_all};
use crate::quantize::{Codes, CodesView, Encoder, Encoding, Scaling, TrainingSample};
use crate::vectors::Rows;

/// Each slice gives the next a floor, below which it need keep nothing, so the rows come in growing stages.
const FIRST_STAGE_ROWS: usize = 16_384;
const STAGE_GROWTH: usize = 16;
const LEAST_SLICE_ROWS: usize = 64;

pub(crate) struct Exact {
    metric: Metric,
    /// For the half-precision pass, which only a GPU makes.
    scaling: Option<Scaling>,
    needs_no_scaling: bool,
    least_spares: usize,
    /// It is reported between slices of the rows, so that a long search can be cancelled.
    stage: Option<&'static str>,
}

#[derive(Clone, Copy)]
struct Wanted<'a> {
    k: usize,
    enough: f32,
    earlier: Option<Earlier<'a>>,
}

/// Where the rows' codes come from.
#[derive(Clone, Copy)]
enum Coding<'a> {
    Encoded(&'a Encoder<'a>),
    /// The rows are their own, and lack only the biases that the encoder would give them.
    Own(&'a Gpu, &'a Encoder<'a>),
}

impl Exact {
    pub(crate) fn new(res: &Resources, metric: Metric, sample: &TrainingSample) -> Result<Self> {
        let length = if metric == Metric::Cosine { 1.0 } else { 0.0 };
        let encoder = Encoder { length, ..Encoder::plain(Encoding::Fp16) };
        let scaling = res.device().is_gpu().then(|| Scaling::fit(res, sample, &[encoder])).transpose()?;
        let needs_no_scaling = scaling.is_some() && own_codes::need_no_scaling(metric, sample);
        Ok(Self { metric, scaling, needs_no_scaling, least_spares: 22, stage: None })
    }

    /// Keeps few spares, which is quicker where rows seldom come close to a tie, as with the centres of clusters.
    pub(crate) fn for_clear_winners(self) -> Self {
        Self { least_spares: 3, ..self }
    }

    /// The same search, as part of this stage of a longer job.
    pub(crate) fn reporting(&self, res: &Resources, stage: &'static str) -> Result<Self> {
        let copy = |own: &Scaling| own.centre.view().to_buffer(res).map(|centre| Scaling { centre, ..*own });
        Ok(Self { scaling: self.scaling.as_ref().map(copy).transpose()?, stage: Some(stage), ..*self })
    }

    /// `k`, and spares for the rows that rounding has misplaced.
    fn with_spares(&self, k: usize) -> usize {
        k + (k / 4).max(self.least_spares)
    }

    pub(crate) fn metric(&self) -> Metric {
        self.metric
    }

    /// The sorted keys of the true distances and ids of each query's `k` nearest rows, or of all, if fewer.
    /// If more than `k` are as near as `enough`, they may be any of those.
    pub(crate) fn search(&self, res: &Resources, rows: Rows, queries: Rows, k: usize, enough: f32) -> Result<Keys> {
        self.search_after(res, rows, queries, k, enough, None)
    }

    /// As [`Self::search`], but it may leave out any row that is no nearer than the last `earlier` hit. On a GPU that
    /// spares a small segment nearly all of its selecting and re-ranking.
    pub(crate) fn search_after(
        &self,
        res: &Resources,
        rows: Rows,
        queries: Rows,
        k: usize,
        enough: f32,
        earlier: Option<Earlier>,
    ) -> Result<Keys> {
        let wanted = Wanted { k: k.min(rows.len()), enough, earlier };
        match (res.backend(), &self.scaling) {
            _ if wanted.k == 0 => Keys::scratch(res, queries.len(), 0),
            _ if self.metric == Metric::Hamming => self.search_bits(res, rows, queries, wanted.k),
            (Backend::Cuda(gpu), Some(scaling)) => self.search_fp16(res, gpu, scaling, rows, queries, wanted),
            _ => self.search_fp32(res, rows, queries, wanted),
        }
    }

    /// The same keys as [`Self::search`]. A small job gets every row's true distance, which needs no proof and no wait.
    pub(crate) fn search_soon(&self, res: &Resources, rows: Rows, queries: Rows, k: usize) -> Result<Keys> {
        let values = queries.len().saturating_mul(compared_values(rows.len(), rows.dim));
        // On a CPU, making the rows' codes takes longer than this for so few queries.
        let is_few = !res.device().is_gpu() && queries.len() <= 2 && 16 * rows.len() < scratch_bytes(res);
        if values > 0 && !rows.are_remote(res) && (is_few || values <= Tuning::of(res).direct_values) {
            return rerank_all(res, self.metric, rows, queries)?.least(res, k);
        }
        self.search(res, rows, queries, k, f32::NEG_INFINITY)
    }

    /// The positions of the `keep` rows that score highest, or of all, if fewer.
    fn candidates(&self, res: &Resources, rows: Rows, coding: Coding, queries: &Codes, keep: usize) -> Result<Keys> {
        self.candidates_from(res, rows, coding, queries, keep, None)
    }

    /// As [`Self::candidates`], joined to the `best` so far, which number `keep` or else as many as the rows.
    fn candidates_from(
        &self,
        res: &Resources,
        rows: Rows,
        coding: Coding,
        queries: &Codes,
        keep: usize,
        mut best: Option<Keys>,
    ) -> Result<Keys> {
        let item_bytes = queries.view().code_bytes + rows.fetched_bytes(res);
        let slicing = Slicing { most: Tuning::of(res).slice_bytes / item_bytes, unit: LEAST_SLICE_ROWS, item_bytes };
        let (products, keep) = (self.metric == Metric::Dot, keep.min(rows.len()));
        let mut stage = 0..rows.len().min(FIRST_STAGE_ROWS);
        while !stage.is_empty() {
            slicing.run(res, stage.clone(), |slice| {
                if let Some(stage) = self.stage.filter(|_| slice.start > 0) {
                    res.report_finished(stage, 0, 1)?;
                }
                let (first_id, fetched) = (slice.start, rows.slice(slice).fetch(res)?);
                let rows = fetched.rows();
                let score = |codes: CodesView| {
                    let nearest = Nearest::new(queries.view(), codes, keep);
                    Nearest { products, first_id, earlier: best.as_ref(), ..nearest }.run(res)
                };
                best = Some(match coding {
                    Coding::Encoded(encoder) => score(encoder.encode(res, rows)?.view())?,
                    Coding::Own(gpu, encoder) => {
                        let biases = own_codes::biases(res, gpu, encoder, rows)?;
                        score(CodesView { values: rows.values, biases: biases.view(), ..queries.view() })?
                    }
                });
                Ok(())
            })?;
            stage = stage.end..rows.len().min(stage.end * STAGE_GROWTH);
        }
        Ok(best.expect("there are rows"))
    }
}

/// What exact search of so many rows costs, in values. In short rows, time goes on other things than the values.
pub(crate) fn compared_values(rows: usize, dim: usize) -> usize {
    rows * dim.max(32)
}
