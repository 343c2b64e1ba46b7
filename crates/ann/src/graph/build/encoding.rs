//! Choosing the narrowest encoding that keeps neighbours in order, or else the longest RaBitQ code that there is room for,
//! and how deep a search must re-rank with it.

use std::iter::successors;

use warpline_device::{Resources, Result};

use crate::common::{ReportFinished, Slicing, sample};
use crate::distance::{Keys, Nearest, rerank};
use crate::graph::Graph;
use crate::graph::sample::{CalibrationSample, HIDDEN, search_sample};
use crate::quantize::{CodesView, Encoder, Encoding, LIFT_DIMS, Quantizer, TrainingSample, best_stretch};
use crate::vectors::{Rows, Statistics};
use crate::{BuildParams, ElementType, Metric};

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
/// With RaBitQ codes, a re-rank is deep enough if it misses this share more than one of the whole beam.
const DEEPER_GAIN: f64 = 0.003;
/// That is measured on so many queries, with these beams in turn until half of one is enough.
const DEPTH_QUERIES: usize = 1024;
const DEPTH_BEAMS: [usize; 3] = [128, 512, 2048];
/// The codes that are scored at once.
const SLICE_BYTES: usize = 1 << 30;

pub(super) fn choose_quantizer(
    res: &Resources,
    &BuildParams { metric, code_room, .. }: &BuildParams,
    nodes: Rows,
    statistics: &Statistics,
    training: &TrainingSample,
    sample: &CalibrationSample,
) -> Result<Quantizer> {
    let lifts = if metric == Metric::Dot { &[None, Some(statistics.greatest_square)][..] } else { &[None] };
    // Codes wider than both a half and the rows' own type would take more memory than the rows.
    let has_room_for_fp32 = Encoding::Fp32.row_bytes(nodes.dim + LIFT_DIMS * (lifts.len() - 1)) <= code_room;
    let widest = if nodes.kind == ElementType::F32 && has_room_for_fp32 { 3 } else { 2 };
    let encodings = Encoding::OF_ROWS.into_iter().take(widest);
    let mut choices = encodings.flat_map(|encoding| lifts.iter().map(move |&lift| (encoding, lift))).peekable();
    loop {
        let (encoding, lift_square) = choices.next().expect("the last is always taken");
        let mut quantizer =
            Quantizer::fit(res, metric, Encoder { lift_square, ..Encoder::plain(encoding) }, nodes, training)?;
        // The query itself and its near-duplicates will be among them.
        let candidates = nearest_codes(res, &quantizer, nodes, sample.queries(), DEEPEST + HIDDEN)?;
        let mut keys = rerank(res, metric, nodes, sample.queries(), &candidates)?.buffer.to_vec(res)?;
        sample.drop_hidden(&mut keys);
        let depth = DEPTHS_FOR_10.into_iter().find(|&depth| sample.mean_recall(&keys, depth, 10) >= KEPT_SHARE);
        if depth.is_some() || choices.peek().is_none() {
            quantizer.depth_for_10 = depth.unwrap_or(DEEPEST);
            quantizer.rabitq = encoding.or_rabitq(metric, quantizer.scaling.centre.len(), nodes.dim, code_room);
            return Ok(quantizer);
        }
    }
}

/// Each query's `keep` nearest nodes by the quantizer's own codes, of which it holds a slice at a time.
fn nearest_codes(res: &Resources, quantizer: &Quantizer, nodes: Rows, queries: Rows, keep: usize) -> Result<Keys> {
    let (queries, mut found) = (quantizer.for_queries().encode(res, queries)?, None);
    let item_bytes = queries.view().code_bytes + size_of::<u32>();
    Slicing { most: SLICE_BYTES / item_bytes, unit: 128, item_bytes }.run(res, 0..nodes.len(), |slice| {
        res.report_finished("choosing codes", 0, 1)?;
        let (first_id, codes) = (slice.start, quantizer.for_rows().encode(res, nodes.slice(slice))?);
        let nearest = Nearest { first_id, earlier: found.as_ref(), ..Nearest::new(queries.view(), codes.view(), keep) };
        found = Some(nearest.run(res)?);
        Ok(())
    })?;
    Ok(found.expect("there is a node"))
}

impl Graph {
    /// Fits the codes that beam search reads, and the depth of its re-rank, to the finished graph.
    pub(super) fn tune_codes(
        &mut self,
        res: &Resources,
        rows: Rows,
        sample: &CalibrationSample,
        node_of: &[u32],
        code_room: usize,
    ) -> Result<()> {
        let CodesView { encoding, code_bytes, .. } = self.ivf.codes.view();
        if encoding.is_rabitq() {
            self.ivf.quantizer.depth_for_10 = self.rabitq_depth(res, rows, sample, node_of)?;
        } else if Encoding::Sq8.row_bytes(code_bytes) + code_bytes / 2 <= code_room {
            self.try_sq4(res, rows, sample, node_of)?;
        }
        Ok(())
    }

    /// The least depth for 10 hits past which a re-rank finds next to nothing.
    fn rabitq_depth(&self, res: &Resources, rows: Rows, sample: &CalibrationSample, node_of: &[u32]) -> Result<usize> {
        let queries = sample::ids(sample.queries().len(), DEPTH_QUERIES, 10);
        let mut most = 0;
        for beam in DEPTH_BEAMS {
            let keys = search_sample(res, self, rows, sample, &queries, node_of, (beam, beam))?;
            let recall = |depth: usize| {
                let each = queries.iter().zip(keys.chunks(keys.len() / queries.len()));
                each.map(|(&query, keys)| sample.recall(query as usize, keys, depth, 10)).sum::<f64>()
                    / queries.len() as f64
            };
            let (enough, depths) = (recall(beam) - DEEPER_GAIN, successors(Some(10), |depth| Some(depth + depth / 5)));
            most = beam / 2;
            if let Some(depth) = depths.take_while(|&depth| depth <= most).find(|&depth| recall(depth) >= enough) {
                return Ok(depth);
            }
        }
        Ok(most)
    }

    /// Switches the beam search to SQ4 codes if a deeper re-rank or a slightly wider beam makes up for their coarseness.
    fn try_sq4(&mut self, res: &Resources, rows: Rows, sample: &CalibrationSample, node_of: &[u32]) -> Result<()> {
        let codes = self.ivf.codes.view();
        if codes.encoding != Encoding::Sq8 || codes.code_bytes < LEAST_CODE_BYTES {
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
