//! Adding, deleting and merging.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use warpline_ann::{
    BuildParams, Device, ElementType, Error, Hits, Index, Matrix, Metric, Resources, Result, SearchParams,
};
use warpline_device::CancelToken;

use crate::model::{Model, bytes_of, floats, labels};
use crate::support::{Data, Found, METRICS, Random, Type, resources, search, sized, through_graph};

#[test]
fn random_sequences_of_changes_saves_and_loads_agree_with_a_plain_list() {
    for seed in 0..sized(6, 2) {
        let (res, mut random) = (resources(), Random::new(seed));
        let (labelled, params) = (seed % 2 == 0, BuildParams::new(METRICS[seed as usize % 3]).degree(6));
        // Few values make copies and ties.
        let draw = |random: &mut Random, count: usize| random.picks(&[-2.0, -1.0, 0.0, 1.0, 3.0], count, 4);
        let build = |rows: &Data, first: u64| match labelled {
            true => Model::labelled(&res, rows, labels(first..first + rows.len() as u64), &params),
            false => (Model::numbered(rows, METRICS[seed as usize % 3]), rows.index(&res, &params).unwrap()),
        };
        let ((mut model, mut index), queries) = (build(&draw(&mut random, sized(400, 70)), 0), draw(&mut random, 3));
        let mut next = model.ids.len() as u64;
        for step in 0..sized(40, 9) {
            let count = [0, 1, 2, 3, 5, sized(60, 4)][random.below(6)];
            let mut known =
                Vec::from_iter((0..count.min(model.ids.len())).map(|_| model.ids[random.below(model.ids.len())]));
            known.sort();
            known.dedup();
            let (rows, fresh) = (draw(&mut random, count), next..next + count as u64);
            match random.below(10) {
                0..4 if labelled => {
                    let ids = Vec::from_iter(known.iter().copied().step_by(2).chain(labels(fresh.clone())).take(count));
                    assert_eq!(
                        index.add_labelled(&res, &floats(&res, &rows), &ids).unwrap().replaced,
                        model.add(&rows, &ids)
                    );
                    next = fresh.end;
                }
                0..4 => {
                    assert_eq!(index.add(&res, &floats(&res, &rows)).unwrap().numbers, fresh);
                    model.add(&rows, &Vec::from_iter(fresh.clone()));
                    next = fresh.end;
                }
                4..7 => {
                    let deleted = index.delete(&res, &[&known[..], &known, &[u64::MAX - step]].concat()).unwrap();
                    assert_eq!((deleted.rows, deleted.unknown), (model.delete(&known), 1));
                }
                7 => index = Index::read(&res, &bytes_of(&res, &index)[..]).unwrap(),
                choice => {
                    let (other_model, other) = build(&rows.slice(0..if choice == 8 { count } else { 0 }), next);
                    let maps = if choice == 8 {
                        let (merged, maps) = Index::merge(&res, &[&index, &other]).unwrap();
                        index = merged;
                        maps
                    } else {
                        vec![index.compact(&res).unwrap()]
                    };
                    let renamed = |at: usize, ids: &[u64]| {
                        Vec::from_iter(ids.iter().map(|&id| if labelled { id } else { maps[at].get(id).unwrap() }))
                    };
                    model.ids = renamed(0, &model.ids);
                    model.add(&other_model.rows, &renamed(1, &other_model.ids));
                    next = if labelled { fresh.end } else { model.ids.len() as u64 };
                    assert_eq!((index.segments(), index.deleted_rows()), (1, 0));
                }
            }
            model.assert_matches(&res, &index, &queries);
        }
    }
}

#[test]
fn added_rows_that_lie_together_far_from_the_rest_find_one_another() {
    let (res, mut random) = (resources(), Random::new(1));
    let rows = random.gaussian(sized(14_000, 150), 8);
    let (mut model, index) =
        (Model::numbered(&rows, Metric::L2), rows.index(&res, &BuildParams::new(Metric::L2).degree(12)).unwrap());
    // Enough for a segment of their own, then too few for a graph, and then enough to build all again.
    for (count, offset, segments) in sized(
        [(1100, 50.0, 2), (30, -70.0, if res.device().is_gpu() { 2 } else { 3 }), (200, 90.0, 1)],
        [(6, 50.0, 2), (4, -70.0, 2), (20, 90.0, 1)],
    ) {
        let far = random.gaussian(count, 8).map(|_, _, value| offset + value);
        let numbers = index.add(&res, &floats(&res, &far)).unwrap().numbers;
        model.add(&far, &Vec::from_iter(numbers));
        assert_eq!(index.segments(), segments);
        let queries = far.slice(0..count.min(sized(100, 4))).followed_by(&random.gaussian(sized(50, 2), 8));
        model.assert_recall(&queries, &search(&res, &index, &queries, &through_graph(&index, 10, 0.95)), 0.95);
    }
}

#[test]
fn three_segments_merge_their_hits_with_ties_to_the_older_row() {
    // A CPU keeps far smaller segments apart than a GPU does.
    let (res, mut random) = (Resources::new(&Device::cpu()).unwrap(), Random::new(2));
    let (mut model, index) =
        Model::labelled(&res, &Data::new([], 1), Vec::new(), &BuildParams::new(Metric::Dot).exact_only());
    for count in [12_400, 1024, 3] {
        let (rows, first) = (Data::from_fn(count, 1, |row, _| (5 - row.min(9) as i32) as f32), model.ids.len() as u64);
        let ids = Vec::from_iter(first..first + count as u64);
        index.add_labelled(&res, &floats(&res, &rows), &ids).unwrap();
        model.add(&rows, &ids);
    }
    let (bytes, res) = (bytes_of(&res, &index), resources());
    let index = Index::read(&res, &bytes[..]).unwrap();
    assert_eq!(index.segments(), 3);
    let queries = random.picks(&[1.0, 2.0], 2, 1);
    let found = search(&res, &index, &queries, &SearchParams::new(11));
    model.assert_nearest(&queries, &found);
    let shuffled = Vec::from_iter(found.ids.chunks(11).flat_map(|ids| ids.iter().rev()).copied());
    assert_eq!(Found::read(&res, &index.score(&res, &floats(&res, &queries), &shuffled, 11).unwrap()), found);
}

#[test]
fn recall_holds_as_rows_are_deleted_and_all_are_replaced() {
    let (res, mut random) = (resources(), Random::new(3));
    let (count, parts) = sized((3000, 10), (120, 2));
    let (rows, queries) = random.gaussian(count + sized(100, 4), 8).hold_out(sized(100, 4));
    let (mut model, index) =
        Model::labelled(&res, &rows, labels(0..count as u64), &BuildParams::new(Metric::Cosine).degree(12));
    let check = |model: &Model| {
        model.assert_recall(&queries, &search(&res, &index, &queries, &through_graph(&index, 10, 0.95)), 0.95)
    };
    for ids in labels(0..count as u64).chunks(count / parts) {
        let rows = random.gaussian(ids.len(), 8);
        assert_eq!(index.add_labelled(&res, &floats(&res, &rows), ids).unwrap().replaced, model.add(&rows, ids));
    }
    assert_eq!((index.segments(), index.deleted_rows()), (1, 0));
    for end in [1, count / 2, count * 9 / 10, count - 2] {
        let ids = labels(0..end as u64);
        assert_eq!(index.delete(&res, &ids).unwrap().rows, model.delete(&ids));
        check(&model);
    }
    index.delete(&res, &model.ids).unwrap();
    assert!(index.is_empty() && index.segments() == 0 && !index.contains(model.ids[0]));
}

#[test]
fn compacting_maps_the_rows_that_are_left() {
    let res = resources();
    let index = Data::new([1.0, 2.0, 3.0, 4.0], 1).index(&res, &BuildParams::new(Metric::L2)).unwrap();
    index.delete(&res, &[1]).unwrap();
    assert_eq!(index.deleted_rows(), 1);
    assert_eq!(Vec::from_iter(index.compact(&res).unwrap().iter()), [(0, 0), (2, 1), (3, 2)]);
}

#[test]
fn a_calibration_on_real_queries_outlasts_a_save_and_a_rebuild() {
    let (res, mut random) = (resources(), Random::new(4));
    let (rows, params) = (random.gaussian(sized(1500, 90), 16), BuildParams::new(Metric::L2).degree(6));
    let queries = floats(&res, &random.gaussian(sized(200, 8), 16).map(|_, _, value| 3.0 * value));
    let (first, rest) = rows.hold_out(rows.len() / 3);
    let (grown, whole) = (first.index(&res, &params).unwrap(), rows.index(&res, &params).unwrap());
    grown.recalibrate(&res, &queries).unwrap();
    let grown = Index::read(&res, &bytes_of(&res, &grown)[..]).unwrap();
    grown.add(&res, &floats(&res, &rest)).unwrap();
    assert!(bytes_of(&res, &grown) != bytes_of(&res, &whole));
    whole.recalibrate(&res, &queries).unwrap();
    assert!(bytes_of(&res, &grown) == bytes_of(&res, &whole));
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, message: &str) {
    let error = outcome.err().expect("it should be refused").to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn a_bad_addition_is_named_and_changes_nothing() {
    let (res, params) = (resources(), BuildParams::new(Metric::L2).exact_only());
    let rows = |values: &[f32]| Matrix::from_host(&res, values, 1).unwrap();
    let index =
        Index::build_labelled(&res, &rows(&[1.0, 2.0]), &[5, 6], &params.clone().store(ElementType::U8)).unwrap();
    let before = bytes_of(&res, &index);
    let add = |values: &[f32], labels: &[u64]| index.add_labelled(&res, &rows(values), labels);
    assert_refused(add(&[1.0; 4], &[9, 5, 5, 9]), "position 2: the label 5 is also at position 1");
    assert_refused(add(&[1.0], &[Hits::MISSING]), "cannot be a label");
    assert_refused(add(&[1.0], &[5, 6]), "labels number 2, and the vectors 1");
    assert_refused(add(&[1.0, f32::INFINITY], &[5, 7]), "row 1 of the vectors holds NaN");
    for misfit in [0.5, -1.0, 256.0] {
        assert_refused(add(&[1.0, misfit, misfit], &[5, 7, 8]), "position 1: the row has a value that u8 cannot hold");
    }
    assert_refused(index.add(&res, &rows(&[1.0])), "labels are needed");
    assert_refused(index.add_labelled(&res, &Matrix::from_host(&res, &[1u8, 2], 2).unwrap(), &[5]), "have dimension 2");
    assert!(bytes_of(&res, &index) == before);
    assert_refused(
        Index::build(&res, &rows(&[1.0]), &params).unwrap().add_labelled(&res, &rows(&[1.0]), &[1]),
        "has none",
    );
    assert_refused(Index::build_labelled(&res, &rows(&[1.0, 2.0]), &[4, 4], &params), "the label 4");
}

#[test]
fn indexes_merge_only_if_they_agree_and_share_no_label() {
    let res = resources();
    let build = |dim: usize, metric: Metric, ids: &[u64]| {
        Model::labelled(
            &res,
            &Data::from_fn(ids.len(), dim, |row, _| row as f32),
            ids.to_vec(),
            &BuildParams::new(metric).exact_only(),
        )
        .1
    };
    let (first, empty) = (build(1, Metric::L2, &[1, 2]), build(1, Metric::L2, &[]));
    let plain = |element| {
        Data::new([7.0], 1).stored_as(element).index(&res, &BuildParams::new(Metric::L2).exact_only()).unwrap()
    };
    let merge = |other: &Index| Index::merge(&res, &[&first, &empty, other]);
    assert_refused(merge(&build(2, Metric::L2, &[3])), "position 2: it has dimension 2, but the first has dimension 1");
    assert_refused(merge(&build(1, Metric::Dot, &[3])), "it has the metric dot, but the first has the metric l2");
    assert_refused(merge(&plain(Type::F32)), "it has no labels");
    assert_refused(Index::merge(&res, &[]), "at least one");
    let second = build(1, Metric::L2, &[3, 2]);
    assert_refused(merge(&second), "position 2: its label 2 is also in the index at position 0");
    first.delete(&res, &[2]).unwrap();
    assert_eq!(merge(&second).unwrap().0.len(), 3);
    assert_eq!(Index::merge(&res, &[&plain(Type::U8), &plain(Type::I8)]).unwrap().0.element_type(), ElementType::F32);
}

#[test]
fn a_change_that_is_cancelled_at_any_step_changes_nothing() {
    let (res, rows) = (resources(), Random::new(5).gaussian(sized(200, 10), 2));
    let index = rows.index(&res, &BuildParams::new(Metric::L2).degree(4)).unwrap();
    type Change<'a> = &'a dyn Fn(&Resources) -> Result<()>;
    let changes: [Change; 3] =
        [&|res| index.delete(res, &[1]).map(drop), &|res| index.compact(res).map(drop), &|res| {
            index.add(res, &floats(res, &rows)).map(drop)
        }];
    for change in changes {
        let before = bytes_of(&res, &index);
        for stop in (0..).step_by(sized(1, 7)) {
            let (token, seen) = (CancelToken::new(), AtomicUsize::new(0));
            let cancelling = Resources::new(res.device()).unwrap().with_cancel(token.clone());
            match change(
                &cancelling.with_progress(move |_| _ = (seen.fetch_add(1, Relaxed) == stop).then(|| token.cancel())),
            ) {
                Ok(()) if stop > 0 => break,
                Ok(()) => panic!("it cannot be cancelled"),
                Err(error) => {
                    assert!(error == Error::Cancelled && bytes_of(&res, &index) == before, "at report {stop}")
                }
            }
        }
    }
}
