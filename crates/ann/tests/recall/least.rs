//! Small sets: those that are searched exactly, and the least that are not.

use warpline_ann::{Index, Method, Metric, Resources, SearchMethod, SearchParams, WithinParams};
use warpline_device::testing::fail_spaced_allocations;

use crate::model::{Model, floats, search_each};
use crate::support::{Data, Found, Random, beam_of, resources, search, sized};

#[test]
fn a_search_for_a_recall_is_exact_up_to_five_thousand_rows() {
    let (res, (rows, queries)) = (resources(), Random::new(1).gaussian(5065, 2).hold_out(64));
    let (index, params) = (rows.index_from_a_cpu(&res, 4), SearchParams::new(1).recall(0.5));
    assert!(beam_of(search(&res, &index, &queries, &params).method).is_some());
    index.delete(&res, &[0]).unwrap();
    assert_eq!(search(&res, &index, &queries, &params).method, Method::Exact);
    assert!(beam_of(search(&res, &index, &queries, &params.beam(4)).method).is_some());
}

#[test]
fn rows_that_share_a_code_are_all_ranked_by_their_true_distances() {
    let (res, rows) = (resources(), Data::from_fn(400, 2, |row, column| [row as f32, 1.0][column]));
    let (model, queries) = (Model::numbered(&rows, Metric::L2), rows.slice(0..sized(400, 9)).map(|_, _, x| x + 0.1));
    for (degree, params) in [(16, SearchParams::new(2)), (32, SearchParams::new(2).beam(32))] {
        let index = rows.index_from_a_cpu(&res, degree);
        model.assert_nearest(&queries, &search(&res, &index, &queries, &params));
        model.assert_nearest(&queries, &search_each(&res, &index, &queries, &params, 2));
    }
    // More ties than a warp, for few hits and for more than the beam search sorts itself. Codes clamp the last column.
    let mut random = Random::new(2);
    let far = Data::from_fn(300, 3, |row, column| if column == 2 { 1e3 + row as f32 } else { 0.0 });
    let rows = random.gaussian(sized(200_000, 0), 3).followed_by(&far);
    let (index, queries) = (rows.index_from_a_cpu(&res, 8), far.select([7, 299]));
    for k in [3, 260] {
        let found = search(&res, &index, &queries, &SearchParams::new(k).beam(320));
        Model::numbered(&rows, Metric::L2).assert_nearest(&queries, &found);
    }
}

#[test]
fn a_batch_that_fails_its_audit_is_searched_again_and_one_that_runs_out_of_memory_may_be_repeated() {
    let (res, mut random) = (resources(), Random::new(3));
    let rows =
        random.gaussian(sized(20_000, 5001), 8).map(|_, column, value| value / if column < 2 { 1.0 } else { 16.0 });
    let (mut index, queries) = (rows.index_from_a_cpu(&res, 6), random.gaussian(64, 8).map(|_, _, value| 3.0 * value));
    let (calibrated, matrix, params) =
        (index.beam_for(3, 0.9), floats(&res, &queries), SearchParams::new(3).recall(0.9).method(SearchMethod::Graph));
    let beam = |_: &Resources, index: &Index| Ok(index.len());
    let search = |res: &Resources, index: &mut Index| index.search(res, &matrix, &params);
    let (hits, _) = fail_spaced_allocations(res.device(), sized(1, 40), &mut index, beam, search);
    assert_ne!(index.beam_for(3, 0.9), calibrated);
    Model::numbered(&rows, Metric::L2).assert_recall(&queries, &Found::read(&res, &hits), 0.9);
}

#[test]
fn a_batch_that_is_not_finite_or_out_of_range_is_refused_and_teaches_nothing() {
    let (res, (rows, queries)) = (resources(), Random::new(5).gaussian(5071, 3).hold_out(70));
    let (index, params) = (rows.index_from_a_cpu(&res, 6), SearchParams::new(2).recall(0.8));
    for (bad, words) in [(f32::NAN, "row 69 of"), (f32::INFINITY, "row 69 of"), (1e30, "position 69")] {
        let queries =
            floats(&res, &queries.map(|row, column, value| if (row, column) == (69, 1) { bad } else { value }));
        let message = index.search(&res, &queries, &params).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    assert_eq!(index.stats().audited_recall, None);
    assert!(beam_of(index.search(&res, &floats(&res, &queries), &params).unwrap().method()).is_some());
}

#[test]
fn near_copies_and_outliers_find_one_another() {
    let (res, mut random) = (resources(), Random::new(4));
    let bulk = random.gaussian(5000, 2);
    let crowd = bulk.select([0; 40]).map(|_, _, value| value + 1e-5 * random.normal());
    let rows = bulk.followed_by(&crowd).followed_by(&random.gaussian(3, 2).map(|_, _, value| value + 1e5));
    let index = rows.index_from_a_cpu(&res, 4);
    // A search within a distance takes the same care as one for the rows' neighbours, and can be of fewer.
    for (distance, first) in [(1e-10, 5038), (20.0, 5040)] {
        let (queries, params) = (rows.select((0..64).map(|at| first + at % 2)), WithinParams::new(distance));
        let [found, exact] = [params.clone(), params.exact()].map(|params| {
            let pairs = index.search_within(&res, &floats(&res, &queries), &params).unwrap();
            (pairs.csr().pattern().columns().to_vec(&res).unwrap(), pairs.method())
        });
        assert!(found.0 == exact.0 && found.1 != Method::Exact, "{found:?} for {exact:?}");
    }
    let graph = index.neighbors(&res, &SearchParams::new(1).beam(2)).unwrap();
    assert!(graph.csr().values().to_vec(&res).unwrap()[5000..5040].iter().all(|&distance| distance < 1e-7));
}
