//! Which method a search takes, and the beams that the calibration offers.

use std::sync::LazyLock;

use warpline_ann::{BuildParams, Index, Method, Metric, SearchParams};

use crate::support::{Data, METRICS, Oracle, Random, beam_of, resources, search, sized};

static DATA: LazyLock<(Data, Data)> =
    LazyLock::new(|| Random::new(1).gaussian(sized(7000, 220), 16).hold_out(sized(1000, 20)));
static INDEX: LazyLock<Index> = LazyLock::new(|| DATA.0.index(&resources(), &BuildParams::new(Metric::L2)).unwrap());

fn method_for(params: SearchParams) -> Method {
    search(&resources(), &INDEX, &DATA.1.slice(0..1), &params).method
}

#[test]
fn a_recall_of_one_is_exact() {
    let (rows, queries) = &*DATA;
    assert_eq!(INDEX.beam_for(10, 1.0), None);
    let found = search(&resources(), &INDEX, queries, &SearchParams::new(10).recall(1.0));
    assert_eq!(found.method, Method::Exact);
    Oracle::new(rows, queries, Metric::L2, 10).assert_nearest(&found);
}

#[test]
fn a_recall_is_met_by_either_method() {
    let (res, (rows, queries)) = (resources(), &*DATA);
    let oracle = Oracle::new(rows, queries, Metric::L2, 10);
    for asked in [f64::MIN_POSITIVE, 0.5, 0.95, 0.9999] {
        let found = search(&res, &INDEX, queries, &SearchParams::new(10).recall(asked));
        if let Method::Graph { beam, .. } = found.method {
            assert_eq!(Some(beam), INDEX.beam_for(10, asked));
        }
        let recall = oracle.recall(&found);
        assert!(recall >= asked - 0.01, "{recall} for {asked}, {:?}", found.method);
    }
}

#[test]
fn a_beam_always_searches_the_graph_and_is_raised_to_k() {
    assert_eq!(beam_of(method_for(SearchParams::new(1).beam(1))), Some(1));
    assert_eq!(beam_of(method_for(SearchParams::new(10).beam(4096))), Some(4096));
    assert_eq!(beam_of(method_for(SearchParams::new(10).beam(3))), Some(10));
}

#[test]
fn the_last_of_recall_beam_and_exact_holds() {
    assert_eq!(method_for(SearchParams::new(5).beam(20).exact()), Method::Exact);
    assert_eq!(method_for(SearchParams::new(5).beam(20).recall(1.0)), Method::Exact);
    assert_eq!(beam_of(method_for(SearchParams::new(5).exact().recall(1.0).beam(20))), Some(20));
}

#[test]
fn a_beam_search_over_much_of_the_index_loses_to_exact_search() {
    assert_eq!(method_for(SearchParams::new(DATA.0.len() / 2).recall(0.5)), Method::Exact);
}

#[test]
fn a_short_beam_search_is_chosen_among_many_rows() {
    let (res, (rows, queries)) = (resources(), Random::new(2).gaussian(sized(80_000, 6000), 3).hold_out(64));
    let index = rows.index_from_a_cpu(&res, 8);
    let chosen = search(&res, &index, &queries, &SearchParams::new(1).recall(0.8)).method;
    assert_eq!(beam_of(chosen), Some(index.beam_for(1, 0.8).unwrap()));
}

#[test]
fn more_hits_than_a_beam_holds_are_found_exactly() {
    assert_eq!(INDEX.beam_for(4097, 0.5), None);
    assert_eq!(method_for(SearchParams::new(4097).recall(0.5)), Method::Exact);
}

#[test]
fn beams_hold_k_and_grow_with_recall() {
    for k in [1, 2, 7, 10, 50, 100, 150] {
        let beams = [0.1, 0.5, 0.9, 0.95, 0.98].map(|recall| INDEX.beam_for(k, recall).unwrap());
        assert!(beams[0] >= k && beams.is_sorted(), "k={k}: {beams:?}");
    }
}

#[test]
fn a_k_that_was_not_calibrated_still_meets_its_recall() {
    let (res, (rows, queries)) = (resources(), &*DATA);
    let oracle = Oracle::new(rows, queries, Metric::L2, 150);
    for k in [5, 20, 64, 150] {
        let params = SearchParams::new(k).beam(INDEX.beam_for(k, 0.97).unwrap());
        let recall = oracle.recall(&search(&res, &INDEX, queries, &params));
        assert!(recall >= 0.96, "{params:?}: {recall}");
    }
}

#[test]
fn an_index_without_a_graph_is_always_exact() {
    let (res, rows, queries) = (resources(), &DATA.0, DATA.1.slice(0..5));
    let index = rows.index(&res, &BuildParams::new(Metric::L2).exact_only()).unwrap();
    index.recalibrate(&res, &queries.queries(&res).unwrap()).unwrap();
    assert_eq!(index.beam_for(10, 0.5), None);
    let found = search(&res, &index, &queries, &SearchParams::new(10).recall(0.5));
    assert_eq!(found.method, Method::Exact);
    Oracle::new(rows, &queries, Metric::L2, 10).assert_nearest(&found);
}

#[test]
fn a_metric_is_read_back_from_its_name() {
    assert_eq!(METRICS.map(|metric| metric.to_string()), ["l2", "cosine", "dot"]);
    assert_eq!(["L2", "cosine", "Dot"].map(|name| name.parse::<Metric>().unwrap()), METRICS);
}
