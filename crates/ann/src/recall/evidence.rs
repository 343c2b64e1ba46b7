//! From audited queries to the widening that they need.
//!
//! An audit searches each query in a sweep of ever wider beams. Misses are counted in units of what was allowed, so the
//! recall holds where their mean is at most 1.

use std::collections::VecDeque;
use std::f64::consts::SQRT_2;

/// A calibration whose beam is short by less than this factor is still trusted to be near the truth.
const ABOUT_RIGHT: f64 = 1.15;
/// While it is, this much of the margin for sampling error is waived, and at most this much is kept.
const WAIVED_MARGIN: f64 = 0.2;
const KEPT_MARGIN: f64 = 0.5;
/// Misses that fall by more than this from one step to the next have a cliff between, as where a beam outgrows a cluster.
const CLIFF: f64 = 3.0;
/// Two kinds of query are told apart if there are this many of each, and their means differ by this many times the sum of
/// their deviations. No one bell or plateau comes to that.
const LEAST_SIDE: usize = 5;
const SEPARATION: f64 = 2.0;

pub(crate) fn step_widening(step: usize) -> f64 {
    SQRT_2.powi(step as i32)
}

/// Whether an audit should climb further. A `thorough` one goes on until even a small, hard kind among them is served.
pub(crate) fn needs_step(records: &[Record], thorough: bool) -> bool {
    let records = Vec::from_iter(records);
    let [first, last] = [0, usize::MAX].map(|step| Estimate::of(&records, step).mean);
    last > if thorough || first > 1.5 { 0.03 } else { 0.4 }
}

/// One audited query.
pub(crate) struct Record {
    /// Of its last true hit.
    pub distance: f32,
    pub weight: f32,
    /// The share of its hits that it may miss, and the share that it missed at each step. The last holds from there up.
    pub allowed: f32,
    pub missed: Vec<f32>,
}

/// The misses at one step.
#[derive(Clone, Copy)]
struct Estimate {
    mean: f64,
    error: f64,
    /// A sample without a miss does not show that there are none.
    unseen: f64,
}

impl Estimate {
    fn of(records: &[&Record], step: usize) -> Self {
        let total: f64 = records.iter().map(|record| f64::from(record.weight)).sum();
        let each = records.iter().map(|&Record { weight, allowed, missed, .. }| {
            [f64::from(*weight) / total, f64::from(missed[step.min(missed.len() - 1)] / allowed), f64::from(*allowed)]
        });
        let mean = each.clone().map(|[weight, misses, _]| weight * misses).sum::<f64>();
        let variance = each.clone().map(|[weight, misses, _]| (weight * (misses - mean)).powi(2)).sum::<f64>();
        let unseen = each.map(|[weight, _, allowed]| 0.5 * weight * weight / allowed).sum();
        Self { mean, error: variance.sqrt(), unseen }
    }

    fn margin(self) -> f64 {
        2.0 * self.error + self.unseen
    }
}

/// An estimate for each step.
#[derive(Default)]
struct Curve(Vec<Estimate>);

impl Curve {
    fn of(records: &[&Record]) -> Self {
        let steps = records.iter().map(|record| record.missed.len()).max().unwrap_or(0);
        Self((0..steps).map(|step| Estimate::of(records, step)).collect())
    }

    /// The least widening at which the mean and this much of its margin come to 1.
    fn widening(&self, kept: impl Fn(f64) -> f64) -> f64 {
        let bound = |step: usize| self.0[step].mean + kept(self.0[step].margin());
        match (0..self.0.len()).find(|&step| bound(step) <= 1.0) {
            None => f64::INFINITY,
            Some(step) if step == 0 || self.0[step - 1].mean > CLIFF * self.0[step].mean => step_widening(step),
            Some(step) => step_widening(step) / SQRT_2.powf((1.0 - bound(step)) / (bound(step - 1) - bound(step))),
        }
    }

    /// The mean and its error at a finite widening.
    fn at(&self, widening: f64) -> (f64, f64) {
        let place = (2.0 * widening.log2()).min((self.0.len() - 1) as f64);
        let (below, above) = (self.0[place as usize], self.0[place.ceil() as usize]);
        (below.mean + (above.mean - below.mean) * place.fract(), below.error)
    }
}

/// The latest records of one kind of query.
#[derive(Default)]
pub(super) struct Evidence {
    records: VecDeque<Record>,
    curve: Curve,
    widening: Option<f64>,
}

impl Evidence {
    pub(super) fn len(&self) -> usize {
        self.records.len()
    }

    /// `None` before the first audit.
    pub(super) fn widening(&self) -> Option<f64> {
        self.widening
    }

    /// The widening with no margin for sampling error.
    pub(super) fn plain(&self) -> f64 {
        self.curve.widening(|_| 0.0)
    }

    pub(super) fn into_records(self) -> Vec<Record> {
        self.records.into()
    }

    /// Keeps the latest `most` records.
    pub(super) fn extend(&mut self, records: Vec<Record>, most: usize) {
        self.records.extend(records);
        self.records.drain(..self.len().saturating_sub(most));
        let mut records = Vec::from_iter(&self.records);
        self.curve = Curve::of(&records);
        let plain = self.plain();
        // A calibration has more queries than an audit, so it stands unless they contradict it.
        let is_about_right = plain <= ABOUT_RIGHT;
        let widening = if is_about_right {
            self.curve.widening(|margin| (margin - WAIVED_MARGIN).clamp(0.0, KEPT_MARGIN)).max(plain * plain)
        } else {
            self.curve.widening(|margin| margin)
        };
        // The easier of two kinds must not make up for the harder.
        let sides = two_kinds(&mut records).into_iter().flatten().map(Curve::of);
        let sides = sides.filter(|side| !is_about_right || side.0[0].mean - 2.0 * side.0[0].error > 2.0);
        let widening =
            sides.map(|side| side.widening(|margin| (margin / 2.0).min(KEPT_MARGIN))).fold(widening, f64::max);
        self.widening = (self.len() > 0).then_some(widening);
    }

    /// Whether the calibrated beam is shown to suffice, so that more audits could save nothing.
    pub(super) fn confirms_calibration(&self) -> bool {
        self.widening == Some(1.0) && self.curve.0[0].mean + self.curve.0[0].margin() <= 1.0
    }

    /// Whether this widening falls short by more than chance explains.
    pub(super) fn refutes(&self, widening: f64) -> bool {
        let measured = (self.len() > 0 && widening.is_finite()).then(|| self.curve.at(widening));
        measured.is_some_and(|(mean, error)| mean - 2.5 * error > 1.0)
    }

    /// Whether `fresh` records are too much harder or easier than these to be of the same kind.
    pub(super) fn differs_from(&self, fresh: &[Record]) -> bool {
        let fresh = Vec::from_iter(fresh);
        let (Some(old), false) = (self.curve.0.first(), fresh.is_empty()) else { return false };
        let new = Estimate::of(&fresh, 0);
        // A small sample may lack the rare bad query, so both are taken to vary as much as either does.
        let ratio = (self.len() as f64 / fresh.len() as f64).sqrt();
        let error = old.error.max(new.error / ratio) * ratio.hypot(1.0);
        (new.mean - old.mean).abs() > 3.5 * error + new.unseen
    }

    /// Whether the two need about the same beam, as far as they show.
    pub(super) fn is_as_hard_as(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(Self::plain);
        own.max(other) <= SQRT_2 * own.min(other)
    }

    /// The recall of these queries at their widening, where `allowed` may be missed.
    pub(super) fn recall(&self, allowed: f64) -> f64 {
        let finite = self.widening.filter(|widening| widening.is_finite());
        finite.map_or(1.0, |widening| (1.0 - allowed * self.curve.at(widening).0).max(0.0))
    }
}

/// The near and the far queries, if their distances fall into two clear groups. The cut is Otsu's.
fn two_kinds<'a, 'r>(records: &'a mut [&'r Record]) -> Option<[&'a [&'r Record]; 2]> {
    records.sort_by(|a, b| a.distance.total_cmp(&b.distance));
    let distances = Vec::from_iter(records.iter().map(|record| f64::from(record.distance)));
    let (len, total) = (distances.len() as f64, distances.iter().sum::<f64>());
    let gains = distances.iter().zip(1..distances.len()).scan(0.0, |sum, (distance, near)| {
        *sum += distance - total / len;
        Some((near, *sum * *sum / (near as f64 * (len - near as f64))))
    });
    let (cut, _) = gains.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let [near, far] = [&distances[..cut], &distances[cut..]].map(|side| {
        let mean = side.iter().sum::<f64>() / side.len() as f64;
        (mean, (side.iter().map(|distance| (distance - mean).powi(2)).sum::<f64>() / side.len() as f64).sqrt())
    });
    let is_clear = cut.min(distances.len() - cut) >= LEAST_SIDE && far.0 - near.0 > SEPARATION * (near.1 + far.1);
    is_clear.then(|| records.split_at(cut).into())
}
