//! One query, from the host to the host.

use std::sync::Arc;

use warpline_ann::{BuildParams, Error, Metric, Resources, SearchParams};
use warpline_device::memory::{Counted, DeviceMemory, Pool};

use crate::model::{Model, search_each};
use crate::support::{Data, METRICS, Random, TYPES, assert_codes, resources, sized, through_graph};

#[test]
fn single_queries_reach_the_recall_under_every_metric_and_element_type() {
    let (res, mut random) = (resources(), Random::new(1));
    for ((element, metric), (dim, degree)) in
        TYPES.into_iter().zip(METRICS.into_iter().cycle()).zip([(130, 16), (11, 70), (9, 24), (3, 5)])
    {
        let (rows, queries) = random.noise(element, sized(2200, 103), dim).hold_out(sized(200, 3));
        let index = rows.index(&res, &BuildParams::new(metric).degree(degree)).unwrap();
        let found = search_each(&res, &index, &queries, &through_graph(&index, 10, 0.95), 10);
        Model::numbered(&rows, metric).assert_recall(&queries, &found, 0.95);
    }
}

#[test]
fn single_queries_search_on_wider_codes() {
    for (spread, codes) in [(1e-3, "f16"), (1e-5, "f32")] {
        let (res, (rows, queries)) =
            (resources(), Random::new(2).clusters(2, spread, sized(1050, 202), 16).hold_out(sized(50, 2)));
        let index = rows.index(&res, &BuildParams::new(Metric::L2).degree(12)).unwrap();
        assert_codes(&index, codes);
        let found = search_each(&res, &index, &queries, &through_graph(&index, 10, 0.95), 10);
        Model::numbered(&rows, Metric::L2).assert_recall(&queries, &found, 0.95);
    }
}

#[test]
fn single_queries_search_on_four_bit_codes_of_any_length() {
    let (res, mut random) = (resources(), Random::new(5));
    for &dim in sized(&[97, 128, 129, 384, 385, 1000][..], &[128, 129]) {
        let (rows, queries) = random.gaussian(sized(420, 82), dim).hold_out(sized(20, 2));
        let index = rows.index(&res, &BuildParams::new(Metric::L2).degree(12)).unwrap();
        assert_eq!(index.stats().segments[0].codes, Some("u4"));
        let found = search_each(&res, &index, &queries, &SearchParams::new(10).beam(rows.len()), 10);
        Model::numbered(&rows, Metric::L2).assert_recall(&queries, &found, 0.98);
    }
}

#[test]
fn a_beam_as_wide_as_the_index_finds_the_nearest_rows() {
    let (res, (rows, queries)) = (resources(), Random::new(3).gaussian(sized(4003, 531), 2).hold_out(sized(3, 1)));
    let index = rows.index(&res, &BuildParams::new(Metric::L2).degree(4)).unwrap();
    for k in [1, 300, 4096] {
        let found = search_each(&res, &index, &queries, &SearchParams::new(k).beam(4096), k);
        Model::numbered(&rows, Metric::L2).assert_nearest(&queries, &found);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn single_queries_take_no_memory_from_the_driver() {
    let driver = Arc::new(Counted::new(DeviceMemory));
    let res = Resources::new(&resources().device().with_memory(Pool::new(driver.clone()))).unwrap();
    let (rows, queries) = Random::new(4).gaussian(sized(2100, 42), 4).hold_out(sized(100, 2));
    let index = rows.index(&res, &BuildParams::new(Metric::L2).degree(4)).unwrap();
    let taken = driver.total_bytes();
    search_each(&res, &index, &queries, &SearchParams::new(3).beam(8), 3);
    assert_eq!(driver.total_bytes(), taken);
}

#[test]
fn a_bad_single_query_is_refused_and_an_empty_index_has_no_hits() {
    let (res, params) = (resources(), SearchParams::new(3));
    let index = Data::new([], 2).index(&res, &BuildParams::new(Metric::L2)).unwrap();
    assert_eq!(index.search_one(&res, &[1.0, 2.0], &params), Ok(Vec::new()));
    assert_eq!(index.search_one(&res, &[1.0], &params), Err(Error::dimension_mismatch(2, 1)));
    assert_eq!(index.search_one(&res, &[1.0, f32::NAN], &params), Err(Error::not_finite("queries", 0)));
    assert!(index.search_one(&res, &[1.0, 2.0], &SearchParams::new(0)).is_err());
}
