//! Matrices on the host, seeded generators and dense oracles.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::collections::BTreeMap;

use fastrand::Rng;
use proptest::test_runner::{Config, RngSeed};
pub use warpline_device::testing::sized;
use warpline_sparse::{Csr, Device, Index, Real, Resources};

pub fn resources() -> Resources {
    Resources::new(&Device::from_env().unwrap()).unwrap()
}

/// A few property cases, the same on every run.
pub fn quick() -> Config {
    Config { cases: sized(24, 6), rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Each row's columns and values, in their stored order.
#[derive(Clone, Debug, PartialEq)]
pub struct Host<T> {
    pub rows: Vec<Vec<(usize, T)>>,
    pub column_count: usize,
}

impl<T: Real> Host<T> {
    pub fn new(rows: &[&[(usize, T)]], column_count: usize) -> Self {
        Self { rows: rows.iter().map(|row| row.to_vec()).collect(), column_count }
    }

    /// Unsorted rows of these lengths, with duplicates by chance. Values lie in -1..1, and use every bit.
    pub fn with_lengths(lengths: impl IntoIterator<Item = usize>, column_count: usize, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut entry = || (rng.usize(..column_count), T::from_f64(2.0 * rng.f64() - 1.0));
        Self { rows: lengths.into_iter().map(|len| (0..len).map(|_| entry()).collect()).collect(), column_count }
    }

    /// Unsorted rows of 0 to `longest` entries, with duplicates by chance.
    pub fn random(rows: usize, column_count: usize, longest: usize, seed: u64) -> Self {
        let mut rng = Rng::with_seed(!seed);
        Self::with_lengths((0..rows).map(|_| rng.usize(..=longest)), column_count, seed)
    }

    /// Unsorted rows, half of them empty and the rest short, but for up to three of `long` entries.
    pub fn skewed(rows: usize, column_count: usize, long: usize, seed: u64) -> Self {
        let mut rng = Rng::with_seed(!seed);
        let mut lengths: Vec<_> = (0..rows).map(|_| rng.usize(..12).saturating_sub(5)).collect();
        lengths.iter_mut().take(3).for_each(|len| *len = long);
        rng.shuffle(&mut lengths);
        Self::with_lengths(lengths, column_count, seed)
    }

    /// Each value changed by `change`.
    pub fn map(&self, mut change: impl FnMut(T) -> T) -> Self {
        let mut changed = self.clone();
        changed.rows.iter_mut().flatten().for_each(|entry| entry.1 = change(entry.1));
        changed
    }

    /// Sorted, with duplicates summed in their stored order.
    pub fn canonical(&self) -> Self {
        let merged = |row: &Vec<(usize, T)>| {
            let mut sums = BTreeMap::new();
            for &(column, value) in row {
                sums.entry(column).and_modify(|sum| *sum += value).or_insert(value);
            }
            sums.into_iter().collect()
        };
        Self { rows: self.rows.iter().map(merged).collect(), column_count: self.column_count }
    }

    /// The transpose, sorted and merged.
    pub fn transposed(&self) -> Self {
        let mut rows = vec![Vec::new(); self.column_count];
        self.triples().for_each(|(row, column, value)| rows[column].push((row, value)));
        Self { rows, column_count: self.rows.len() }.canonical()
    }

    /// Every cell, after duplicates are summed in `T`.
    pub fn dense(&self) -> Vec<Vec<f64>> {
        let mut cells = vec![vec![0.0; self.column_count]; self.rows.len()];
        self.canonical().triples().for_each(|(row, column, value)| cells[row][column] = value.to_f64());
        cells
    }

    /// Each entry's row, column and value, in their stored order.
    pub fn triples(&self) -> impl Iterator<Item = (usize, usize, T)> {
        let rows = self.rows.iter().enumerate();
        rows.flat_map(|(row, entries)| entries.iter().map(move |&(column, value)| (row, column, value)))
    }

    pub fn values(&self) -> Vec<T> {
        self.triples().map(|(_, _, value)| value).collect()
    }

    pub fn upload<I: Index>(&self, res: &Resources) -> Csr<T, I> {
        let mut offsets = vec![I::from_usize(0)];
        for row in &self.rows {
            offsets.push(offsets[offsets.len() - 1] + I::from_usize(row.len()));
        }
        let columns: Vec<I> = self.triples().map(|(_, column, _)| I::from_usize(column)).collect();
        Csr::from_host(res, &offsets, &columns, &self.values(), self.column_count).unwrap()
    }

    /// Also checks that the matrix is valid, and that its pattern tells the truth about being canonical.
    pub fn download<I: Index>(res: &Resources, matrix: &Csr<T, I>) -> Self {
        let pattern = matrix.pattern();
        let [offsets, columns] = [pattern.offsets(), pattern.columns()]
            .map(|indices| indices.to_vec(res).unwrap().into_iter().map(I::to_usize).collect::<Vec<_>>());
        assert_eq!((offsets[0], offsets[matrix.rows()]), (0, matrix.entries()));
        assert!(columns.iter().all(|&column| column < matrix.column_count()));
        let entries: Vec<_> = columns.into_iter().zip(matrix.values().to_vec(res).unwrap()).collect();
        let rows: Vec<_> = offsets.windows(2).map(|ends| entries[ends[0]..ends[1]].to_vec()).collect();
        assert_eq!(pattern.is_canonical(), rows.iter().all(|row| row.is_sorted_by(|a, b| a.0 < b.0)));
        Self { rows, column_count: matrix.column_count() }
    }

    /// Panics at the first row of `matrix` whose columns or bits differ from these. All NaNs count as one.
    #[track_caller]
    pub fn assert_is<I: Index>(&self, res: &Resources, matrix: &Csr<T, I>) {
        let found = Self::download(res, matrix);
        assert_eq!((found.rows.len(), found.column_count), (self.rows.len(), self.column_count), "the shape");
        let key =
            |&(column, value): &(usize, T)| (column, Some(value.to_f64()).filter(|v| !v.is_nan()).map(f64::to_bits));
        for (row, (found, expected)) in found.rows.iter().zip(&self.rows).enumerate() {
            let same = found.iter().zip(expected).take_while(|(a, b)| key(a) == key(b)).count();
            assert!(
                same == found.len().max(expected.len()),
                "entry {same} of row {row} is {:?}, not {:?}",
                found.get(same),
                expected.get(same)
            );
        }
    }
}

/// The product of two dense matrices. `b` has `columns` columns.
pub fn dense_product(a: &[Vec<f64>], b: &[Vec<f64>], columns: usize) -> Vec<Vec<f64>> {
    let cell = |row: &[f64], column: usize| row.iter().zip(b).map(|(x, b_row)| x * b_row[column]).sum();
    a.iter().map(|row| (0..columns).map(|column| cell(row, column)).collect()).collect()
}
