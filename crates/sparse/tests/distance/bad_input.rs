//! Input that is refused, and running out of memory.

use warpline_device::testing::fail_each_allocation;
use warpline_sparse::{
    Buffer, Csr, Error, Metric, NearestParams, PreparedDistances, Resources, nearest_rows, nearest_rows_into,
    pairwise_distances, pairwise_distances_into,
};

use crate::common::{Host, resources};
use crate::support::{DISTRIBUTIONS, metrics, sparse};

fn refusal(a: &Host<f64>, b: &Host<f64>, metric: Metric) -> Error {
    let res = resources();
    pairwise_distances(&res, &a.upload::<u32>(&res), &b.upload(&res), metric).unwrap_err()
}

#[test]
fn nan_and_infinity_are_refused_with_the_lowest_row() {
    let good = sparse(&[&[1.0, 2.0]]);
    for (metric, bad) in metrics().zip([f64::NAN, f64::INFINITY, f64::NEG_INFINITY].into_iter().cycle()) {
        let bad = sparse(&[&[1.0, 0.0], &[1.0, bad], &[bad, 0.0]]);
        assert_eq!(refusal(&bad, &good, metric), Error::not_finite("queries", 1));
        assert_eq!(refusal(&good, &bad, metric), Error::not_finite("matrix", 1));
    }
}

#[test]
fn a_negative_value_is_refused_by_the_metrics_over_distributions() {
    let (good, bad) = (sparse(&[&[1.0, 2.0, 0.0]]), sparse(&[&[1.0, 0.0, 0.0], &[4.0, 0.0, -2.5], &[-1.0, 0.0, 0.0]]));
    for metric in DISTRIBUTIONS {
        let problem = format!("row 1 holds -2.5 in column 2, but {metric} takes no negative value");
        assert_eq!(refusal(&good, &bad, metric), Error::invalid_data("matrix", 1, problem));
    }
}

#[test]
fn a_row_that_cannot_be_scaled_in_f64_is_refused() {
    for (metric, value) in [(Metric::Hellinger, f64::MAX), (Metric::Correlation, f64::MAX), (Metric::Cosine, 1e-320)] {
        let matrix = sparse(&[&[1.0, 2.0, 0.0], &[value, value, 0.0]]);
        let error = refusal(&matrix, &matrix, metric);
        assert!(matches!(error, Error::InvalidData { what: "matrix", position: 1, .. }), "{error}");
    }
}

#[test]
fn p_must_be_above_0() {
    let matrix = sparse(&[&[1.0]]);
    for p in [0.0, -1.5, f64::NEG_INFINITY, f64::NAN] {
        let expected = Error::invalid("p", format!("is {p}, but the Minkowski distance needs p above 0"));
        assert_eq!(refusal(&matrix, &matrix, Metric::Minkowski(p)), expected);
    }
}

#[test]
fn widths_that_differ_are_refused() {
    let error = refusal(&sparse(&[&[1.0; 3]]), &sparse(&[&[1.0; 2]]), Metric::Dot);
    assert_eq!(error, Error::dimension_mismatch(2, 3));
}

#[test]
fn outputs_and_ranges_that_do_not_fit_are_refused() {
    let res = resources();
    let matrix = sparse::<f32>(&[&[1.0], &[2.0], &[3.0]]).upload::<u32>(&res);
    let (mut out, mut ids) = (Buffer::filled(&res, 6, 7.0).unwrap(), Buffer::filled(&res, 3, 0).unwrap());
    let prepared = PreparedDistances::new(&res, &matrix, &matrix, Metric::Dot).unwrap();
    let params = NearestParams::new(Metric::Dot, 2);
    let errors = [
        pairwise_distances_into(&res, &matrix, &matrix, out.view_mut(), Metric::Dot),
        prepared.compute_into(&res, 2..4, out.view_mut()),
        prepared.compute_into(&res, 2..3, out.view_mut()),
        nearest_rows_into(&res, &matrix, &matrix, ids.view_mut(), out.view_mut(), &params),
    ];
    let expected = [
        "out has 6 elements, but needs 9: 3 for each of 3 queries",
        "queries is 2..4, but must be a range within 0..3",
        "out has 6 elements, but needs 3: 3 for each of 1 queries",
        "ids has 3 elements, but needs 6: 2 for each of 3 queries",
    ];
    assert_eq!(errors.map(|error| error.unwrap_err().to_string()), expected);
    assert_eq!(out.to_vec(&res).unwrap(), [7.0; 6]);
}

#[test]
fn distances_and_nearest_rows_survive_running_out_at_each_allocation() {
    let res = resources();
    let unsorted = Host::new(&[&[(1, 1.0), (0, 2.0)], &[(0, 5.0)]], 2);
    let mut inputs = [sparse::<f32>(&[&[2.0, 0.0]]), unsorted].map(|matrix| matrix.upload::<u32>(&res));
    let read = |res: &Resources, inputs: &[Csr<f32>; 2]| Ok(inputs.each_ref().map(|input| Host::download(res, input)));
    let (distances, _) = fail_each_allocation(res.device(), &mut inputs, read, |res, [a, b]| {
        pairwise_distances(res, a, b, Metric::Chebyshev)
    });
    assert_eq!(distances.to_vec(&res).unwrap(), [1.0, 3.0]);

    let params = NearestParams::new(Metric::Manhattan, 1).skip_self();
    let (nearest, _) =
        fail_each_allocation(res.device(), &mut inputs, read, |res, [a, b]| nearest_rows(res, a, b, &params));
    assert_eq!(nearest.ids().to_vec(&res).unwrap(), [1]);
}
