//! The conventions of each metric, and inputs on which other libraries have failed.

use fastrand::Rng;
use warpline_sparse::Metric;

use crate::common::{Host, resources};
use crate::oracle::is_close;
use crate::support::{bits, check_every_metric, checked, distances, metrics, sparse, suited};

#[test]
fn every_metric_gives_the_value_that_scipy_gave() {
    let res = resources();
    let a = sparse::<f64>(&[&[3.0, 0.0, 1.0, 0.0, 2.0, 0.0, 5.0]]);
    let b = sparse(&[&[1.0, 4.0, 1.0, 0.0, 7.0, 0.0, 0.0], &[1.0, 4.0, 1.0, 0.0, 7.0, 0.0, 2.0]]);
    for (metric, row, expected) in [
        (Metric::Dot, 0, 18.0),
        (Metric::Cosine, 0, 0.6478701836289674),
        (Metric::Euclidean, 0, 8.366600265340756),
        (Metric::SqEuclidean, 0, 70.0),
        (Metric::Manhattan, 0, 16.0),
        (Metric::Chebyshev, 0, 5.0),
        (Metric::Minkowski(0.5), 0, 62.194508710164214),
        (Metric::Minkowski(1.0), 0, 16.0),
        (Metric::Minkowski(2.0), 0, 8.366600265340756),
        (Metric::Minkowski(3.0), 0, 6.854124001832624),
        (Metric::Minkowski(f64::INFINITY), 0, 5.0),
        (Metric::Canberra, 0, 3.0555555555555554),
        (Metric::Hamming, 0, 0.5714285714285714),
        (Metric::Correlation, 0, 1.079609793984444),
        (Metric::Jaccard, 0, 0.4),
        (Metric::Dice, 0, 0.25),
        (Metric::RussellRao, 0, 0.5714285714285714),
        (Metric::JensenShannon, 0, 0.5828223918659114),
        (Metric::Hellinger, 0, 0.677230628911849),
        (Metric::Kl, 0, f64::INFINITY),
        (Metric::Kl, 1, 0.7984971636115094),
    ] {
        let found = distances::<f64, u32>(&res, &a, &b, metric)[row];
        assert!(is_close(found, expected, expected), "{metric:?} is {found}, not {expected}");
    }
}

#[test]
fn names_and_aliases_parse_in_any_letter_case() {
    assert_eq!(Metric::ALL.len(), 16);
    for &metric in Metric::ALL {
        assert_eq!(metric.to_string().parse(), Ok(metric));
        assert_eq!(metric.to_string().to_uppercase().parse(), Ok(metric));
    }
    assert_eq!(["L1", "CityBlock"].map(|name| name.parse::<Metric>().unwrap()), [Metric::Manhattan; 2]);
    let message = "taxicab".parse::<Metric>().unwrap_err().to_string();
    assert!(message.starts_with("metric is `taxicab`, but must be one of dot, cosine, "), "{message}");
}

#[test]
fn f64_manhattan_with_odd_and_even_row_lengths_and_32_bit_indices_is_the_dense_result() {
    let (mut rng, mut columns) = (Rng::with_seed(2), Vec::from_iter(0..10_000));
    let row = |length: usize| {
        rng.shuffle(&mut columns);
        columns[..length].iter().map(|&column| (column, rng.f64())).collect()
    };
    let matrix = Host { rows: (90..110).map(row).collect(), column_count: 10_000 }.canonical();
    let (found, dense) = (distances::<f64, u32>(&resources(), &matrix, &matrix, Metric::Manhattan), matrix.dense());
    for (cell, &found) in found.iter().enumerate() {
        let expected = dense[cell / 20].iter().zip(&dense[cell % 20]).map(|(x, y)| (x - y).abs()).sum();
        assert!(is_close(found, expected, expected), "cell {cell} is {found}, not {expected}");
    }
}

#[test]
fn an_empty_row_is_at_cosine_1_from_every_row_and_gives_no_nan() {
    let res = resources();
    let matrix = Host::<f32>::new(&[&[], &[(1, 2.0)], &[(0, 0.0)], &[(2, 1.0), (2, -1.0)]], 3);
    let mut expected = [1.0; 16];
    expected[5] = 0.0;
    assert_eq!(distances::<_, u32>(&res, &matrix, &matrix, Metric::Cosine), expected);
    check_every_metric::<_, u32>(&res, &matrix.canonical(), &matrix.canonical());
}

#[test]
fn a_constant_row_is_at_correlation_1_from_every_row() {
    let matrix = sparse::<f64>(&[&[0.1, 0.1, 0.1], &[1.0, 0.0, 4.0]]);
    assert_eq!(distances::<_, u32>(&resources(), &matrix, &matrix, Metric::Correlation), [1.0, 1.0, 1.0, 0.0]);
}

#[test]
fn jaccard_and_dice_take_any_non_zero_as_true_and_give_0_for_two_empty_rows() {
    let res = resources();
    let a = Host::<f32>::new(&[&[(0, 7.0), (1, -2.0), (2, 0.5), (3, 0.0)], &[]], 5);
    let b = Host::new(&[&[(0, 1.0), (1, 9.0), (3, 3.0)], &[(4, 0.0)]], 5);
    assert_eq!(distances::<_, u32>(&res, &a, &b, Metric::Jaccard), [0.5, 1.0, 1.0, 0.0]);
    assert_eq!(distances::<_, u32>(&res, &a, &b, Metric::Dice), [1.0 / 3.0, 1.0, 1.0, 0.0]);
}

#[test]
fn unsorted_rows_with_duplicates_and_stored_zeros_give_the_bits_of_the_merged_matrix() {
    let res = resources();
    let messy = Host::<f32>::random(7, 12, 16, 5).map(|value| if value.abs() < 0.3 { 0.0 } else { value });
    for metric in metrics() {
        let messy = suited(&messy, metric);
        let merged = messy.canonical();
        let found = checked::<_, u32>(&res, &messy, &messy, metric);
        assert_eq!(bits(&found), bits(&distances::<_, u32>(&res, &merged, &merged, metric)), "{metric}");
    }
}

#[test]
fn f32_values_whose_squares_leave_its_range_give_the_true_distances() {
    let (huge, tiny) = (f64::from(f32::MAX), 1e-30);
    let rows: [&[f64]; 5] = [
        &[huge, 1.0, 0.0],
        &[0.7 * huge, 0.0, 0.1 * huge],
        &[tiny, 3.0 * tiny, 0.0],
        &[4.0 * tiny, tiny, tiny],
        &[1.0; 3],
    ];
    let matrix = sparse::<f32>(&rows);
    check_every_metric::<_, u32>(&resources(), &matrix, &matrix);
}

#[test]
fn f64_values_whose_squares_leave_its_range_give_the_distances_of_the_rescaled_rows() {
    let res = resources();
    let plain = Host::<f64>::random(4, 6, 6, 3).canonical();
    for metric in [Metric::Cosine, Metric::Correlation, Metric::Canberra, Metric::Euclidean, Metric::Minkowski(40.0)] {
        let expected = checked::<_, u32>(&res, &plain, &plain, metric);
        for factor in [2f64.powi(700), 2f64.powi(-700)] {
            let scaled = plain.map(|value| value * factor);
            let grows = if matches!(metric, Metric::Euclidean | Metric::Minkowski(_)) { factor } else { 1.0 };
            for (found, &expected) in distances::<_, u32>(&res, &scaled, &scaled, metric).iter().zip(&expected) {
                assert!(is_close(found / grows, expected, expected), "{metric} at {factor:e}: {found:e}, {expected}");
            }
        }
    }
}
