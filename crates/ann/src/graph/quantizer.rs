//! Choosing the narrowest codes that keep neighbours in order, and how deep a search must re-rank with them.
//!
//! The graph always measures Euclidean distance between codes. For cosine, rows are stretched to length 1. For dot
//! products, they are lifted to one length along an axis on which queries are zero, unless their lengths are so even
//! that the order holds without.

use warpline_device::{Resources, Result};

use super::sample::{CalibrationSample, HIDDEN};
use crate::distance::nearest::Nearest;
use crate::distance::rerank::rerank;
use crate::quantize::encode::Encoding;
use crate::quantize::scaling::{Scaling, TrainingSample};
use crate::quantize::{Codes, Precision};
use crate::vectors::rows::Rows;
use crate::vectors::statistics::Statistics;
use crate::{ElementType, Metric};

/// Codes suffice if, of the 10 true nearest, their first few hold this share.
const KEPT_SHARE: f64 = 0.998;
/// Those first few, as tried in turn.
pub(crate) const DEPTHS_FOR_10: [usize; 6] = [10, 12, 15, 20, 28, 40];
pub(crate) const DEEPEST: usize = DEPTHS_FOR_10[DEPTHS_FOR_10.len() - 1];

pub(crate) struct Quantizer {
    for_rows: Encoding<'static>,
    for_queries: Encoding<'static>,
    pub scaling: Scaling,
    /// How many nodes are re-ranked for 10 hits.
    pub depth_for_10: usize,
    /// If four-bit codes suffice on a GPU, how much further they stretch the bytes.
    pub sq4_stretch: Option<f64>,
}

impl Quantizer {
    /// Also returns the codes of `nodes`.
    pub(crate) fn choose(
        res: &Resources,
        metric: Metric,
        nodes: Rows,
        statistics: &Statistics,
        sample: &TrainingSample,
        sampled: &CalibrationSample,
    ) -> Result<(Self, Codes)> {
        let lifts = if metric == Metric::Dot { &[None, Some(statistics.greatest_square)][..] } else { &[None] };
        // Codes wider than both a half and the rows' own type would take more memory than the rows.
        let widest = if nodes.kind == ElementType::F32 { 3 } else { 2 };
        let precisions = [Precision::Byte, Precision::Half, Precision::Single].into_iter().take(widest);
        let mut choices = precisions.flat_map(|precision| lifts.iter().map(move |&lift| (precision, lift))).peekable();
        loop {
            let (precision, lift_square) = choices.next().expect("the last is always taken");
            let quantizer =
                Self::fit(res, metric, Encoding { lift_square, ..Encoding::plain(precision) }, nodes, sample)?;
            let codes = quantizer.for_rows().encode(res, nodes)?;
            let queries = quantizer.for_queries().encode(res, sampled.queries())?;
            // The query itself and its near copies will be among them.
            let candidates = Nearest::new(queries.view(), codes.view(), DEEPEST + HIDDEN).run(res)?;
            let mut keys = rerank(res, metric, nodes, sampled.queries(), &candidates)?.buffer.to_vec(res)?;
            sampled.drop_hidden(&mut keys);
            let depth = DEPTHS_FOR_10.into_iter().find(|&depth| sampled.mean_recall(&keys, depth, 10) >= KEPT_SHARE);
            if depth.is_some() || choices.peek().is_none() {
                return Ok((Self { depth_for_10: depth.unwrap_or(DEEPEST), ..quantizer }, codes));
            }
        }
    }

    fn fit(
        res: &Resources,
        metric: Metric,
        plain: Encoding<'static>,
        nodes: Rows,
        sample: &TrainingSample,
    ) -> Result<Self> {
        let query_length = sample.typical_length();
        let (for_rows, for_queries) = encodings(metric, plain, query_length);
        let scaling = match (metric, plain.precision, nodes.kind) {
            (Metric::L2, Precision::Byte, ElementType::U8 | ElementType::I8) => {
                Scaling::of_bytes(res, nodes.dim, nodes.kind == ElementType::I8)
            }
            (Metric::Dot, ..) => Scaling::fit(res, sample, &[for_rows, for_queries]),
            _ => Scaling::fit(res, sample, &[for_rows]),
        }?;
        Ok(Self::new(metric, plain, query_length, scaling))
    }

    pub(crate) fn new(metric: Metric, plain: Encoding<'static>, query_length: f64, scaling: Scaling) -> Self {
        let (for_rows, for_queries) = encodings(metric, plain, query_length);
        Self { for_rows, for_queries, scaling, depth_for_10: 10, sq4_stretch: None }
    }

    pub(crate) fn for_rows(&self) -> Encoding<'_> {
        self.scaling.apply(self.for_rows)
    }

    pub(crate) fn for_queries(&self) -> Encoding<'_> {
        self.scaling.apply(self.for_queries)
    }

    /// How many of a beam's nodes are re-ranked for `k` hits. A narrow beam misses more hits than its far half holds, so
    /// that half is not worth reading. A wide one is after the last few, and can afford more.
    pub(crate) fn depth(&self, k: usize, beam: usize) -> usize {
        let k = k.min(beam);
        let spare = (k.max(5) * (self.depth_for_10 - 10)).div_ceil(10).min((beam - k).div_ceil(2));
        (k + spare.max(beam / 16)).min(beam)
    }
}

/// For rows, and for queries, which under a dot product are stretched to `query_length`.
fn encodings(metric: Metric, plain: Encoding<'static>, query_length: f64) -> (Encoding<'static>, Encoding<'static>) {
    match metric {
        Metric::L2 => (plain, plain),
        Metric::Cosine => (Encoding { length: 1.0, ..plain }, Encoding { length: 1.0, ..plain }),
        Metric::Dot => (plain, Encoding { length: query_length, lift_square: plain.lift_square.map(|_| 0.0), ..plain }),
    }
}
