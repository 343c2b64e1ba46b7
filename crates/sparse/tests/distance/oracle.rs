//! SciPy's dense definitions, in f64.

use std::collections::BTreeMap;

use warpline_sparse::{Metric, Real};

/// Two rows in the columns that either has. The rest of the `width` columns hold zeros in both.
pub struct Pair {
    pub values: Vec<(f64, f64)>,
    width: f64,
}

impl Pair {
    /// Neither row may repeat a column.
    pub fn new<T: Real>(a: &[(usize, T)], b: &[(usize, T)], width: usize) -> Self {
        let mut columns: BTreeMap<_, _> = a.iter().map(|&(column, x)| (column, (x.to_f64(), 0.0))).collect();
        b.iter().for_each(|&(column, y)| columns.entry(column).or_default().1 = y.to_f64());
        Self { values: columns.into_values().collect(), width: width as f64 }
    }

    pub fn sum(&self, term: impl Fn(f64, f64) -> f64) -> f64 {
        let absent = self.width - self.values.len() as f64;
        self.values.iter().map(|&(x, y)| term(x, y)).sum::<f64>()
            + if absent > 0.0 { absent * term(0.0, 0.0) } else { 0.0 }
    }

    pub fn distance(&self, metric: Metric) -> f64 {
        let count = |holds: fn(f64, f64) -> bool| self.sum(|x, y| holds(x, y).into());
        let (both, one) = (|| count(|x, y| x != 0.0 && y != 0.0), || count(|x, y| (x != 0.0) != (y != 0.0)));
        match metric {
            Metric::Dot => self.sum(|x, y| x * y),
            Metric::Cosine => self.angle(0.0, 0.0),
            Metric::Correlation => {
                self.angle(ratio(self.sum(|x, _| x), self.width), ratio(self.sum(|_, y| y), self.width))
            }
            Metric::Euclidean => self.distance(Metric::SqEuclidean).sqrt(),
            Metric::SqEuclidean => self.sum(|x, y| (x - y).powi(2)),
            Metric::Manhattan => self.sum(|x, y| (x - y).abs()),
            Metric::Chebyshev => self.values.iter().fold(0.0, |most, (x, y)| (x - y).abs().max(most)),
            Metric::Minkowski(p) => self.sum(|x, y| (x - y).abs().powf(p)).powf(1.0 / p),
            Metric::Canberra => self.sum(|x, y| ratio((x - y).abs(), x.abs() + y.abs())),
            Metric::Hamming => ratio(count(|x, y| x != y), self.width),
            Metric::Jaccard => ratio(one(), both() + one()),
            Metric::Dice => ratio(one(), 2.0 * both() + one()),
            Metric::RussellRao => ratio(self.width - both(), self.width),
            Metric::JensenShannon => {
                (self.of_shares(|p, q| rel_entr(p, (p + q) / 2.0) + rel_entr(q, (p + q) / 2.0)) / 2.0).sqrt()
            }
            Metric::Hellinger => (self.of_shares(|p, q| (p.sqrt() - q.sqrt()).powi(2)) / 2.0).sqrt(),
            Metric::Kl => self.of_shares(rel_entr),
            other => panic!("{other} has no oracle"),
        }
    }

    /// Whether `found` is the distance, within the tolerance of its type.
    pub fn allows<T: Real>(&self, metric: Metric, found: T) -> bool {
        let expected = self.distance(metric);
        let scale = match metric {
            Metric::Dot => self.sum(|x, y| (x * y).abs()),
            Metric::Kl => self.of_shares(|p, q| rel_entr(p, q).abs()),
            Metric::Cosine | Metric::Correlation => 1.0,
            _ => expected,
        };
        is_close(found, expected, scale) && (metric == Metric::Dot || found >= T::ZERO)
    }

    fn angle(&self, mean_x: f64, mean_y: f64) -> f64 {
        let norms = self.sum(|x, _| (x - mean_x).powi(2)).sqrt() * self.sum(|_, y| (y - mean_y).powi(2)).sqrt();
        1.0 - ratio(self.sum(|x, y| (x - mean_x) * (y - mean_y)), norms)
    }

    fn of_shares(&self, term: impl Fn(f64, f64) -> f64) -> f64 {
        let (sum_x, sum_y) = (self.sum(|x, _| x), self.sum(|_, y| y));
        self.sum(|x, y| term(ratio(x, sum_x), ratio(y, sum_y)))
    }
}

pub fn is_close<T: Real>(found: T, expected: f64, scale: f64) -> bool {
    let tolerance = if size_of::<T>() == 4 { 1e-4 } else { 1e-10 };
    found == T::from_f64(expected) || (expected.is_finite() && (found.to_f64() - expected).abs() <= tolerance * scale)
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole == 0.0 { 0.0 } else { part / whole }
}

fn rel_entr(p: f64, q: f64) -> f64 {
    if p == 0.0 { 0.0 } else { p * (p / q).ln() }
}
