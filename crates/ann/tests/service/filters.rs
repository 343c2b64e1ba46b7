//! Filters.

use std::sync::LazyLock;

use warpline_ann::{Bitmap, BitmapBuffer, BuildParams, Index, Method, Metric, SearchParams};

use crate::model::{Model, floats, labels, search_each};
use crate::support::{Data, Random, resources, search, sized, through_graph};

static SET: LazyLock<(Model, Index, Data)> = LazyLock::new(|| {
    let (rows, queries) = Random::new(1).gaussian(sized(10_100, 406), 12).hold_out(sized(100, 6));
    let params = BuildParams::new(Metric::L2).degree(sized(32, 12));
    let (model, index) = Model::labelled(&resources(), &rows, labels(0..rows.len() as u64), &params);
    (model, index, queries)
});

/// By the index's own choice and through the graph, in a batch and alone.
#[track_caller]
fn assert_recall_holds(model: &Model, index: &Index, queries: &Data, allowed: &[u64], k: usize) {
    let (res, model) = (resources(), model.allowing(allowed));
    let filter = index.allow_ids(&res, allowed).unwrap();
    assert_eq!((filter.allowed(), filter.unknown()), (allowed.len(), 0));
    let few = queries.slice(0..sized(20, 1));
    for params in [SearchParams::new(k), through_graph(index, k, 0.95)].map(|params| params.filter(&filter)) {
        model.assert_recall(queries, &search(&res, index, queries, &params), 0.95);
        model.assert_recall(&few, &search_each(&res, index, &few, &params, k), 0.95);
    }
    model.assert_nearest(queries, &search(&res, index, queries, &SearchParams::new(k).exact().filter(&filter)));
}

#[test]
fn every_selectivity_gives_as_many_allowed_rows_as_there_can_be_at_the_recall_asked() {
    let (model, index, queries) = &*SET;
    for count in sized([9000, 5000, 1000, 100, 3, 0], [360, 200, 40, 10, 3, 0]) {
        assert_recall_holds(model, index, queries, &model.ids[..count], sized(100, 10));
    }
}

#[test]
fn recall_holds_when_the_allowed_rows_lie_far_from_the_queries() {
    let (model, index, queries) = &*SET;
    let queries =
        queries.slice(0..sized(100, 2)).map(|_, column, value| if column == 0 { -2.0 - value.abs() } else { value });
    let far = (0..model.ids.len()).filter(|&row| model.rows.row(row)[0] > 0.0).map(|row| model.ids[row]);
    assert_recall_holds(model, index, &queries, &Vec::from_iter(far), 10);
}

#[test]
fn a_filter_that_allows_everything_changes_no_hit() {
    let (res, (model, index, queries)) = (resources(), &*SET);
    let (filter, params) = (index.allow_ids(&res, &model.ids).unwrap(), through_graph(index, 10, 0.9));
    assert_eq!(search(&res, index, queries, &params.clone().filter(&filter)), search(&res, index, queries, &params));
}

#[test]
fn the_index_is_approximate_among_many_allowed_rows_and_compares_few() {
    let (res, (rows, queries)) =
        (resources(), Random::new(2).gaussian(sized(60_200, 6064), 3).hold_out(sized(200, 64)));
    let (model, index) = (Model::numbered(&rows, Metric::L2), rows.index_from_a_cpu(&res, 8));
    let far = model.only(|id| rows.row(id as usize)[0] > -0.5);
    for (allowed, are_many) in
        [(model.only(|id| id % 10 > 0), true), (far, true), (model.only(|id| id % 500 == 0), false)]
    {
        let params = SearchParams::new(1).recall(0.8).filter(&index.allow_ids(&res, &allowed.ids).unwrap());
        let found = search(&res, &index, &queries, &params);
        assert_eq!(found.method != Method::Exact, are_many);
        allowed.assert_recall(&queries, &found, 0.8);
    }
}

#[test]
fn only_the_allowed_copies_of_a_row_are_found() {
    let (res, mut random) = (resources(), Random::new(3));
    let distinct = random.gaussian(sized(1000, 60), 6);
    let rows = distinct.select([0; 150]).followed_by(&random.copies(&distinct, 2 * distinct.len()));
    let (model, index) =
        (Model::numbered(&rows, Metric::L2), rows.index(&res, &BuildParams::new(Metric::L2).degree(12)).unwrap());
    // Short gaps between the allowed copies, and then a long one.
    for allowed in [model.only(|id| id % 2 == 1), model.only(|id| id > 147)] {
        assert_recall_holds(&model, &index, &distinct.slice(0..sized(50, 3)), &allowed.ids, 10);
    }
}

#[test]
fn a_bitmap_at_any_offset_allows_rows_by_number() {
    let (res, (model, index, queries)) = (resources(), &*SET);
    let count = model.ids.len();
    for len in [0, count / 3, count + 40] {
        let bits = BitmapBuffer::from_host(&res, &Vec::from_iter((0..len + 3).map(|bit| bit % 4 == 0))).unwrap();
        let filter = index.allow_rows(&res, Bitmap::new(bits.bytes(), 3, len).unwrap()).unwrap();
        let allowed = Vec::from_iter((1..len.min(count)).step_by(4).map(|row| model.ids[row]));
        assert_eq!((filter.allowed(), filter.unknown()), (allowed.len(), len.saturating_sub(count) / 4));
        model
            .allowing(&allowed)
            .assert_nearest(queries, &search(&res, index, queries, &SearchParams::new(5).exact().filter(&filter)));
    }
}

#[test]
fn each_query_may_have_its_own_filter() {
    let (res, (model, index, queries)) = (resources(), &*SET);
    let filters =
        [2, 50].map(|step| index.allow_ids(&res, &Vec::from_iter(model.ids.iter().copied().step_by(step))).unwrap());
    let (filter_of, plain) = (|query: usize| filters.get(query % 3), SearchParams::new(4).beam(12));
    let together = search(&res, index, queries, &plain.clone().filter_each((0..queries.len()).map(filter_of)));
    for query in 0..queries.len() {
        let params = filter_of(query).map_or(plain.clone(), |filter| plain.clone().filter(filter));
        assert_eq!(
            together.of_query(query),
            search(&res, index, &queries.slice(query..query + 1), &params).of_query(0)
        );
    }
    let error = index.search(&res, &floats(&res, queries), &plain.filter_each([None])).unwrap_err();
    assert!(error.to_string().starts_with("the filters number 1,"), "{error}");
}

#[test]
fn a_filter_follows_its_labels_through_changes() {
    let (res, mut random) = (resources(), Random::new(4));
    let (rows, queries) = random.gaussian(43, 4).hold_out(3);
    let (mut model, index) =
        Model::labelled(&res, &rows, (0..40).collect(), &BuildParams::new(Metric::Dot).exact_only());
    let allowed = [3, 4, 5, 5, 99];
    let filter = index.allow_ids(&res, &allowed).unwrap();
    assert_eq!((filter.allowed(), filter.unknown()), (3, 1));
    let params = SearchParams::new(5).filter(&filter);
    let check =
        |model: &Model| model.allowing(&allowed).assert_nearest(&queries, &search(&res, &index, &queries, &params));
    index.delete(&res, &[3]).unwrap();
    model.delete(&[3]);
    check(&model);
    let more = random.gaussian(3, 4);
    index.add_labelled(&res, &floats(&res, &more), &[4, 98, 99]).unwrap();
    model.add(&more, &[4, 98, 99]);
    check(&model);
    index.compact(&res).unwrap();
    check(&model);
}

#[test]
fn a_filter_of_row_numbers_is_refused_once_they_mean_other_rows() {
    let (res, rows) = (resources(), Data::new([1.0, 2.0, 3.0], 1));
    let [index, other] = [(); 2].map(|()| rows.index(&res, &BuildParams::new(Metric::L2).exact_only()).unwrap());
    let params = SearchParams::new(1).filter(&index.allow_ids(&res, &[1]).unwrap());
    index.delete(&res, &[0]).unwrap();
    assert_eq!(index.search_one(&res, &[0.0], &params).unwrap()[0].id, 1);
    index.compact(&res).unwrap();
    for index in [index, other] {
        assert!(index.search_one(&res, &[0.0], &params).unwrap_err().to_string().ends_with("prepare it again"));
    }
}
