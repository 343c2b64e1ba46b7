//! Results depend on the inputs alone: not on the batch, the run, the thread count or other callers.

use std::thread;
use std::time::Duration;

use warpline_ann::{BuildParams, Device, Index, Metric, Resources, SearchParams, Stats};

use crate::support::{Data, Found, METRICS, Oracle, Random, Type, limited_resources, resources, search, sized};

/// Coarse values and copies, so that many choices in a build and a beam search are ties.
fn rows_with_ties() -> Data {
    let mut random = Random::new(1);
    let distinct = random.gaussian(sized(2500, 150), 12).map(|_, _, value| (2.0 * value).round());
    random.copies(&distinct, distinct.len() / 4).followed_by(&distinct)
}

/// The calibration, and hits at beams so narrow that a changed edge would show.
fn fingerprint(res: &Resources, index: &Index) -> (Stats, Vec<Option<usize>>, Vec<Found>) {
    let queries = Random::new(2).gaussian(sized(500, 20), 12);
    let beams = [1, 10, 100].into_iter().flat_map(|k| [0.8, 0.95, 0.99].map(|recall| index.beam_for(k, recall)));
    let searches = [SearchParams::new(1).beam(1), SearchParams::new(10).beam(10), SearchParams::new(10).exact()];
    (index.stats(), beams.collect(), searches.iter().map(|params| search(res, index, &queries, params)).collect())
}

#[test]
fn a_query_gets_the_same_hits_alone_and_in_any_batch() {
    let (res, rows) = (resources(), rows_with_ties());
    let queries = Random::new(3).gaussian(sized(16_385, 140), 12);
    let index = rows.index(&res, &BuildParams::new(Metric::L2).degree(12)).unwrap();
    for params in [SearchParams::new(10), SearchParams::new(10).beam(12), SearchParams::new(10).exact()] {
        let all = search(&res, &index, &queries, &params);
        let (count, hundred) = (queries.len(), sized(100, 33));
        let alone = (0..count).step_by(sized(199, 47)).map(|query| query..query + 1);
        for batch in alone.chain([0..hundred, count - hundred..count, 5..count / 2]) {
            let found = search(&res, &index, &queries.slice(batch.clone()), &params);
            assert_eq!(found.method, all.method);
            for query in batch.clone() {
                assert_eq!(found.of_query(query - batch.start), all.of_query(query), "{params:?}, batch {batch:?}");
            }
        }
    }
}

#[test]
fn a_repeated_build_and_search_are_identical() {
    let (res, rows) = (resources(), rows_with_ties());
    for &metric in sized(&METRICS[..], &[Metric::Dot]) {
        let [first, second] = [(); 2].map(|()| rows.index(&res, &BuildParams::new(metric).degree(8)).unwrap());
        let expected = fingerprint(&res, &first);
        assert!(fingerprint(&res, &first) == expected, "{metric}: a second search differs");
        assert!(fingerprint(&res, &second) == expected, "{metric}: a second build differs");
    }
}

/// Distances between bytes, and from those to 4-bit codes, are whole numbers, so both devices make every choice alike.
/// Few values make many ties.
#[test]
fn a_beam_search_on_bytes_finds_on_any_device_just_what_it_finds_on_a_cpu() {
    let (res, cpu, mut random) = (resources(), Resources::new(&Device::cpu()).unwrap(), Random::new(6));
    for &(dim, degree) in
        sized(&[(24, 3), (128, 5), (129, 32), (320, 33), (40, 128)][..], &[(288, 3), (128, 5), (24, 33)])
    {
        let data = random.picks(&[0.0, 1.0, 2.0, 255.0], sized(6000, 500), dim).stored_as(Type::U8);
        let (rows, queries) = data.hold_out(sized(100, 6));
        let (index, mut file) = (rows.index(&cpu, &BuildParams::new(Metric::L2).degree(degree)).unwrap(), Vec::new());
        index.write(&cpu, &mut file).unwrap();
        let moved = Index::read(&res, &file[..]).unwrap();
        for &beam in sized(&[1, 2, 31, 32, 33, 64, 65, 96, 97, 161, 1000, 4096][..], &[1, 32, 33, 65, 161]) {
            let params = SearchParams::new(beam).beam(beam);
            let (found, expected) = (search(&res, &moved, &queries, &params), search(&cpu, &index, &queries, &params));
            assert!(found == expected, "{dim} dimensions, degree {degree}, beam {beam}");
        }
    }
}

#[test]
#[ignore = "needs a GPU or the emulator"]
fn the_shortest_launches_change_nothing() {
    let rows = rows_with_ties().slice(0..sized(3000, 70));
    let [expected, found] = [Duration::MAX, Duration::ZERO].map(|limit| {
        let res = Resources::new(&resources().device().with_launch_limit(limit)).unwrap();
        let index = rows.index(&res, &BuildParams::new(Metric::L2).degree(4)).unwrap();
        (fingerprint(&res, &index), search(&res, &index, &rows.slice(0..3), &SearchParams::new(2).probes(1)))
    });
    assert!(found == expected);
}

#[test]
fn the_cpu_thread_count_changes_nothing() {
    let rows = rows_with_ties();
    let on_threads = |threads| {
        let res = resources().with_threads(threads).unwrap();
        fingerprint(&res, &rows.index(&res, &BuildParams::new(Metric::Cosine).degree(8)).unwrap())
    };
    let expected = on_threads(1);
    for &threads in sized(&[2, 3, 7][..], &[3]) {
        assert!(on_threads(threads) == expected, "{threads} threads differ from one");
    }
}

#[test]
fn threads_that_share_an_index_get_what_each_would_alone() {
    let (res, rows) = (limited_resources(2 << 30), rows_with_ties());
    let index = rows.index(&res, &BuildParams::new(Metric::L2)).unwrap();
    let queries = Random::new(4).gaussian(sized(20, 2), 12).queries(&res).unwrap();
    let ks = sized(&[1, 2, 10, 33, 100, 257, 600, 1000][..], &[1, 40]);
    let calls: Vec<_> =
        ks.iter().flat_map(|&k| [SearchParams::new(k).exact(), SearchParams::new(k).beam(4 * k)]).collect();
    let run = |res: &Resources, call: usize| Found::read(res, &index.search(res, &queries, &calls[call]).unwrap());
    let alone: Vec<Found> = (0..calls.len()).map(|call| run(&res, call)).collect();

    let used = res.device().used_bytes();
    thread::scope(|scope| {
        for first in 0..calls.len() {
            let (own, alone, run) = (Resources::new(res.device()).unwrap(), &alone, &run);
            scope.spawn(move || {
                for call in (first..first + sized(8, 2)).map(|call| call % alone.len()) {
                    assert!(run(&own, call) == alone[call], "call {call} differs on thread {first}");
                }
            });
        }
    });
    assert_eq!(res.device().used_bytes(), used);
}

#[test]
fn searches_go_on_while_another_thread_recalibrates() {
    let (res, rows) = (resources(), rows_with_ties());
    let index = rows.index(&res, &BuildParams::new(Metric::L2)).unwrap();
    let (known, queries) = Random::new(5).gaussian(sized(600, 30), 12).hold_out(sized(300, 10));
    let oracle = Oracle::new(&rows, &queries, Metric::L2, 10);
    thread::scope(|scope| {
        scope.spawn(|| {
            let own = resources();
            index.recalibrate(&own, &known.queries(&own).unwrap()).unwrap();
        });
        for _ in 0..sized(10, 2) {
            let recall = oracle.recall(&search(&res, &index, &queries, &SearchParams::new(10)));
            assert!(recall >= 0.94, "{recall}");
        }
    });
}
