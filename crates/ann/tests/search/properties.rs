//! Seeded random shapes and values.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use warpline_ann::{BuildParams, SearchParams};

use crate::support::{Data, METRICS, Oracle, Random, TYPES, assert_exact, resources, search, sized};

fn quick(cases: u32) -> Config {
    let (rng_seed, max_shrink_iters) = (RngSeed::Fixed(7), sized(64, 0));
    Config { cases, rng_seed, max_shrink_iters, failure_persistence: None, ..Config::default() }
}

prop_compose! {
    /// Rows and queries of any two element types. The rows are drawn with replacement, so some are copies.
    fn rows_and_queries(most_rows: usize, most_queries: usize)(
        seed: u64,
        rows in 1..=most_rows,
        queries in 1..=most_queries,
        dim in 1..=sized(140usize, 40),
        types in [select(&TYPES[..]), select(&TYPES[..])],
    ) -> (Data, Data) {
        let mut random = Random::new(seed);
        let source = random.noise(types[0], 2 * rows, dim);
        (random.copies(&source, rows), random.noise(types[1], queries, dim))
    }
}

proptest! {
    #![proptest_config(quick(sized(100, 6)))]

    #[test]
    fn exact_search_matches_the_oracle_at_any_shape(
        (rows, queries) in rows_and_queries(sized(900, 150), sized(140, 10)),
        metric in select(&METRICS[..]),
        k in prop_oneof![1..12usize, 1..sized(400usize, 60)],
    ) {
        assert_exact(&resources(), &rows, &queries, metric, &[k]);
    }

    #[test]
    fn exact_search_matches_the_oracle_at_any_scale(
        seed: u64,
        clusters in 1..6usize,
        spread in -4..=0,
        scale in -12..=12,
        dim in 2..40usize,
        metric in select(&METRICS[..]),
        k in 1..30usize,
    ) {
        let data = Random::new(seed).clusters(clusters, 10f32.powi(spread), sized(500, 120), dim);
        let (rows, queries) = data.map(|_, _, value| value * 10f32.powi(scale)).hold_out(4);
        assert_exact(&resources(), &rows, &queries, metric, &[k]);
    }
}

proptest! {
    #![proptest_config(quick(sized(32, 3)))]

    #[test]
    fn any_graph_gives_valid_hits_and_reaches_every_row(
        (rows, queries) in rows_and_queries(sized(400, 60), sized(20, 3)),
        metric in select(&METRICS[..]),
        degree in prop_oneof![2..10usize, 2..=128usize],
        k in 1..50usize,
        beam in 1..100usize,
    ) {
        let (res, count) = (resources(), rows.len());
        let index = rows.index(&res, &BuildParams::new(metric).degree(degree)).unwrap();
        let oracle = Oracle::new(&rows, &queries, metric, count);
        oracle.assert_valid(&search(&res, &index, &queries, &SearchParams::new(k).beam(beam)));
        oracle.assert_nearest(&search(&res, &index, &queries, &SearchParams::new(count).beam(count)));
    }
}
