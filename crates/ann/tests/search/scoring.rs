//! `Index::score` and `Hits::recall`.

use approx::assert_relative_eq;
use warpline_ann::{Buffer, BuildParams, Hits, Metric, SearchParams};

use crate::support::{Data, Found, METRICS, Oracle, Random, TYPES, resources, sized};

const MISSING: u64 = Hits::MISSING;

#[test]
fn scoring_shuffled_true_hits_restores_them() {
    let (res, mut random) = (resources(), Random::new(1));
    for element in TYPES {
        let (rows, host_queries) = random.noise(element, sized(500, 60), 13).hold_out(sized(20, 2));
        let queries = host_queries.queries(&res).unwrap();
        for metric in METRICS {
            let index = rows.index(&res, &BuildParams::new(metric).exact_only()).unwrap();
            let mut ids = Found::read(&res, &index.search(&res, &queries, &SearchParams::new(33)).unwrap()).ids;
            ids.chunks_mut(33).for_each(|ids| ids.sort_by_cached_key(|_| random.word()));
            let scored = Found::read(&res, &index.score(&res, &queries, &ids, 33).unwrap());
            Oracle::new(&rows, &host_queries, metric, 33).assert_nearest(&scored);
        }
    }
}

#[test]
fn scoring_puts_ties_in_order_and_missing_rows_last() {
    let res = resources();
    let index = Data::new([5.0, 1.0, 3.0, 1.0], 1).index(&res, &BuildParams::new(Metric::L2)).unwrap();
    let queries = Data::new([0.0, 4.0], 1).queries(&res).unwrap();
    let hits = index.score(&res, &queries, &[MISSING, 0, 3, 1, 2, MISSING, MISSING, 0], 4).unwrap();
    let found = Found::read(&res, &hits);
    assert_eq!(found.ids, [1, 3, 0, MISSING, 0, 2, MISSING, MISSING]);
    assert_eq!(found.distances, [1.0, 1.0, 25.0, f32::INFINITY, 1.0, 1.0, f32::INFINITY, f32::INFINITY]);
}

#[test]
fn recall_is_counted_by_distance_over_the_hits_that_exist() {
    let res = resources();
    let queries = Data::new([10.0], 1).queries(&res).unwrap();
    // Rows 1 and 2 tie, and by either metric the rows are in order of nearness.
    for metric in [Metric::L2, Metric::Dot] {
        let rows = Data::new([9.0, 8.0, 8.0, 2.0, 1.0], 1);
        let index = rows.index(&res, &BuildParams::new(metric).exact_only()).unwrap();
        let hits = |ids: [u64; 2]| index.score(&res, &queries, &ids, 2).unwrap();
        for (found, truth, expected) in [
            ([0, 1], [0, 1], 1.0),
            ([0, 2], [0, 1], 1.0),
            ([0, 3], [0, 1], 0.5),
            ([3, 4], [0, 1], 0.0),
            ([0, MISSING], [0, 1], 0.5),
            ([1, 2], [1, MISSING], 1.0),
            ([3, 4], [MISSING, MISSING], 1.0),
        ] {
            assert_eq!(hits(found).recall(&res, &hits(truth)).unwrap(), expected, "{metric}: {found:?} of {truth:?}");
        }
    }
}

#[test]
fn recall_against_exact_search_agrees_with_the_oracle() {
    let res = resources();
    let (rows, host_queries) = Random::new(2).gaussian(sized(2000, 150), 32).hold_out(sized(200, 20));
    let queries = host_queries.queries(&res).unwrap();
    for &metric in sized(&METRICS[..], &[Metric::Dot]) {
        let index = rows.index(&res, &BuildParams::new(metric).degree(4)).unwrap();
        let rough = index.search(&res, &queries, &SearchParams::new(10).beam(10)).unwrap();
        let truth = index.search(&res, &queries, &SearchParams::new(10).exact()).unwrap();
        let expected = Oracle::new(&rows, &host_queries, metric, 10).recall(&Found::read(&res, &rough));
        assert!(0.0 < expected && expected < 1.0, "{metric}: the beam search should find only some, not {expected}");
        assert_relative_eq!(rough.recall(&res, &truth).unwrap(), expected);
    }
}

#[test]
fn a_search_fills_the_views_that_it_is_given_and_no_more() {
    let (res, (rows, queries)) = (resources(), Random::new(9).gaussian(105, 5).hold_out(5));
    let (index, params) = (rows.index(&res, &BuildParams::new(Metric::L2)).unwrap(), SearchParams::new(3).beam(20));
    let (expected, queries) = (crate::support::search(&res, &index, &queries, &params), queries.queries(&res).unwrap());
    let (mut ids, mut distances) = (Buffer::filled(&res, 17, 777).unwrap(), Buffer::filled(&res, 15, 0.0).unwrap());
    assert!(index.search_into(&res, &queries, ids.view_mut(), distances.view_mut(), &params).is_err());
    let method = index.search_into(&res, &queries, ids.slice_mut(1..16), distances.view_mut(), &params).unwrap();
    assert_eq!(ids.to_vec(&res).unwrap(), [&[777], &expected.ids[..], &[777]].concat());
    assert_eq!((distances.to_vec(&res).unwrap(), method), (expected.distances, expected.method));
}
