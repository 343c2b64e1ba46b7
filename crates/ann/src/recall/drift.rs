//! Drift detection by CUSUM: are these queries like those that were audited?
//!
//! The statistic is free: how far a query's last hit is, and how much nearer its first. Those also decide how hard it is,
//! and unlike its distance from a centre they follow filters and deletions.

use crate::distance::distance_of;

/// The score of a value within the range that was seen is at most this many standard deviations.
const MOST_SCORE: f32 = 4.0;
/// The score of a value far outside that range, so that a few such queries among many are noticed.
const OUTSIDE_SCORE: f32 = 10.0;
/// A shift of fewer standard deviations than this is left to the steady audits.
const LEAST_SHIFT: f32 = 0.25;
/// A cumulative sum past this is a change. By chance, that takes about a million queries.
const ALARM: f32 = 30.0;
const MOST_PATIENCE: f32 = 16.0;
/// A gap of this many standard deviations sets the farther queries apart, once there are this many signatures.
const OUTLIER_GAP: f32 = 1.5;
const LEAST_FENCED: usize = 16;
const MOST_SIGNATURES: usize = 1024;
const LEAST_ADDED: usize = 96;

/// A query's statistic: the distance of its last hit, and the contrast with its first.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Signature([f32; 2]);

impl Signature {
    /// From the ranks of its first and last keys.
    pub(crate) fn of_ranks(ranks: [u32; 2]) -> Self {
        let [first, last] = ranks.map(distance_of);
        let values = [last, (last - first) / (last.abs() + first.abs())];
        Self(values.map(|value| if value.is_finite() { value } else { 0.0 }))
    }

    pub(crate) fn distance(self) -> f32 {
        self.0[0]
    }
}

/// The distribution of the signatures of one kind of query.
#[derive(Default)]
pub(super) struct Profile {
    signatures: Vec<Signature>,
    /// The latest, which may yet prove to be the start of a change.
    pub unsure: Vec<Signature>,
    /// The number of signatures to which the scales were fitted.
    fitted: usize,
    scales: [Scale; 2],
    /// A query whose last hit is farther than this is an outlier.
    pub fence: Option<f32>,
}

impl Profile {
    pub(super) fn len(&self) -> usize {
        self.signatures.len()
    }

    pub(super) fn signatures(&self) -> &[Signature] {
        &self.signatures
    }

    pub(super) fn extend(&mut self, signatures: &[Signature]) {
        self.signatures.extend(signatures.iter().take(MOST_SIGNATURES - self.len()));
        if self.len() > self.fitted && self.len() >= (self.fitted + self.fitted / 8).min(MOST_SIGNATURES) {
            self.scales =
                [0, 1].map(|at| Scale::fit(self.signatures.iter().map(|signature| signature.0[at]).collect()));
            self.fence = (self.len() >= LEAST_FENCED).then(|| fence(&self.signatures));
            self.fitted = self.len();
        }
    }

    /// As [`Self::extend`], once many have passed and the sums are calm. Taking only the calm ones would bias it.
    pub(super) fn extend_later(&mut self, signatures: &[Signature], cusum: &Cusum) {
        self.unsure.extend(signatures.iter().take((MOST_SIGNATURES - self.len()).saturating_sub(self.unsure.len())));
        if self.unsure.len() >= LEAST_ADDED.min(MOST_SIGNATURES - self.len()) && cusum.greatest(0) < ALARM / 4.0 {
            let sure = std::mem::take(&mut self.unsure);
            self.extend(&sure);
        }
    }

    /// The patience that lets its own signatures pass, in their order: 1, unless they came in runs.
    pub(super) fn patience(&self) -> f32 {
        let mut cusum = Cusum::default();
        let sums =
            self.signatures.chunks(1).map(|signature| (cusum.add(self, signature, 0.0, 1.0), cusum.greatest(0)).1);
        let peak = sums.fold(0.0, f32::max) / ALARM;
        if peak < 0.5 { 1.0 } else { MOST_PATIENCE.min(6.0 * peak) }
    }

    /// By how many standard errors the mean of `signatures` lies outside this profile's, widened by `slack` deviations.
    pub(super) fn misfit(&self, signatures: &[Signature], slack: f32) -> f32 {
        let (count, [far, contrast]) = (signatures.len() as f32, self.sums(signatures));
        let error = (1.0 / count + 1.0 / self.fitted as f32).sqrt().max(LEAST_SHIFT / 4.0);
        (far.abs().max(contrast.abs()) / count - slack) / error
    }

    fn sums(&self, signatures: &[Signature]) -> [f32; 2] {
        [0, 1].map(|at| signatures.iter().map(|signature| self.scales[at].score(signature.0[at])).sum())
    }
}

/// The far side of the first wide gap above the median distance, so that it holds with outliers among them.
fn fence(signatures: &[Signature]) -> f32 {
    let mut distances = Vec::from_iter(signatures.iter().map(|signature| signature.distance()));
    distances.sort_unstable_by(f32::total_cmp);
    let [low, median, high] = [1, 2, 3].map(|quarter| distances[distances.len() * quarter / 4]);
    // In a normal distribution, the quartiles are 1.35 deviations apart.
    let gap = OUTLIER_GAP * (high - low) / 1.35;
    distances.iter().fold(median + gap, |fence, &next| if next <= fence { fence.max(next + gap) } else { fence })
}

/// Turns a value into a score of mean 0 and deviation 1, unswayed by outliers.
#[derive(Clone, Copy, Default)]
struct Scale {
    median: f32,
    unit: f32,
    range: (f32, f32),
    bias: f32,
    deviation: f32,
}

impl Scale {
    fn fit(mut values: Vec<f32>) -> Self {
        values.sort_unstable_by(f32::total_cmp);
        let at = |share: f32| values[((values.len() - 1) as f32 * share).round() as usize];
        // In a normal distribution, those two quantiles are 2.56 deviations apart.
        let unit = ((at(0.9) - at(0.1)) / 2.56).max(f32::MIN_POSITIVE);
        let range = (at(0.0) - 1.5 * unit, at(1.0) + 1.5 * unit);
        let plain = Self { median: at(0.5), unit, range, bias: 0.0, deviation: 1.0 };
        let mean = |term: &dyn Fn(f32) -> f32| {
            values.iter().map(|&value| term(plain.score(value))).sum::<f32>() / values.len() as f32
        };
        let bias = mean(&|score| score);
        Self { bias, deviation: mean(&|score| (score - bias).powi(2)).sqrt().max(1.0), ..plain }
    }

    fn score(&self, value: f32) -> f32 {
        if value < self.range.0 || value > self.range.1 {
            return OUTSIDE_SCORE.copysign(value - self.median);
        }
        (((value - self.median) / self.unit).clamp(-MOST_SCORE, MOST_SCORE) - self.bias) / self.deviation
    }
}

/// Page's cumulative sums: for a slight and for a gross change, each as a rise and a fall in each part of the signatures.
#[derive(Default)]
pub(super) struct Cusum([[[f32; 2]; 2]; 2]);

impl Cusum {
    /// Returns whether the signatures so far show a change. One of up to `slack` deviations more than usual is none, and a
    /// slight one must last `patience` times as long as usual.
    pub(super) fn add(&mut self, profile: &Profile, signatures: &[Signature], slack: f32, patience: f32) -> bool {
        // The profile's own mean is known only roughly.
        let (sums, slight) = (profile.sums(signatures), LEAST_SHIFT + slack + 1.5 / (profile.fitted as f32).sqrt());
        for (parts, shift) in self.0.iter_mut().zip([slight, MOST_SCORE]) {
            let allowed = signatures.len() as f32 * shift;
            for ([rise, fall], sum) in parts.iter_mut().zip(sums) {
                (*rise, *fall) = ((*rise + sum - allowed).max(0.0), (*fall - sum - allowed).max(0.0));
            }
        }
        self.greatest(0) > ALARM * patience || self.greatest(1) > ALARM
    }

    fn greatest(&self, size: usize) -> f32 {
        self.0[size].as_flattened().iter().fold(0.0, |greatest, &sum| sum.max(greatest))
    }
}
