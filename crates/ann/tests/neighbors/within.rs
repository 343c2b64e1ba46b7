use warpline_ann::{BuildParams, Error, Metric, WithinParams};

use crate::plain::{self, changed_index, lattice, lists};
use crate::support::{Data, Random, limited_resources, resources, sized};

#[test]
fn every_row_within_the_distance_is_found_however_many_there_are() {
    let (res, queries) = (resources(), lattice(1, 3, 3));
    for rows in [0, 1, 15, 16, 17, sized(1300, 40)] {
        let data = lattice(2, rows, 3);
        for (metric, reach) in [(Metric::L2, 0.0), (Metric::L2, 9.0), (Metric::L2, f32::INFINITY), (Metric::Dot, -1.0)]
        {
            let index = data.index(&res, &BuildParams::new(metric).exact_only()).unwrap();
            let found = index.search_within(&res, &queries.queries(&res).unwrap(), &WithinParams::new(reach)).unwrap();
            assert_eq!(lists(&res, &found), plain::within(metric, &data, Some(&queries), reach), "{rows}, {reach}");
        }
    }
}

#[test]
fn a_row_of_a_changed_index_finds_all_the_others() {
    let res = resources();
    let (index, live, ids) = changed_index(&res, &lattice(3, sized(1200, 80), 3), Metric::L2);
    let found = index.neighbors_within(&res, &WithinParams::new(9.0).exact()).unwrap();
    assert!(lists(&res, &found) == plain::within(Metric::L2, &live, None, 9.0));
    assert_eq!(found.ids(), ids);
}

#[test]
fn the_graph_finds_nearly_all_pairs_and_no_false_one() {
    let (res, rows) = (resources(), Random::new(4).clusters(sized(40, 4), 0.1, sized(2000, 100), 8));
    let index = rows.index(&res, &BuildParams::new(Metric::L2)).unwrap();
    let found = lists(&res, &index.neighbors_within(&res, &WithinParams::new(0.15).beam(32)).unwrap());
    let expected = plain::within(Metric::L2, &rows, None, 0.150_001);
    assert!(expected.iter().any(|list| list.len() > 16));
    assert!(
        found.iter().zip(&expected).all(|(list, all)| list.iter().all(|hit| all.iter().any(|near| near.0 == hit.0)))
    );
    assert!(found.concat().len() as f64 >= 0.95 * expected.concat().len() as f64);
}

#[test]
fn a_result_past_memory_is_refused_with_its_size_and_the_remedy() {
    let (res, rows) = (limited_resources(sized(64 << 20, 40_000)), sized(20_000, 100));
    let index = Data::new(vec![1.0; rows], 1).index(&res, &BuildParams::new(Metric::L2).exact_only()).unwrap();
    let refusal = index.neighbors_within(&res, &WithinParams::new(0.0)).unwrap_err();
    assert!(refusal.to_string().contains("groups"), "{refusal}");
    assert!(matches!(refusal, Error::ResultTooLarge { entries, .. } if entries.abs_diff(rows * rows) <= rows));
}

#[test]
fn a_distance_that_nothing_can_have_is_refused() {
    let res = resources();
    let index = lattice(5, 3, 2).index(&res, &BuildParams::new(Metric::Cosine).exact_only()).unwrap();
    for (params, word) in [
        (WithinParams::new(-0.5), "-0.5"),
        (WithinParams::new(f32::NAN), "NaN"),
        (WithinParams::new(1.0).beam(8), "graph"),
    ] {
        assert!(index.neighbors_within(&res, &params).unwrap_err().to_string().contains(word));
        assert!(index.groups(&res, &params).unwrap_err().to_string().contains(word));
    }
}
