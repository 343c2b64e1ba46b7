//! Indexes of a few rows or none, by every method.

use approx::assert_relative_eq;
use warpline_ann::{BuildParams, Hits, Matrix, Metric, SearchParams};

use crate::support::{Data, Found, METRICS, Oracle, Random, resources, search, sized};

fn every_method(k: usize) -> [SearchParams; 3] {
    [SearchParams::new(k), SearchParams::new(k).exact(), SearchParams::new(k).beam(128)]
}

#[test]
fn a_few_rows_or_none_build_and_search_at_degree_64() {
    let (res, mut random) = (resources(), Random::new(1));
    for (turn, count) in [0, 1, 2, 101].into_iter().enumerate() {
        let (rows, queries) = (random.gaussian(count, 6), random.gaussian(3, 6));
        for &metric in sized(&METRICS[..], &METRICS[turn % 3..][..1]) {
            let index = rows.index(&res, &BuildParams::new(metric).degree(64)).unwrap();
            assert_eq!((index.len(), index.is_empty(), index.dim(), index.metric()), (count, count == 0, 6, metric));
            let oracle = Oracle::new(&rows, &queries, metric, 3);
            for params in every_method(3) {
                oracle.assert_nearest(&search(&res, &index, &queries, &params));
            }
        }
    }
}

#[test]
fn no_queries_get_no_hits() {
    let res = resources();
    let none = Matrix::<f32>::from_host(&res, &[], 4).unwrap();
    for count in [0, 20] {
        let index = Random::new(2).gaussian(count, 4).index(&res, &BuildParams::new(Metric::L2)).unwrap();
        for params in every_method(10) {
            let hits = index.search(&res, &none, &params).unwrap();
            assert_eq!((hits.queries(), hits.k(), hits.ids().len(), hits.distances().len()), (0, 10, 0, 0));
        }
    }
}

#[test]
fn five_rows_are_followed_by_missing_hits() {
    let res = resources();
    let (rows, queries) = (Data::new([3.0, 0.0, 4.0, 1.0, 2.0], 1), Data::new([-1.0, 5.0], 1));
    let cases = [
        (Metric::L2, [[1.0, 4.0, 9.0, 16.0, 25.0], [1.0, 4.0, 9.0, 16.0, 25.0]], f32::INFINITY),
        (Metric::Dot, [[0.0, -1.0, -2.0, -3.0, -4.0], [20.0, 15.0, 10.0, 5.0, 0.0]], f32::NEG_INFINITY),
    ];
    for (metric, distances, farthest) in cases {
        let index = rows.index(&res, &BuildParams::new(metric)).unwrap();
        for params in every_method(10) {
            let found = search(&res, &index, &queries, &params);
            assert_eq!(found.ids, [[1, 3, 4, 0, 2], [Hits::MISSING; 5], [2, 0, 4, 3, 1], [Hits::MISSING; 5]].concat());
            assert_eq!(found.distances, [distances[0], [farthest; 5], distances[1], [farthest; 5]].concat());
        }
    }
}

#[test]
fn a_zero_row_is_at_cosine_distance_one() {
    let res = resources();
    let rows = Data::new([1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.9, 0.1, 0.0], 3);
    let index = rows.index(&res, &BuildParams::new(Metric::Cosine)).unwrap();
    for params in every_method(2) {
        assert_eq!(search(&res, &index, &rows.select([0]), &params).ids, [0, 2]);
    }
    for params in every_method(3) {
        let found = search(&res, &index, &rows.select([0, 1]), &params);
        assert_eq!(found.ids, [0, 2, 1, 0, 1, 2]);
        assert_eq!(found.distances[0], 0.0);
        assert_relative_eq!(found.distances[1], 0.006_116_265, max_relative = 1e-5);
        assert_eq!(found.distances[2..], [1.0; 4]);
    }
}

#[test]
fn one_row_repeated_is_found_as_often_as_asked() {
    let res = resources();
    for (value, metric) in [(0.0, Metric::Cosine), (0.0, Metric::Dot), (2.5, Metric::L2)] {
        let (rows, queries) = (Data::from_fn(100, 4, |_, _| value), Random::new(3).gaussian(2, 4));
        let index = rows.index(&res, &BuildParams::new(metric)).unwrap();
        for params in [1, 50, 110].into_iter().flat_map(every_method) {
            Oracle::new(&rows, &queries, metric, 110).assert_nearest(&search(&res, &index, &queries, &params));
        }
    }
}

#[test]
fn an_index_outlives_its_matrix_and_resources() {
    let index = Data::new([0.0, 10.0, 20.0], 1).index(&resources(), &BuildParams::new(Metric::L2)).unwrap();
    let res = resources();
    let queries = Matrix::from_host(&res, &[12u8], 1).unwrap();
    for params in every_method(2) {
        let found = Found::read(&res, &index.search(&res, &queries, &params).unwrap());
        assert_eq!((found.ids, found.distances), (vec![1, 2], vec![4.0, 64.0]));
    }
}
