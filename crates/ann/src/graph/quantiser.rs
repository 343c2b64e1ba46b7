//! Choosing the narrowest codes that keep neighbours in order, and how deep a search must re-rank with them.
//!
//! The graph always measures Euclidean distance between codes. For cosine, rows are stretched to length 1. For dot
//! products, they are lifted to one length along an axis on which queries are zero.

use warpline_device::{Resources, Result};

use super::trial::Trial;
use crate::Metric;
use crate::codes::encode::Recipe;
use crate::codes::frame::{Frame, FrameSample};
use crate::codes::{Codes, Precision};
use crate::nearest::Nearest;
use crate::rerank::rerank;
use crate::rows::{Kind, Rows};
use crate::survey::Survey;
use crate::tuning::knob;

/// Codes suffice if, of the 10 true nearest, their first few hold this share.
const KEPT_SHARE: f64 = 0.998;
/// Those first few, as tried in turn.
const DEPTHS_FOR_10: [usize; 6] = [10, 12, 15, 20, 28, 40];
/// Squared lengths within this ratio, as those of normalised vectors are, need no lift.
const EVEN_LENGTHS: f64 = 0.998;

pub(crate) struct Quantiser {
    for_rows: Recipe<'static>,
    for_queries: Recipe<'static>,
    frame: Frame,
    depth_for_10: usize,
}

impl Quantiser {
    /// Also returns the codes of `nodes`.
    pub(crate) fn choose(
        res: &Resources,
        metric: Metric,
        nodes: Rows,
        survey: &Survey,
        sample: &FrameSample,
        trial: &Trial,
    ) -> Result<(Self, Codes)> {
        let deepest = DEPTHS_FOR_10[DEPTHS_FOR_10.len() - 1];
        let mut precisions = [Precision::Byte, Precision::Half, Precision::Single].into_iter();
        loop {
            let precision = precisions.next().expect("the last is always taken");
            let quantiser = Self::fit(res, metric, precision, nodes, survey, sample)?;
            let codes = quantiser.for_rows().encode(res, nodes)?;
            let queries = quantiser.for_queries().encode(res, trial.queries())?;
            // One more, for the query itself.
            let candidates = Nearest::new(queries.view(), codes.view(), deepest + 1).run(res)?;
            let keys = rerank(res, metric, nodes, trial.queries(), &candidates)?.buffer.to_vec(res)?;
            let enough = |&depth: &usize| trial.recall(&keys, candidates.width, depth, 10).mean >= KEPT_SHARE;
            let depth = DEPTHS_FOR_10.into_iter().find(enough);
            if depth.is_some() || precision == Precision::Single {
                return Ok((Self { depth_for_10: depth.unwrap_or(deepest), ..quantiser }, codes));
            }
        }
    }

    fn fit(
        res: &Resources,
        metric: Metric,
        precision: Precision,
        nodes: Rows,
        survey: &Survey,
        sample: &FrameSample,
    ) -> Result<Self> {
        let plain = Recipe::plain(precision);
        let (for_rows, for_queries) = match metric {
            Metric::L2 => (plain, plain),
            Metric::Cosine => (Recipe { length: 1.0, ..plain }, Recipe { length: 1.0, ..plain }),
            Metric::Dot => {
                let lifted = survey.least_square < survey.greatest_square * EVEN_LENGTHS;
                let for_rows = Recipe { lift_square: lifted.then_some(survey.greatest_square), ..plain };
                (for_rows, Recipe { length: sample.typical_length(), lift_square: lifted.then_some(0.0), ..plain })
            }
        };
        let frame = match (metric, precision, nodes.kind) {
            (Metric::L2, Precision::Byte, Kind::U8 | Kind::I8) => {
                Frame::of_bytes(res, nodes.dim, nodes.kind == Kind::I8)
            }
            (Metric::Dot, ..) => Frame::fit(res, sample, &[for_rows, for_queries]),
            _ => Frame::fit(res, sample, &[for_rows]),
        }?;
        Ok(Self { for_rows, for_queries, frame, depth_for_10: 10 })
    }

    pub(crate) fn for_rows(&self) -> Recipe<'_> {
        self.frame.apply(self.for_rows)
    }

    pub(crate) fn for_queries(&self) -> Recipe<'_> {
        self.frame.apply(self.for_queries)
    }

    /// How many of a beam's nodes are re-ranked for `k` hits. A wide beam is after the last few, and can afford more.
    pub(crate) fn depth(&self, k: usize, beam: usize) -> usize {
        let spare = (k.min(beam).max(5) * (self.depth_for_10 - 10)).div_ceil(10);
        (k.min(beam) + spare.max(beam / knob("DEPTH_DIV", 16))).min(beam)
    }
}
