//! Building, converting, adding and transposing matrices.

mod add;
mod assembly;
#[path = "../common/mod.rs"]
mod common;
mod convert;
mod large;
mod memory;
mod pattern;
mod rows;
mod transpose;

use common::Host;
use warpline_sparse::{Coo, Index, Real, Resources, Result};

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, parts: &[&str]) {
    let message = outcome.err().expect("it is refused").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

/// The entries in column order. Duplicates keep their order.
fn coordinates<T: Real, I: Index>(res: &Resources, host: &Host<T>) -> Coo<T, I> {
    let mut triples: Vec<_> = host.triples().collect();
    triples.sort_by_key(|triple| triple.1);
    let (rows, (columns, values)): (Vec<_>, (Vec<_>, Vec<_>)) =
        triples.into_iter().map(|(row, column, value)| (I::from_usize(row), (I::from_usize(column), value))).unzip();
    Coo::from_host(res, &rows, &columns, &values, (host.rows.len(), host.column_count)).unwrap()
}

/// The same places with other values.
fn revalued<T: Real>(host: &Host<T>, seed: u64) -> Host<T> {
    let mut rng = fastrand::Rng::with_seed(seed);
    host.map(|_| T::from_f64(rng.f64() - 0.5))
}

/// Runs of 0 to `gap` empty rows, between rows of a few entries.
fn with_empty_runs<T: Real>(runs: usize, gap: usize, column_count: usize, seed: u64) -> Host<T> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let lengths = (0..runs).flat_map(|_| std::iter::repeat_n(0, rng.usize(..=gap)).chain([rng.usize(1..5), 0]));
    Host::with_lengths(lengths, column_count, seed)
}

/// Matrices with no entries: with no rows, no columns, or both.
fn empty_shapes<T: Real>() -> [Host<T>; 4] {
    [(0, 0), (0, 3), (2, 0), (2, 5)].map(|(rows, column_count)| Host { rows: vec![vec![]; rows], column_count })
}
