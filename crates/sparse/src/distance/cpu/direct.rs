//! A pair's distance from its definition, in forms that do not cancel. `direct.cuh` is the same on a GPU.

use std::f64::consts::LN_2;
use std::iter::from_fn;

use super::compensated_sum::CompensatedSum;
use super::pairwise::Problem;
use crate::distance::statistics::{MEAN, OWN, SUM_HIGH, SUM_LOW};
use crate::{Metric, Real};

/// Two values as shares of their rows' sums. The difference is accurate even where the shares round to the same.
struct Probabilities {
    p: f64,
    q: f64,
    difference: f64,
}

impl<T: Real> Problem<'_, T> {
    /// The metrics that only count are exact, and never come here.
    pub fn direct(&self, query: usize, row: usize) -> f64 {
        let sum = |term: &dyn Fn(f64, f64) -> f64| {
            CompensatedSum::of(self.union(query, row).map(|(x, y)| term(x, y))).value()
        };
        let greatest = || self.union(query, row).fold(0.0, |most, (x, y)| (x - y).abs().max(most));
        let both = |plane: usize| (self.queries.plane(plane)[query], self.rows.plane(plane)[row]);
        let (high, low) = (both(SUM_HIGH), both(SUM_LOW));
        let shares = |x: f64, y: f64| {
            let rest = |value, share: f64, high: f64, low: f64| (share.mul_add(-high, value) - share * low) / high;
            let (p, q) = (x / high.0, y / high.1);
            Probabilities { p, q, difference: (p - q) + (rest(x, p, high.0, low.0) - rest(y, q, high.1, low.1)) }
        };
        match self.metric {
            Metric::Cosine | Metric::Correlation => {
                // Half the squared distance between the centred rows at unit length.
                let (scale, mean) = (both(OWN), both(MEAN));
                if scale.0 == 0.0 || scale.1 == 0.0 {
                    return 1.0;
                }
                let square = |x: f64, y: f64| ((x - mean.0) * scale.0 - (y - mean.1) * scale.1).powi(2);
                let absent = self.rows.width - self.union(query, row).count() as f64;
                ((sum(&square) + absent * square(0.0, 0.0)) / 2.0).min(2.0)
            }
            Metric::Euclidean | Metric::Minkowski(_) => {
                // The differences are scaled by the greatest, so that their powers neither overflow nor vanish.
                match (greatest(), self.metric.parameter()) {
                    (scale @ (0.0 | f64::INFINITY), _) => scale,
                    (scale, 2.0) => scale * sum(&|x, y| ((x - y) / scale).powi(2)).sqrt(),
                    (scale, p) => scale * sum(&|x, y| ((x - y).abs() / scale).powf(p)).powf(1.0 / p),
                }
            }
            Metric::SqEuclidean => sum(&|x, y| (x - y) * (x - y)),
            Metric::Manhattan => sum(&|x, y| (x - y).abs()),
            Metric::Chebyshev => greatest(),
            Metric::Canberra => sum(&canberra_term),
            Metric::Hellinger => (sum(&|x, y| shares(x, y).hellinger_term()) / 2.0).sqrt(),
            Metric::JensenShannon => (sum(&|x, y| shares(x, y).jensen_shannon_term()) / 2.0).sqrt(),
            Metric::Kl => {
                CompensatedSum::of(self.of_query(query, row).map(|(x, y)| shares(x, y).kl_term())).value().max(0.0)
            }
            _ => sum(&|x, y| x * y),
        }
    }

    /// The two values in each column that either row has.
    fn union(&self, query: usize, row: usize) -> impl Iterator<Item = (f64, f64)> {
        let (a, b) = (&self.queries, &self.rows);
        let (mut i, mut j) = (a.entries(query), b.entries(row));
        from_fn(move || {
            let left = if i.is_empty() { usize::MAX } else { a.columns.at(i.start) };
            let right = if j.is_empty() { usize::MAX } else { b.columns.at(j.start) };
            let x = if left <= right { a.values[i.next()?].to_f64() } else { 0.0 };
            Some((x, if right <= left { b.values[j.next()?].to_f64() } else { 0.0 }))
        })
    }

    /// The two values in each column of the query, however long the row is.
    fn of_query(&self, query: usize, row: usize) -> impl Iterator<Item = (f64, f64)> {
        let (a, b) = (&self.queries, &self.rows);
        let mut rest = b.entries(row);
        a.entries(query).map(move |i| {
            let column = a.columns.at(i);
            if !rest.is_empty() && b.columns.at(rest.start) < column {
                rest.start = b.columns.search(rest.clone(), column);
            }
            let shared = !rest.is_empty() && b.columns.at(rest.start) == column;
            let y = if shared { b.values[rest.start].to_f64() } else { 0.0 };
            rest.start += usize::from(shared);
            (a.values[i].to_f64(), y)
        })
    }
}

fn canberra_term(x: f64, y: f64) -> f64 {
    let (x, y) = if (x.abs() + y.abs()).is_infinite() { (x / 2.0, y / 2.0) } else { (x, y) };
    if x == y { 0.0 } else { (x - y).abs() / (x.abs() + y.abs()) }
}

impl Probabilities {
    fn hellinger_term(self) -> f64 {
        if self.p + self.q > 0.0 { (self.difference / (self.p.sqrt() + self.q.sqrt())).powi(2) } else { 0.0 }
    }

    fn jensen_shannon_term(self) -> f64 {
        let Self { p, q, difference } = self;
        let (both, t) = (p + q, difference.abs() / (p + q));
        if p == 0.0 || q == 0.0 {
            both * LN_2
        } else if t < 0.5 {
            both / 2.0 * ((-t * t).ln_1p() + t * (2.0 * t / (1.0 - t)).ln_1p())
        } else {
            p * (2.0 * p / both).ln() + q * (2.0 * q / both).ln()
        }
    }

    fn kl_term(self) -> f64 {
        let Self { p, q, difference } = self;
        if p == 0.0 {
            return 0.0;
        }
        p * if difference.abs() < q / 2.0 { (difference / q).ln_1p() } else { p.ln() - q.ln() }
    }
}
