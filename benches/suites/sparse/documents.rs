//! Matrices of word counts, and the plain definitions of their distances.

use std::collections::BTreeMap;
use std::path::Path;

use fastrand::Rng;
use warpline_benches::Outcome;
use warpline_io::{Reals, read_sparse};
use warpline_sparse::Metric;

use super::host::HostCsr;

const VOCABULARY: usize = 50_000;

/// Documents of about `words` words each, drawn by Zipf's law.
pub fn made_up(rows: usize, words: usize) -> HostCsr {
    let mut rng = Rng::with_seed(1);
    let document = |_| {
        let mut counts = BTreeMap::new();
        for _ in 0..rng.usize(1..2 * words) {
            *counts.entry((VOCABULARY as f64).powf(rng.f64()) as u32).or_insert(0.0) += 1.0;
        }
        counts
    };
    HostCsr::from_rows((0..rows).map(document), VOCABULARY + 1)
}

pub fn read(path: &Path, most_rows: usize) -> Outcome<HostCsr> {
    let file = read_sparse(path)?;
    let Reals::F32(values) = file.values() else { return Err(format!("{} must hold f32", path.display()).into()) };
    let row = |ends: &[u64]| {
        let mut sums = BTreeMap::new();
        (ends[0] as usize..ends[1] as usize)
            .for_each(|at| *sums.entry(file.columns()[at] as u32).or_default() += values[at]);
        sums
    };
    Ok(HostCsr::from_rows(file.offsets().windows(2).take(most_rows).map(row), file.column_count()))
}

/// SciPy's definition, in f64.
pub fn distance(matrix: &HostCsr, a: usize, b: usize, metric: Metric) -> f64 {
    let mut pairs = BTreeMap::from_iter(matrix.row(a).map(|(column, x)| (column, (f64::from(x), 0.0))));
    matrix.row(b).for_each(|(column, y)| pairs.entry(column).or_default().1 = y.into());
    let sum = |term: &dyn Fn(f64, f64) -> f64| pairs.values().map(|&(x, y)| term(x, y)).sum::<f64>();
    let ratio = |part: f64, whole: f64| if whole == 0.0 { 0.0 } else { part / whole };
    match metric {
        Metric::Cosine => 1.0 - ratio(sum(&|x, y| x * y), (sum(&|x, _| x * x) * sum(&|_, y| y * y)).sqrt()),
        Metric::Euclidean => sum(&|x, y| (x - y).powi(2)).sqrt(),
        Metric::Manhattan => sum(&|x, y| (x - y).abs()),
        Metric::Chebyshev => pairs.values().fold(0.0, |most, (x, y)| (x - y).abs().max(most)),
        Metric::Canberra => sum(&|x, y| ratio((x - y).abs(), x.abs() + y.abs())),
        Metric::JensenShannon => {
            let totals = (sum(&|x, _| x), sum(&|_, y| y));
            let term = |p: f64, q: f64| if p == 0.0 { 0.0 } else { p * (2.0 * p / (p + q)).ln() };
            let both = |p, q| term(p, q) + term(q, p);
            (sum(&|x, y| both(ratio(x, totals.0), ratio(y, totals.1))) / 2.0).max(0.0).sqrt()
        }
        other => unreachable!("no workload uses {other}"),
    }
}
