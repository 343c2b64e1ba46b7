//! The graph reaches the recall that it was calibrated for, on easy data and on hard.

use warpline_ann::{BuildParams, Index, Metric, SearchParams};

use crate::support::{
    Data, Oracle, Random, Type, assert_calibrated, assert_codes, resources, search, sized, through_graph,
};

/// Enough to measure a recall of 0.95 at k = 1 to within 0.0035.
fn query_count() -> usize {
    sized(4000, 256)
}

/// Rows and queries together.
fn total() -> usize {
    sized(6000, 300) + query_count()
}

/// Builds on all of `data` but its last rows, which are the queries.
#[track_caller]
fn assert_recall_holds(data: &Data, metric: Metric) -> Index {
    let (res, (rows, queries)) = (resources(), data.hold_out(query_count()));
    let index = rows.index(&res, &BuildParams::new(metric)).unwrap();
    assert_calibrated(&res, &index, &rows, &queries);
    index
}

/// Each holds more rows than the degree, and than any k that is measured.
fn clusters(spread: f32) -> Data {
    Random::new(1).clusters(sized(30, 2), spread, total(), 16)
}

#[test]
fn gaussian_noise() {
    assert_codes(&assert_recall_holds(&Random::new(2).gaussian(total(), 32), Metric::L2), "u8");
}

#[test]
fn unsigned_bytes() {
    assert_codes(&assert_recall_holds(&Random::new(3).noise(Type::U8, total(), 16), Metric::L2), "u8");
}

#[test]
fn signed_bytes() {
    assert_codes(&assert_recall_holds(&Random::new(4).noise(Type::I8, total(), 16), Metric::L2), "u8");
}

#[test]
fn halves_by_cosine() {
    assert_recall_holds(&Random::new(5).noise(Type::F16, total(), 16), Metric::Cosine);
}

#[test]
fn clusters_too_tight_for_byte_codes() {
    assert_codes(&assert_recall_holds(&clusters(5e-3), Metric::L2), "f16");
}

#[test]
fn clusters_too_tight_for_half_codes() {
    assert_codes(&assert_recall_holds(&clusters(5e-5), Metric::L2), "f32");
}

#[test]
fn separated_clusters_by_cosine() {
    assert_recall_holds(&clusters(0.02), Metric::Cosine);
}

#[test]
fn separated_clusters_by_dot_product() {
    assert_recall_holds(&clusters(0.05), Metric::Dot);
}

#[test]
fn clusters_much_smaller_than_a_list() {
    assert_recall_holds(&Random::new(6).clusters(sized(150, 8), 0.03, total(), 16), Metric::L2);
}

#[test]
fn half_the_rows_are_copies() {
    let mut random = Random::new(7);
    let distinct = random.gaussian(sized(3000, 200), 16);
    let rows = random.copies(&distinct, distinct.len()).followed_by(&distinct);
    assert_recall_holds(&rows.followed_by(&random.gaussian(query_count(), 16)), Metric::L2);
}

#[test]
fn a_few_rows_repeated_more_often_than_the_degree() {
    let mut random = Random::new(8);
    let distinct = random.gaussian(sized(3000, 200), 16);
    let rows = random.copies(&distinct.slice(0..sized(30, 2)), distinct.len()).followed_by(&distinct);
    let index = assert_recall_holds(&rows.clone().followed_by(&random.gaussian(query_count(), 16)), Metric::L2);

    let repeated = distinct.slice(0..2);
    let found = search(&resources(), &index, &repeated, &SearchParams::new(50).beam(64));
    Oracle::new(&rows, &repeated, Metric::L2, 50).assert_nearest(&found);
}

#[test]
fn outlier_rows() {
    let data = Random::new(9).gaussian(total(), 16);
    assert_recall_holds(&data.map(|row, _, value| if row % 200 == 7 { value * 1e4 } else { value }), Metric::L2);
}

#[test]
fn outlier_rows_by_dot_product() {
    let data = Random::new(10).gaussian(total(), 16);
    assert_recall_holds(&data.map(|row, _, value| if row % 200 == 7 { value * 100.0 } else { value }), Metric::Dot);
}

#[test]
fn a_few_wide_dimensions() {
    let data = Random::new(11).gaussian(total(), 24);
    assert_recall_holds(&data.map(|_, column, value| if column < 2 { value * 100.0 } else { value }), Metric::L2);
}

#[test]
fn rows_far_from_the_origin() {
    assert_recall_holds(&Random::new(12).gaussian(total(), 16).map(|_, _, value| 1e7 + value * 1e3), Metric::L2);
}

fn varying_lengths(deviation: f32) -> Data {
    let mut random = Random::new(13);
    let directions = random.gaussian(total(), 16);
    random.vary_lengths(directions, deviation)
}

#[test]
fn varying_lengths_by_dot_product() {
    assert_recall_holds(&varying_lengths(0.5), Metric::Dot);
}

#[test]
fn varying_lengths_by_cosine() {
    assert_recall_holds(&varying_lengths(3.0), Metric::Cosine);
}

#[test]
fn unit_lengths_by_dot_product() {
    let data = Random::new(14).gaussian(total(), 16);
    let length = |row: usize| data.row(row).iter().map(|value| value * value).sum::<f32>().sqrt();
    assert_recall_holds(&data.map(|row, _, value| value / length(row)), Metric::Dot);
}

#[test]
fn zero_rows_by_cosine() {
    let data = Random::new(15).gaussian(total(), 24);
    assert_recall_holds(&data.map(|row, _, value| if row % 10 == 3 { 0.0 } else { value }), Metric::Cosine);
}

#[test]
fn recalibrating_with_shifted_queries_holds_their_recall() {
    let (res, mut random) = (resources(), Random::new(16));
    // The rows vary mostly in four columns, and the queries lie far out along the others.
    let rows =
        random.gaussian(sized(6000, 300), 32).map(|_, column, value| if column < 4 { value } else { value / 8.0 });
    let shifted = random.gaussian(2 * query_count(), 32).map(|_, column, value| value + (column % 2) as f32);
    let (known, unseen) = shifted.hold_out(query_count());
    let index = rows.index(&res, &BuildParams::new(Metric::L2).degree(sized(16, 8))).unwrap();
    let (params, few) = (through_graph(&index, 10, 0.95), unseen.slice(0..8));
    let (beam, hits) = (index.beam_for(10, 0.95), search(&res, &index, &few, &params));

    index.recalibrate(&res, &known.queries(&res).unwrap()).unwrap();
    assert!(index.beam_for(10, 0.95) > beam, "harder queries need more than {beam:?}");
    assert_eq!(search(&res, &index, &few, &params), hits, "the graph itself is unchanged");
    assert_calibrated(&res, &index, &rows, &unseen);
}

#[test]
fn rows_with_near_copies_that_the_queries_lack() {
    let (res, mut random) = (resources(), Random::new(31));
    for (metric, dim) in [(Metric::L2, 32), (Metric::Dot, 16)] {
        let (originals, queries) = random.gaussian(sized(4000, 300) + query_count(), dim).hold_out(query_count());
        let rows = originals.map(|_, _, value| value + 1e-3 * random.normal()).followed_by(&originals);
        assert_calibrated(&res, &rows.index(&res, &BuildParams::new(metric)).unwrap(), &rows, &queries);
    }
}

#[test]
fn more_hits_than_a_cluster_holds() {
    let (res, count) = (resources(), sized(60, 4));
    let (rows, queries) = Random::new(32).clusters(count, 0.1, 105 * count + 60, 32).hold_out(60);
    let index = rows.index(&res, &BuildParams::new(Metric::L2)).unwrap();
    let found = search(&res, &index, &queries, &through_graph(&index, 140, 0.9));
    let recall = Oracle::new(&rows, &queries, Metric::L2, 140).recall(&found);
    assert!(recall >= 0.89, "{recall} by {:?}", found.method);
}

#[test]
fn many_parallel_rows_under_cosine_hide_no_others() {
    let (res, mut random) = (resources(), Random::new(33));
    let (others, queries) = random.gaussian(sized(3000, 200), 8).hold_out(sized(500, 40));
    // Distinct rows with one code, which make one list too long to be searched whole.
    let parallel = Data::from_fn(sized(30_000, 60), 8, |row, column| if column == 0 { 1.0 + row as f32 } else { 0.0 });
    let rows = others.followed_by(&parallel);
    let index = rows.index(&res, &BuildParams::new(Metric::Cosine)).unwrap();
    let found = search(&res, &index, &queries, &SearchParams::new(10).beam(100));
    assert!(Oracle::new(&rows, &queries, Metric::Cosine, 10).recall(&found) >= 0.9);
}
