//! Many threads on one index.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread;

use warpline_ann::{BuildParams, Filter, Index, Metric, Resources, SearchParams, Searcher};

use crate::model::{Model, floats};
use crate::support::{Data, Random, limited_resources, search, sized};

#[test]
fn shared_types_cross_threads() {
    fn shared<T: Send + Sync>() {}
    let _ = [
        shared::<Index>,
        shared::<Filter>,
        shared::<SearchParams>,
        shared::<Searcher>,
        shared::<warpline_ann::Pending>,
    ];
}

#[test]
fn concurrent_searches_with_any_parameters_and_filters_under_a_limit_equal_those_made_alone() {
    let res = limited_resources(sized(48 << 20, 8 << 20));
    let (rows, queries) = Random::new(1).gaussian(sized(4020, 202), 16).hold_out(sized(20, 2));
    let index = rows.index(&res, &BuildParams::new(Metric::L2).degree(sized(32, 8))).unwrap();
    let filters =
        [2, 3, 40].map(|step| index.allow_ids(&res, &Vec::from_iter((0..rows.len() as u64).step_by(step))).unwrap());
    let calls = Vec::from_iter((0..16).map(|call| {
        let k = [1, 10, 37, 100, 1000][call % 5];
        let params = if call % 7 == 6 {
            SearchParams::new(k).exact()
        } else {
            SearchParams::new(k).beam(k + call * call * sized(5, 1))
        };
        if call % 2 == 1 { params.filter(&filters[call % 3]) } else { params }
    }));
    let alone = Vec::from_iter(calls.iter().map(|params| search(&res, &index, &queries, params)));
    let run = |first: usize| {
        let res = Resources::new(res.device()).unwrap();
        for call in (first..).take(sized(8, 1)).map(|call| call % calls.len()) {
            let hits = index.search(&res, &floats(&res, &queries), &calls[call]).unwrap();
            assert_eq!(hits.ids().to_vec(&res).unwrap(), alone[call].ids, "{:?}", calls[call]);
            assert_eq!(hits.distances().to_vec(&res).unwrap(), alone[call].distances, "{:?}", calls[call]);
        }
    };
    thread::scope(|scope| (0..16).for_each(|first| _ = scope.spawn(move || run(first))));
}

/// Each round moves the same three labels one step on, and deletes one more row.
#[test]
fn searches_see_each_change_whole_and_no_deleted_row() {
    let (res, count, rounds) = (limited_resources(64 << 20), sized(600, 60), sized(40, 4));
    let rows = Data::from_fn(count, 2, |row, column| if row < 3 { 0.0 } else { (1000 + row * column) as f32 });
    let (_, index) = Model::labelled(&res, &rows, (0..count as u64).collect(), &BuildParams::new(Metric::L2).degree(4));
    let (filter, deleted_below, ends) =
        (index.allow_ids(&res, &Vec::from_iter(0..50)).unwrap(), AtomicU64::new(3), AtomicBool::new(false));
    let read = |params: SearchParams| {
        let res = Resources::new(res.device()).unwrap();
        for _ in (0..sized(2000, 6)).take_while(|&turn| turn == 0 || !ends.load(SeqCst)) {
            let least = deleted_below.load(SeqCst);
            let hits = index.search_one(&res, &[0.0, 0.0], &params).unwrap();
            assert_eq!(
                Vec::from_iter(hits[..3].iter().map(|hit| (hit.id, hit.distance))),
                [0, 1, 2].map(|id| (id, hits[0].distance))
            );
            assert!(hits[3].id >= least, "{hits:?} after the rows below {least} were deleted");
            thread::yield_now();
        }
    };
    thread::scope(|scope| {
        for params in
            [SearchParams::new(4).exact(), SearchParams::new(4).beam(count), SearchParams::new(4).filter(&filter)]
        {
            scope.spawn(|| read(params));
        }
        for round in 0..rounds {
            index.add_labelled(&res, &floats(&res, &Data::new([round as f32; 6], 2)), &[0, 1, 2]).unwrap();
            index.delete(&res, &[3 + round]).unwrap();
            deleted_below.store(4 + round, SeqCst);
            if round % 10 == 2 {
                index.compact(&res).unwrap();
            }
        }
        ends.store(true, SeqCst);
    });
    drop((index, filter));
    assert_eq!(res.device().used_bytes(), 0);
}

#[test]
fn changes_from_many_threads_all_count() {
    let res = limited_resources(usize::MAX);
    let index = Data::new([], 1).index(&res, &BuildParams::new(Metric::L2).exact_only()).unwrap();
    let add = || {
        let res = Resources::new(res.device()).unwrap();
        index.add(&res, &floats(&res, &Data::new([1.0, 2.0], 1))).unwrap().numbers.start
    };
    let mut starts = thread::scope(|scope| [(); 8].map(|()| scope.spawn(add)).map(|adder| adder.join().unwrap()));
    starts.sort();
    assert_eq!((starts, index.len()), ([0, 2, 4, 6, 8, 10, 12, 14], 16));
}
