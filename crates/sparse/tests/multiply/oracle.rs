//! The plain way to each answer.

use std::collections::BTreeMap;

use warpline_sparse::{Index, Real, multiply};

use crate::common::{Host, resources};

/// SciPy's product of the sorted and merged matrices, with the cells that cancel kept.
pub fn product<T: Real>(a: &Host<T>, b: &Host<T>) -> Host<T> {
    let b = b.canonical();
    let row = |row: &Vec<(usize, T)>| {
        let mut sums = BTreeMap::new();
        for &(inner, left) in row {
            b.rows[inner].iter().for_each(|&(column, right)| *sums.entry(column).or_insert(T::ZERO) += left * right);
        }
        sums.into_iter().collect()
    };
    Host { rows: a.canonical().rows.iter().map(row).collect(), column_count: b.column_count }
}

#[track_caller]
pub fn assert_product<T: Real, I: Index>(a: &Host<T>, b: &Host<T>) {
    let res = resources();
    product(a, b).assert_is(&res, &multiply(&res, &a.upload::<I>(&res), &b.upload(&res)).unwrap());
}

/// Values in -1..1 that use every bit.
pub fn numbers<T: Real>(len: usize, seed: u64) -> Vec<T> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| T::from_f64(2.0 * rng.f64() - 1.0)).collect()
}

/// A sorted and merged matrix with these columns in each row.
pub fn with_columns<T: Real, Row: IntoIterator<Item = usize>>(
    rows: impl IntoIterator<Item = Row>,
    column_count: usize,
) -> Host<T> {
    let mut rng = fastrand::Rng::with_seed(column_count as u64);
    let mut entry = |column| (column, T::from_f64(2.0 * rng.f64() - 1.0));
    Host { rows: rows.into_iter().map(|row| row.into_iter().map(&mut entry).collect()).collect(), column_count }
}

pub fn bits<T: Real>(values: &[T]) -> Vec<u64> {
    values.iter().map(|value| value.to_f64().to_bits()).collect()
}
