//! Measuring recall against beam, and reading a beam off the measurements.

use std::ops::RangeInclusive;

use warpline_device::{Resources, Result};

use crate::flat::Exact;
use crate::graph::{CalibrationSamples, FEW_HITS, Graph, MANY_HITS, MAX_BEAM, Source, search_sample};
use crate::vectors::Rows;

const FEW_HIT_BEAMS: [usize; 20] =
    [4, 6, 8, 10, 13, 16, 22, 30, 44, 64, 100, 120, 140, 200, 280, 400, 560, 800, 1120, 1600];
const MANY_HIT_BEAMS: [usize; 9] = [200, 280, 400, 500, 700, 1000, 1400, 2000, 2800];
/// Beams up to this are tried on any index, however much of it they cover.
const ALWAYS_TRIED: usize = 400;
/// A recall is trusted to this many standard errors below its mean.
const CAUTION: f64 = 2.0;
/// A sample cannot see recalls above this.
const SATURATED: f64 = 0.9995;

/// For `k` hits, rising beams with the share of the hits that each is trusted to miss at most.
struct Curve {
    k: usize,
    points: Vec<(usize, f64)>,
}

/// Curves for rising k.
#[derive(Default)]
pub(crate) struct Calibration(Vec<Curve>);

impl Calibration {
    /// Measures recall with real queries, of which there is at least one.
    pub(crate) fn of_queries(res: &Resources, graph: &Graph, rows: Rows, exact: &Exact, queries: Rows) -> Result<Self> {
        let ids = Vec::from_iter(0..queries.len() as u32);
        let samples = CalibrationSamples::new(res, exact, graph.first_rows(rows), Source::Queries(queries), &ids)?;
        Self::measure(res, graph, rows, &samples, &[])
    }

    /// `node_of` gives each row's node. It may be empty if the samples hide no rows.
    pub(crate) fn measure(
        res: &Resources,
        graph: &Graph,
        rows: Rows,
        samples: &CalibrationSamples,
        node_of: &[u32],
    ) -> Result<Self> {
        let (nodes, mut all) = (graph.ivf.node_rows.len(), Vec::new());
        let plans =
            [(&samples.few_hits, &FEW_HITS[..], &FEW_HIT_BEAMS[..]), (&samples.many_hits, &MANY_HITS, &MANY_HIT_BEAMS)];
        let mut steps = 0..FEW_HIT_BEAMS.len() + MANY_HIT_BEAMS.len();
        // A sample without a miss does not show that there are none.
        let unseen = 0.5 / samples.few_hits.queries().len() as f64;
        for (sample, ks, beams) in plans {
            let count = sample.queries().len();
            let mut curves: Vec<_> = ks.iter().map(|&k| (Curve { k, points: Vec::new() }, vec![0.0; count])).collect();
            // A beam search that meets every node loses to exact search on any device.
            for &beam in beams.iter().filter(|&&beam| beam <= ALWAYS_TRIED || beam * graph.degree <= nodes) {
                res.report("calibrating", steps.next().unwrap_or_default(), steps.end)?;
                let is_open = |(curve, recalls): &&mut (Curve, Vec<f64>)| curve.k <= beam && mean(recalls) < SATURATED;
                let open: Vec<_> = curves.iter_mut().filter(is_open).collect();
                let Some((last, _)) = open.last() else { continue };
                // A query that has found all its hits is taken to find them with any wider beam.
                let is_pending = |&query: &u32| open.iter().any(|(_, recalls)| recalls[query as usize] < 1.0);
                let pending: Vec<u32> = (0..count as u32).filter(is_pending).collect();
                let keys = search_sample(res, graph, rows, sample, &pending, node_of, (last.k, beam))?;
                for (curve, recalls) in open {
                    let depth = graph.ivf.quantizer.depth(curve.k, beam.min(nodes));
                    for (&query, keys) in pending.iter().zip(keys.chunks(keys.len() / pending.len())) {
                        recalls[query as usize] = sample.recall(query as usize, keys, depth, curve.k);
                    }
                    curve.points.push((beam, 1.0 - mean(recalls) + CAUTION * standard_error(recalls) + unseen));
                }
            }
            all.extend(curves.into_iter().map(|(curve, _)| curve));
        }
        Ok(Self(all))
    }

    /// Each measurement: the hits, the beam and the share missed.
    pub(crate) fn points(&self) -> Vec<[f64; 3]> {
        let of = |curve: &Curve| {
            Vec::from_iter(curve.points.iter().map(|&(beam, missed)| [curve.k as f64, beam as f64, missed]))
        };
        self.0.iter().flat_map(of).collect()
    }

    /// The inverse of [`Self::points`], or `None` if they are no such thing.
    pub(crate) fn from_points(points: &[[f64; 3]]) -> Option<Self> {
        let pairs = points.iter().map(|&[k, beam, _]| (k as usize, beam as usize));
        let is_measurement = |&[k, beam, missed]: &[f64; 3]| {
            1.0 <= k && k <= beam && beam <= MAX_BEAM as f64 && missed > 0.0 && missed.is_finite()
        };
        let curve = |points: &[[f64; 3]]| Curve {
            k: points[0][0] as usize,
            points: points.iter().map(|&[_, beam, missed]| (beam as usize, missed)).collect(),
        };
        let curves = points.chunk_by(|a, b| a[0] as usize == b[0] as usize).map(curve);
        (points.iter().all(is_measurement) && pairs.is_sorted_by(|a, b| a < b)).then(|| Self(curves.collect()))
    }

    pub(crate) fn beam_for(&self, k: usize, recall: f64) -> Option<usize> {
        let at = self.0.iter().position(|curve| curve.k >= k)?;
        let point = |at: usize| Some((self.0[at].k as f64, self.0[at].beam_for(1.0 - recall)?));
        let (above, beam) = point(at)?;
        // Among many hits, the curves are too far apart to tell where a cluster runs out.
        let interpolates = at > 0 && (k + 1..MANY_HITS[0]).contains(&self.0[at].k);
        let beam = if interpolates { between(point(at - 1)?, (above, beam), k as f64, 0.0..=1.0) } else { beam };
        Some((beam.ceil() as usize).clamp(k, MAX_BEAM))
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn standard_error(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|value| (value - mean).powi(2)).sum::<f64>().sqrt() / values.len() as f64
}

impl Curve {
    fn beam_for(&self, allowed: f64) -> Option<f64> {
        let at = self.points.iter().position(|&(_, missed)| missed <= allowed)?;
        let point = |at: usize| (self.points[at].1, self.points[at].0 as f64);
        Some(if at == 0 { point(at).1 } else { between(point(at - 1), point(at), allowed, f64::MIN..=-1.0 / 3.0) })
    }
}

/// The beam at `x` on the power law through two points. If its exponent is not a `usual` one, a cliff lies somewhere
/// between them, as where a beam outgrows a cluster, and only the wider beam is safe.
fn between((x0, beam0): (f64, f64), (x1, beam1): (f64, f64), x: f64, usual: RangeInclusive<f64>) -> f64 {
    let exponent = (beam1 / beam0).ln() / (x1 / x0).ln();
    if usual.contains(&exponent) { beam0 * (x / x0).powf(exponent) } else { beam0.max(beam1) }
}
