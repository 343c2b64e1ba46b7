//! Rows that are equal or nearly so, where sums over shared columns cancel.

use warpline_sparse::{Metric, Real};

use crate::common::{Host, resources, sized};
use crate::oracle::{Pair, is_close};
use crate::support::{DISTRIBUTIONS, check_every_metric, checked, distances, metrics, sparse, suited};

/// One row that a lane redoes alone, and one that a warp shares.
const LENGTHS: [usize; 2] = [9, 300];

#[test]
fn a_row_is_at_exactly_0_from_its_copy() {
    fn check<T: Real>() {
        let (res, matrix) = (resources(), Host::<T>::with_lengths(LENGTHS, 1000, 1).canonical());
        for metric in metrics().filter(|metric| ![Metric::Dot, Metric::RussellRao].contains(metric)) {
            let matrix = suited(&matrix, metric);
            let found = distances::<T, u32>(&res, &matrix, &matrix.clone(), metric);
            assert_eq!([found[0], found[3]].map(|zero| zero.to_f64().to_bits()), [0; 2], "{metric}");
        }
    }
    check::<f32>();
    check::<f64>();
}

/// The distances of near-equal distributions and the size of their terms, by series where the definitions cancel.
fn near_distributions(pair: &Pair, metric: Metric) -> (f64, f64) {
    let (sum_x, sum_y, growth) = (pair.sum(|x, _| x), pair.sum(|_, y| y), pair.sum(|x, y| y - x));
    let sum = |term: &dyn Fn(f64, f64, f64) -> f64| -> f64 {
        let terms = pair.values.iter();
        terms.map(|&(x, y)| term(x / sum_x, y / sum_y, (x - y) / sum_x + y / sum_y * growth / sum_x)).sum()
    };
    let series = |t: f64| (1..40).map(|k| t.powi(2 * k) / f64::from(k * (2 * k - 1))).sum::<f64>();
    let distance = match metric {
        Metric::Hellinger => sum(&|p, q, gap| (gap / (p.sqrt() + q.sqrt())).powi(2) / 2.0).sqrt(),
        Metric::JensenShannon => sum(&|p, q, gap| (p + q) / 4.0 * series(gap / (p + q))).sqrt(),
        _ => return (sum(&|p, q, gap| p * (gap / q).ln_1p()), sum(&|p, q, gap| p * (gap / q).ln_1p().abs())),
    };
    (distance, distance)
}

#[test]
fn rows_that_differ_by_ever_less_down_to_the_last_bit_give_the_small_true_distance() {
    fn check<T: Real>(precision: i32, length: usize) {
        let (res, row) = (resources(), Host::<T>::with_lengths([length], 1000, 4).canonical());
        for metric in metrics().chain([Metric::Minkowski(0.3)]) {
            let row = suited(&row, metric);
            let nudged = |bit: i32| {
                let mut place = 0;
                let nudge = |value: T| {
                    place += 1;
                    T::from_f64(value.to_f64() * (1.0 + f64::from(place % 3 - 1) * 2f64.powi(-bit)))
                };
                row.map(nudge).rows.remove(0)
            };
            let rows = (1..=precision).rev().step_by(sized(1, 11)).map(nudged).collect();
            let others = Host { rows, column_count: row.column_count };
            if !DISTRIBUTIONS.contains(&metric) {
                checked::<T, u32>(&res, &row, &others, metric);
                continue;
            }
            for (other, found) in others.rows.iter().zip(distances::<T, u32>(&res, &row, &others, metric)) {
                let (expected, scale) = near_distributions(&Pair::new(&row.rows[0], other, 1000), metric);
                assert!(
                    found >= T::ZERO && is_close(found, expected, scale),
                    "{metric} is {found:?}, not {expected:?}"
                );
            }
        }
    }
    for length in LENGTHS {
        check::<f32>(23, length);
        check::<f64>(52, length);
    }
}

#[test]
fn one_great_shared_value_does_not_hide_the_small_differences() {
    let rows: [&[f64]; 3] = [&[1e15, 1.0, 0.0, 3.0], &[1e15, 0.0, 2.0, 2.5], &[1e15, 0.25, 0.0, 0.0]];
    let res = resources();
    for metric in metrics().filter(|metric| !DISTRIBUTIONS.contains(metric)) {
        checked::<f32, u32>(&res, &sparse(&rows), &sparse(&rows), metric);
        checked::<f64, u32>(&res, &sparse(&rows), &sparse(&rows), metric);
    }
}

#[test]
fn correlation_is_right_for_full_rows_whose_mean_dwarfs_their_spread() {
    let noise = Host::<f64>::with_lengths([200; 4], 10, 6).canonical();
    let (res, matrix) = (resources(), noise.map(|value| 1e8 + value));
    checked::<_, u32>(&res, &matrix, &matrix, Metric::Correlation);
}

#[test]
fn chebyshev_finds_the_greatest_unshared_value_below_any_number_of_shared_ones() {
    let res = resources();
    // Row n has n great values, some of them tied, and one small value in a column of its own.
    let row = |n: usize| (0..n).map(|i| (i, 100.0 + (i / 3) as f32)).chain([(40 + n, -(n as f32))]).collect();
    let rows: Vec<Vec<_>> = (12..20).map(row).collect();
    let (matrix, mut shorter) = (Host { rows, column_count: 64 }, Vec::new());
    shorter.extend(matrix.rows.iter().map(|row| row[..row.len() - 1].to_vec()));
    let shorter = Host { rows: shorter, column_count: 64 };
    checked::<_, u32>(&res, &matrix, &shorter, Metric::Chebyshev);
    checked::<_, u32>(&res, &shorter, &matrix, Metric::Chebyshev);
}

#[test]
fn dense_rows_which_share_every_column_are_right() {
    let matrix = Host::<f32>::with_lengths([sized(3000, 400); 4], sized(300, 40), 8).canonical();
    check_every_metric::<_, u32>(&resources(), &matrix, &matrix);
}
