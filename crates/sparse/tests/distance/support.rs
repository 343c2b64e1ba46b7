//! Running a metric on host matrices, and checking it.

use warpline_sparse::{Index, Metric, Real, Resources, pairwise_distances};

use crate::common::Host;
use crate::oracle::Pair;

pub const DISTRIBUTIONS: [Metric; 3] = [Metric::JensenShannon, Metric::Hellinger, Metric::Kl];

/// Every metric, with a p that no other stands in for.
pub fn metrics() -> impl Iterator<Item = Metric> {
    Metric::ALL.iter().map(|&metric| if let Metric::Minkowski(_) = metric { Metric::Minkowski(3.0) } else { metric })
}

/// The matrix, without its signs if the metric refuses them.
pub fn suited<T: Real>(matrix: &Host<T>, metric: Metric) -> Host<T> {
    matrix.map(|value| if DISTRIBUTIONS.contains(&metric) { value.abs() } else { value })
}

/// Small whole numbers in few columns, so that many distances tie and some rows are copies.
pub fn counts<T: Real>(rows: usize, seed: u64) -> Host<T> {
    Host::<T>::random(rows, 5, 4, seed).map(|value| T::from_f64((2.0 * value.to_f64()).round())).canonical()
}

/// Dense rows, without their zeros.
pub fn sparse<T: Real>(rows: &[&[f64]]) -> Host<T> {
    let entries = |row: &&[f64]| {
        row.iter().enumerate().filter(|(_, x)| **x != 0.0).map(|(column, &x)| (column, T::from_f64(x))).collect()
    };
    Host { rows: rows.iter().map(entries).collect(), column_count: rows[0].len() }
}

/// If `a` and `b` are one object, so are their copies on the device.
pub fn distances<T: Real, I: Index>(res: &Resources, a: &Host<T>, b: &Host<T>, metric: Metric) -> Vec<T> {
    let (queries, other) = (a.upload::<I>(res), (!std::ptr::eq(a, b)).then(|| b.upload(res)));
    pairwise_distances(res, &queries, other.as_ref().unwrap_or(&queries), metric).unwrap().to_vec(res).unwrap()
}

/// Checks every distance against the oracle, and returns them.
#[track_caller]
pub fn checked<T: Real, I: Index>(res: &Resources, a: &Host<T>, b: &Host<T>, metric: Metric) -> Vec<T> {
    let (found, a, b) = (distances::<T, I>(res, a, b, metric), a.canonical(), b.canonical());
    assert_eq!(found.len(), a.rows.len() * b.rows.len());
    for (cell, &found) in found.iter().enumerate() {
        let (i, j) = (cell / b.rows.len(), cell % b.rows.len());
        let pair = Pair::new(&a.rows[i], &b.rows[j], a.column_count);
        assert!(pair.allows(metric, found), "{metric:?} of {i} and {j} is {found:?}, not {:?}", pair.distance(metric));
    }
    found
}

#[track_caller]
pub fn check_every_metric<T: Real, I: Index>(res: &Resources, a: &Host<T>, b: &Host<T>) {
    for metric in metrics() {
        checked::<T, I>(res, &suited(a, metric), &suited(b, metric), metric);
    }
}

pub fn bits<T: Real>(values: &[T]) -> Vec<u64> {
    values.iter().map(|value| value.to_f64().to_bits()).collect()
}

/// Each query's rows within `distance`, nearest first, from all the distances.
pub fn near_rows<T: Real>(res: &Resources, a: &Host<T>, b: &Host<T>, metric: Metric, distance: f64) -> Host<T> {
    let (all, rows) = (distances::<T, u32>(res, a, b, metric), b.rows.len());
    let farness = |distance: T| if metric == Metric::Dot { -distance } else { distance };
    let line = |query: usize| {
        let mut hits: Vec<_> = all[query * rows..][..rows].iter().copied().enumerate().collect();
        hits.retain(|hit| farness(hit.1) <= farness(T::from_f64(distance)));
        hits.sort_by(|a, b| farness(a.1).partial_cmp(&farness(b.1)).unwrap());
        hits
    };
    Host { rows: (0..a.rows.len()).map(line).collect(), column_count: rows }
}
