//! The rows within a distance, against a filter and a stable sort of all the distances.

use warpline_device::testing::fail_each_allocation;
use warpline_sparse::{Csr, Error, Index, Metric, Real, Resources, WithinParams, group_rows, rows_within};

use crate::common::{Host, resources, sized};
use crate::support::{counts, distances, metrics, near_rows, sparse, suited};

fn check<T: Real, I: Index>(res: &Resources, queries: &Host<T>, matrix: &Host<T>, metric: Metric, distance: f64) {
    let (queries, matrix) = (suited(queries, metric), suited(matrix, metric));
    let mut expected = near_rows(res, &queries, &matrix, metric, distance);
    let (queries, matrix) = (queries.upload::<I>(res), matrix.upload(res));
    let params = WithinParams::new(metric, distance);
    expected.assert_is(res, &rows_within(res, &queries, &matrix, &params).unwrap());

    expected.rows.iter_mut().enumerate().for_each(|(query, hits)| hits.retain(|hit| hit.0 != query));
    let params = params.skip_self().tile_bytes(4 * matrix.rows() * size_of::<T>());
    expected.assert_is(res, &rows_within(res, &queries, &matrix, &params).unwrap());
}

#[test]
fn every_metric_finds_the_rows_up_to_a_distance_that_some_are_at() {
    let (res, matrix) = (resources(), counts::<f32>(sized(200, 7), 1));
    for metric in metrics() {
        let host = suited(&matrix, metric);
        let mut all = distances::<_, u32>(&res, &host, &host, metric);
        all.sort_by(f32::total_cmp);
        check::<_, u32>(&res, &matrix, &matrix, metric, all[all.len() / 3].into());
    }
}

#[test]
fn lines_at_the_edges_of_a_piece_are_right() {
    let res = resources();
    for rows in sized(vec![1, 33, 255, 256, 257, 2047, 2048, 2049, 50_000], vec![257, 2049]) {
        check::<f64, u64>(&res, &counts(sized(9, 2), 2), &counts(rows, 3), Metric::Manhattan, sized(3.0, 1.0));
    }
}

#[test]
fn copies_are_stored_at_0_and_infinity_reaches_every_row() {
    let res = resources();
    let matrix = sparse::<f32>(&[&[0.1, 0.7], &[0.0, 1.0], &[0.1, 0.7]]).upload::<u32>(&res);
    let within =
        |metric, distance| rows_within(&res, &matrix, &matrix, &WithinParams::new(metric, distance).skip_self());
    Host::new(&[&[(2, 0.0)], &[], &[(0, 0.0)]], 3).assert_is(&res, &within(Metric::Cosine, 0.0).unwrap());
    assert_eq!(within(Metric::Kl, f64::INFINITY).unwrap().entries(), 6);
    assert_eq!(within(Metric::Dot, f64::NEG_INFINITY).unwrap().entries(), 6);
}

#[test]
fn the_distance_is_rounded_to_the_type_of_the_values() {
    let res = resources();
    let matrix = sparse::<f32>(&[&[0.0], &[0.1]]).upload::<u32>(&res);
    assert_eq!(rows_within(&res, &matrix, &matrix, &WithinParams::new(Metric::Manhattan, 0.1)).unwrap().entries(), 4);
}

#[test]
fn a_result_that_outgrows_the_first_pass_is_whole() {
    // The first rows are far from all others, so their tiles are kept and the rest are done again.
    let rows = (0..40).map(|row| vec![(0, if row < 10 { 100.0 * row as f32 } else { -(row as f32) })]).collect();
    let matrix = Host { rows, column_count: 1 };
    check::<_, u32>(&resources(), &matrix, &matrix, Metric::Manhattan, 5.0);
}

#[test]
fn no_queries_and_no_rows_work() {
    let res = resources();
    for (queries, rows) in [(0, 0), (0, 3), (3, 0)] {
        check::<f32, u32>(&res, &counts(queries, 4), &counts(rows, 5), Metric::Euclidean, 1.0);
    }
}

#[test]
fn a_result_too_large_for_memory_is_refused_with_its_size() {
    let rows = sized(3000, 120);
    let res = Resources::new(&resources().device().with_memory_limit(6 * rows * rows)).unwrap();
    let matrix = Host { rows: vec![vec![(0, 1f32)]; rows], column_count: 1 }.upload::<u32>(&res);
    let used = res.device().used_bytes();
    let error = rows_within(&res, &matrix, &matrix, &WithinParams::new(Metric::Dot, 1.0)).unwrap_err();
    let (entries, remedy) =
        (rows * rows, "narrow the distance, ask for groups or for the k nearest, or allow more memory");
    assert_eq!(error, Error::result_too_large(entries, 8 * entries, remedy));
    assert_eq!(res.device().used_bytes(), used);
}

#[test]
fn a_distance_that_is_nan_or_below_0_is_refused() {
    let res = resources();
    let matrix = counts::<f32>(2, 6).upload::<u32>(&res);
    for (metric, distance, message) in [
        (Metric::Dot, f64::NAN, "distance is NaN, but must be a number"),
        (Metric::Cosine, -0.5, "distance is -0.5, but cosine is never below 0"),
    ] {
        let params = WithinParams::new(metric, distance);
        assert_eq!(rows_within(&res, &matrix, &matrix, &params).unwrap_err().to_string(), message);
        assert_eq!(group_rows(&res, &matrix, &params).unwrap_err().to_string(), message);
    }
}

#[test]
fn pairs_and_groups_survive_running_out_at_each_allocation() {
    let (res, params) = (resources(), WithinParams::new(Metric::Manhattan, 1.0));
    let mut matrix = sparse::<f32>(&[&[1.0], &[5.0], &[2.0]]).upload::<u32>(&res);
    let read = |res: &Resources, matrix: &Csr<f32>| Ok(Host::download(res, matrix));
    let (pairs, _) = fail_each_allocation(res.device(), &mut matrix, read, |res, a| rows_within(res, a, a, &params));
    assert_eq!(pairs.pattern().columns().to_vec(&res).unwrap(), [0, 2, 1, 2, 0]);
    let (groups, _) = fail_each_allocation(res.device(), &mut matrix, read, |res, a| group_rows(res, a, &params));
    assert_eq!(groups.to_vec(&res).unwrap(), [0, 1, 0]);
}
