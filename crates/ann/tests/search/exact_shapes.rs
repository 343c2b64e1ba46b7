//! Exact search at every size of rows, queries, dimension and k that the kernels treat differently.

use warpline_ann::Metric;

use crate::support::{METRICS, Random, TYPES, Type, assert_exact, resources, sized};

#[test]
fn every_element_type_and_metric_matches_the_oracle() {
    let (res, mut random) = (resources(), Random::new(1));
    for element in TYPES {
        let (rows, queries) = random.noise(element, sized(3000, 200), 50).hold_out(sized(40, 3));
        for metric in METRICS {
            assert_exact(&res, &rows, &queries, metric, &[1, 10]);
        }
    }
}

#[test]
fn queries_of_another_element_type_are_compared_by_value() {
    let (res, mut random) = (resources(), Random::new(2));
    for stored in TYPES {
        let rows = random.noise(stored, sized(500, 70), 19);
        for asked in TYPES.into_iter().filter(|&asked| asked != stored) {
            let queries = random.noise(asked, sized(20, 2), 19);
            for metric in METRICS {
                assert_exact(&res, &rows, &queries, metric, &[5]);
            }
        }
    }
}

#[test]
fn row_counts_at_the_edges_of_a_tile() {
    let (res, mut random) = (resources(), Random::new(3));
    let full = [1, 2, 22, 23, 24, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257, 511, 512, 513, 1023, 1025];
    for &count in sized(&full[..], &[1, 33, 63, 64, 65, 513]) {
        let rows = random.gaussian(count, 24);
        // The first and the last row are each the nearest to a query.
        let queries = random.gaussian(3, 24).followed_by(&rows.select([0, count - 1]));
        for metric in METRICS {
            assert_exact(&res, &rows, &queries, metric, &[1, 10]);
        }
    }
}

#[test]
fn query_counts_at_the_edges_of_a_tile() {
    let (res, mut random) = (resources(), Random::new(4));
    let rows = random.gaussian(sized(700, 70), 16);
    let full = [1, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257];
    for (turn, &count) in sized(&full[..], &[1, 31, 32, 33, 127, 128, 129]).iter().enumerate() {
        assert_exact(&res, &rows, &random.gaussian(count, 16), METRICS[turn % 3], &[7]);
    }
}

#[test]
fn more_tiles_of_queries_than_the_device_runs_at_once() {
    let (rows, queries) = Random::new(5).gaussian(sized(70_100, 1000), 4).hold_out(sized(70_000, 960));
    assert_exact(&resources(), &rows, &queries, Metric::L2, &[2]);
}

/// A code passes 128 and 384 bytes at 64 and 192 halves, or at 32 and 96 singles.
#[test]
fn code_sizes_at_the_edges_of_a_chunk() {
    let (res, mut random) = (resources(), Random::new(6));
    let full = [7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 95, 96, 97, 128, 191, 192, 193, 256, 257, 383, 384, 385];
    for &dim in sized(&full[..], &[32, 33, 64, 65, 96, 97, 192, 193]) {
        let count = sized(300, 130);
        let spread = random.gaussian(count, dim);
        // Halves cannot tell these apart, so a GPU compares them again as singles.
        let tight = random.clusters(2, 1e-4, count, dim);
        for (rows, queries) in [spread.hold_out(3), tight.hold_out(3)] {
            assert_exact(&res, &rows, &queries, Metric::L2, &[5]);
            assert_exact(&res, &rows, &queries, Metric::Dot, &[5]);
        }
    }
}

#[test]
fn dimensions_from_one_to_the_limit() {
    let (res, mut random) = (resources(), Random::new(7));
    let full = [1, 2, 3, 127, 129, 1536, 4096, 16_383, 16_384];
    for (turn, &dim) in sized(&full[..], &[1, 3, 127, 129, 1536, 16_384]).iter().enumerate() {
        for &element in sized(&TYPES[..], &TYPES[turn % 4..][..1]) {
            let (rows, queries) = random.noise(element, sized(100, 30), dim).hold_out(2);
            for &metric in sized(&METRICS[..], &METRICS[turn % 3..][..1]) {
                assert_exact(&res, &rows, &queries, metric, &[3]);
            }
        }
    }
}

#[test]
fn any_k_up_to_and_past_the_row_count() {
    let (res, mut random) = (resources(), Random::new(8));
    let count = sized(6000, 600);
    let (rows, queries) = (random.gaussian(count, 12), random.gaussian(sized(9, 2), 12));
    let ks = sized(&[1, 2, 31, 32, 33, 100, 255, 256, 257, 1000, 1024, 2049, 4097][..], &[1, 33, 257]);
    for &metric in sized(&METRICS[..], &[Metric::Dot]) {
        assert_exact(&res, &rows, &queries, metric, ks);
        assert_exact(&res, &rows, &queries, metric, &[count - 1, count, count + 1, 3 * count]);
    }
}

#[test]
fn thousands_of_hits_among_many_more_rows() {
    let (rows, queries) = Random::new(9).gaussian(sized(60_000, 2600), 8).hold_out(sized(5, 1));
    assert_exact(&resources(), &rows, &queries, Metric::L2, sized(&[300, 3000][..], &[130]));
}

#[test]
fn a_huge_k_splits_the_queries_into_batches() {
    let (rows, queries) = Random::new(10).gaussian(60, 3).hold_out(sized(17, 2));
    assert_exact(&resources(), &rows, &queries, Metric::L2, &[sized(1 << 20, 1 << 12)]);
}

/// On the CPU, these rows are several slices.
#[test]
fn ties_between_distant_parts_of_a_wide_matrix_go_to_the_lower_id() {
    let (res, mut random) = (resources(), Random::new(11));
    let distinct = random.noise(Type::I8, sized(700, 30), sized(4096, 256));
    let rows = distinct.clone().followed_by(&distinct).followed_by(&distinct);
    for metric in METRICS {
        assert_exact(&res, &rows, &distinct.select([0, distinct.len() - 1]), metric, &[2, 10]);
    }
}
