//! The epilogue: from a pair's cell and the two rows' statistics to its distance.

use std::f64::consts::LN_2;

use super::pairwise::{Peak, Problem, Task};
use crate::distance::statistics::{LAST_RANK, OFFSET, OWN, PEAKS};
use crate::{Metric, Real};

impl<T: Real> Task<'_, T> {
    pub fn finish_sums(&self, cells: &[f64], out: &mut [T]) {
        let Problem { queries, rows, metric, error_bound, .. } = self.problem;
        let (own, others) = (queries.plane(OWN)[self.query], &rows.plane(OWN)[self.rows.clone()][..out.len()]);
        let cells = &cells[..out.len()];
        // The rows' own sums, less twice their overlap.
        let rest = |i: usize, terms| error_bound.filter(own + others[i] - 2.0 * cells[i], own + others[i], terms);
        let unshared = |i: usize| own + others[i] - 2.0 * cells[i];
        let share = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 0.0 };
        match *metric {
            Metric::Dot => self.each(out, |i, _| cells[i]),
            Metric::Cosine | Metric::Correlation => {
                let offset = queries.plane(OFFSET)[self.query];
                let offsets = &rows.plane(OFFSET)[self.rows.clone()][..out.len()];
                self.each(out, |i, terms| {
                    let distance = 1.0 - cells[i] * (own * others[i]) + offset * offsets[i];
                    let distance = error_bound.filter(distance, (1.0 + offset.abs()) * (1.0 + offsets[i].abs()), terms);
                    if distance > 2.0 { 2.0 } else { distance }
                });
            }
            Metric::Euclidean => self.each(out, |i, terms| rest(i, terms).sqrt()),
            Metric::Hellinger => self.each(out, |i, terms| (rest(i, terms) / 2.0).sqrt()),
            Metric::JensenShannon => self.each(out, |i, terms| (rest(i, terms) * (LN_2 / 2.0)).sqrt()),
            Metric::Minkowski(p) => self.each(out, |i, terms| rest(i, terms).powf(1.0 / p)),
            Metric::Hamming => self.each(out, |i, _| share(unshared(i), rows.width)),
            Metric::Jaccard => self.each(out, |i, _| share(unshared(i), own + others[i] - cells[i])),
            Metric::Dice => self.each(out, |i, _| share(unshared(i), own + others[i])),
            Metric::RussellRao => self.each(out, |i, _| share(rows.width - cells[i], rows.width)),
            Metric::Kl => self.each(out, |i, _| if cells[i] < own { f64::INFINITY } else { f64::NAN }),
            _ => self.each(out, rest),
        }
    }

    /// A row's first peak that is not shared is its greatest difference from 0. At the last rank, it is only a bound.
    pub fn finish_peaks(&self, cells: &[Peak<T>], out: &mut [T]) {
        let Problem { queries, rows, .. } = self.problem;
        let own: [f64; PEAKS] = std::array::from_fn(|rank| queries.plane(rank)[self.query]);
        let others: [&[f64]; PEAKS] = std::array::from_fn(|rank| &rows.plane(rank)[self.rows.clone()]);
        self.each(out, |i, _| {
            let Peak { value, shared } = cells[i];
            let ranks = [shared, shared >> PEAKS].map(|shared| (shared.trailing_ones() as usize).min(LAST_RANK));
            let peaks = [own[ranks[0]], others[ranks[1]][i]];
            let exact = |side: usize| if ranks[side] < LAST_RANK { peaks[side] } else { 0.0 };
            let known = value.to_f64().max(exact(0)).max(exact(1));
            if peaks[0] <= known && peaks[1] <= known { known } else { f64::NAN }
        });
    }

    /// `distance` takes a position in the chunk and a bound on the pair's terms, and gives NaN where it is inexact.
    fn each(&self, out: &mut [T], distance: impl Fn(usize, f64) -> f64) {
        let length = self.problem.queries.entries(self.query).len();
        // This loop has no branch, so it vectorises.
        let mut inexact = false;
        for (i, out) in out.iter_mut().enumerate() {
            let result = distance(i, length as f64);
            inexact |= result.is_nan();
            *out = T::from_f64(result);
        }
        if !inexact {
            return;
        }
        for (i, out) in out.iter_mut().enumerate().filter(|(_, out)| out.to_f64().is_nan()) {
            let row = self.rows.start + i;
            let result = distance(i, length.min(self.problem.rows.entries(row).len()) as f64);
            *out = T::from_f64(if result.is_nan() { self.problem.direct(self.query, row) } else { result });
        }
    }
}
