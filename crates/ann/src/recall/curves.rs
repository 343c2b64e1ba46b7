//! Recall against effort, and reading an effort off it. An *effort* is a beam, or a scan's budget of strips.

use std::ops::RangeInclusive;

use crate::graph::MANY_HITS;

/// A recall is trusted to this many standard errors below its mean.
const CAUTION: f64 = 2.0;

/// For `k` hits, rising efforts with the share of the hits that each is trusted to miss at most.
pub(super) struct Curve {
    pub k: usize,
    pub points: Vec<(usize, f64)>,
}

/// For rising k.
#[derive(Default)]
pub(crate) struct Curves(pub(super) Vec<Curve>);

impl Curves {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each measurement: the hits, the effort and the share missed.
    pub(crate) fn points(&self) -> Vec<[f64; 3]> {
        let of = |curve: &Curve| {
            Vec::from_iter(curve.points.iter().map(|&(effort, missed)| [curve.k as f64, effort as f64, missed]))
        };
        self.0.iter().flat_map(of).collect()
    }

    /// The inverse of [`Self::points`], or `None` if they are no such thing.
    pub(crate) fn from_points(points: &[[f64; 3]], most_effort: usize) -> Option<Self> {
        let pairs = points.iter().map(|&[k, effort, _]| (k as usize, effort as usize));
        let is_measurement = |&[k, effort, missed]: &[f64; 3]| {
            1.0 <= k && k <= effort && effort <= most_effort as f64 && missed > 0.0 && missed.is_finite()
        };
        let curve = |points: &[[f64; 3]]| Curve {
            k: points[0][0] as usize,
            points: points.iter().map(|&[_, effort, missed]| (effort as usize, missed)).collect(),
        };
        let curves = points.chunk_by(|a, b| a[0] as usize == b[0] as usize).map(curve);
        (points.iter().all(is_measurement) && pairs.is_sorted_by(|a, b| a < b)).then(|| Self(curves.collect()))
    }

    pub(crate) fn effort_for(&self, k: usize, recall: f64) -> Option<usize> {
        let at = self.0.iter().position(|curve| curve.k >= k)?;
        let point = |at: usize| Some((self.0[at].k as f64, self.0[at].effort_for(1.0 - recall)?));
        let (above, effort) = point(at)?;
        // Among many hits, the curves are too far apart to tell where a cluster runs out.
        let interpolates = at > 0 && (k + 1..MANY_HITS[0]).contains(&self.0[at].k);
        let effort = if interpolates { between(point(at - 1)?, (above, effort), k as f64, 0.0..=1.0) } else { effort };
        Some((effort.ceil() as usize).max(k))
    }
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn standard_error(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|value| (value - mean).powi(2)).sum::<f64>().sqrt() / values.len() as f64
}

impl Curve {
    /// Adds the `recalls` of a sample at this effort. A sample without a miss does not show that there are none, so
    /// `unseen` is added to the share missed.
    pub(super) fn add(&mut self, effort: usize, recalls: &[f64], unseen: f64) {
        self.points.push((effort, 1.0 - mean(recalls) + CAUTION * standard_error(recalls) + unseen));
    }

    fn effort_for(&self, allowed: f64) -> Option<f64> {
        let at = self.points.iter().position(|&(_, missed)| missed <= allowed)?;
        let point = |at: usize| (self.points[at].1, self.points[at].0 as f64);
        Some(if at == 0 { point(at).1 } else { between(point(at - 1), point(at), allowed, f64::MIN..=-1.0 / 3.0) })
    }
}

/// The effort at `x` on the power law through two points. If its exponent is not a `usual` one, a cliff lies somewhere
/// between them, as where a beam outgrows a cluster, and only the greater effort is safe.
fn between((x0, effort0): (f64, f64), (x1, effort1): (f64, f64), x: f64, usual: RangeInclusive<f64>) -> f64 {
    let exponent = (effort1 / effort0).ln() / (x1 / x0).ln();
    if usual.contains(&exponent) { effort0 * (x / x0).powf(exponent) } else { effort0.max(effort1) }
}
