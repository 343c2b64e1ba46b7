//! Choosing the narrowest encoding that keeps neighbours in order, and how deep a search must re-rank with it.

use warpline_device::{Resources, Result};

use crate::distance::{Nearest, rerank};
use crate::graph::Graph;
use crate::graph::sample::{CalibrationSample, HIDDEN, search_sample};
use crate::quantize::{Codes, Encoder, Encoding, Quantizer, TrainingSample, best_stretch};
use crate::vectors::{Rows, Statistics};
use crate::{ElementType, Metric};

/// Codes suffice if, of the 10 true nearest, their first few hold this share.
const KEPT_SHARE: f64 = 0.998;
/// Those first few, as tried in turn.
const DEPTHS_FOR_10: [usize; 6] = [10, 12, 15, 20, 28, 40];
const DEEPEST: usize = DEPTHS_FOR_10[DEPTHS_FOR_10.len() - 1];
const STRETCH_SAMPLE_ROWS: usize = 256;
/// SQ4 codes are used if, with this beam and 10 hits, they miss at most this many times what bytes miss, and a little more.
const TESTED_BEAM: usize = 100;
const MISS_RATIO: f64 = 1.05;
const MISS_ALLOWANCE: f64 = 0.0005;
/// SQ4 codes that miss more get a second try with this beam, at which they are still the quicker.
const WIDER_BEAM: usize = 115;
/// Shorter codes take no less time to read when halved.
const LEAST_CODE_BYTES: usize = 128;

/// Also returns the codes of `nodes`.
pub(super) fn choose_quantizer(
    res: &Resources,
    metric: Metric,
    nodes: Rows,
    statistics: &Statistics,
    training: &TrainingSample,
    sample: &CalibrationSample,
) -> Result<(Quantizer, Codes)> {
    let lifts = if metric == Metric::Dot { &[None, Some(statistics.greatest_square)][..] } else { &[None] };
    // Codes wider than both a half and the rows' own type would take more memory than the rows.
    let widest = if nodes.kind == ElementType::F32 { 3 } else { 2 };
    let encodings = Encoding::OF_ROWS.into_iter().take(widest);
    let mut choices = encodings.flat_map(|encoding| lifts.iter().map(move |&lift| (encoding, lift))).peekable();
    loop {
        let (encoding, lift_square) = choices.next().expect("the last is always taken");
        let mut quantizer =
            Quantizer::fit(res, metric, Encoder { lift_square, ..Encoder::plain(encoding) }, nodes, training)?;
        let codes = quantizer.for_rows().encode(res, nodes)?;
        let queries = quantizer.for_queries().encode(res, sample.queries())?;
        // The query itself and its near-duplicates will be among them.
        let candidates = Nearest::new(queries.view(), codes.view(), DEEPEST + HIDDEN).run(res)?;
        let mut keys = rerank(res, metric, nodes, sample.queries(), &candidates)?.buffer.to_vec(res)?;
        sample.drop_hidden(&mut keys);
        let depth = DEPTHS_FOR_10.into_iter().find(|&depth| sample.mean_recall(&keys, depth, 10) >= KEPT_SHARE);
        if depth.is_some() || choices.peek().is_none() {
            quantizer.depth_for_10 = depth.unwrap_or(DEEPEST);
            return Ok((quantizer, codes));
        }
    }
}

impl Graph {
    /// Switches the beam search to SQ4 codes if a deeper re-rank or a slightly wider beam makes up for their coarseness.
    pub(super) fn try_sq4(
        &mut self,
        res: &Resources,
        rows: Rows,
        sample: &CalibrationSample,
        node_of: &[u32],
    ) -> Result<()> {
        let codes = self.ivf.codes.view();
        if !res.device().is_gpu() || codes.encoding != Encoding::Sq8 || codes.code_bytes < LEAST_CODE_BYTES {
            return Ok(());
        }
        let all: Vec<u32> = (0..sample.queries().len() as u32).collect();
        let misses_by_depth = |graph: &Self, beam| -> Result<_> {
            let keys = search_sample(res, graph, rows, sample, &all, node_of, (DEEPEST, beam))?;
            Ok(DEPTHS_FOR_10.map(|depth| (depth, 1.0 - sample.mean_recall(&keys, depth, 10))))
        };
        let [.., (_, byte_misses)] = misses_by_depth(self, TESTED_BEAM)?;
        let first_rows = sample.queries().slice(0..sample.queries().len().min(STRETCH_SAMPLE_ROWS));
        let bytes = self.ivf.quantizer.for_rows().encode(res, first_rows)?.view().values.to_vec(res)?;
        self.ivf.quantizer.sq4_stretch = Some(best_stretch(&bytes).into());
        self.ivf.load_sq4(res)?;
        let most_misses = MISS_RATIO * byte_misses + MISS_ALLOWANCE;
        for beam in [TESTED_BEAM, WIDER_BEAM] {
            if let Some((depth, _)) = misses_by_depth(self, beam)?.into_iter().find(|found| found.1 <= most_misses) {
                self.ivf.quantizer.depth_for_10 = depth;
                return Ok(());
            }
        }
        (self.ivf.sq4_codes, self.ivf.quantizer.sq4_stretch) = (None, None);
        Ok(())
    }
}
