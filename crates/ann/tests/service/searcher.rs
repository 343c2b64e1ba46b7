//! `Searcher`.

use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Wake, Waker};
use std::thread;
use std::time::Duration;

use warpline_ann::{BuildParams, Error, Index, Metric, Pending, SearchParams, Searcher, SearcherParams};

use crate::support::{Data, Random, limited_resources, resources, sized};

fn tiny_index() -> Arc<Index> {
    Arc::new(
        Data::from_fn(20, 1, |row, _| row as f32)
            .index(&resources(), &BuildParams::new(Metric::L2).exact_only())
            .unwrap(),
    )
}

#[test]
fn a_query_has_the_hits_that_it_has_alone_whatever_shares_its_batch() {
    let (res, mut random) = (resources(), Random::new(1));
    let (rows, queries) = random.gaussian(sized(2120, 112), 8).hold_out(sized(120, 12));
    let indexes = [Metric::L2, Metric::Dot]
        .map(|metric| Arc::new(rows.index(&res, &BuildParams::new(metric).degree(6)).unwrap()));
    let far = Vec::from_iter((0..rows.len() as u64).filter(|&row| rows.row(row as usize)[0] > 0.0));
    let filtered = SearchParams::new(3).beam(4).filter(&indexes[0].allow_ids(&res, &far).unwrap());
    let kinds = [
        (&indexes[0], SearchParams::new(5).beam(5)),
        (&indexes[1], SearchParams::new(2).exact()),
        (&indexes[0], filtered),
    ];
    let case = |query: usize| (kinds[query % 3].0, queries.row(query), &kinds[query % 3].1);
    let alone = Vec::from_iter(
        (0..queries.len()).map(case).map(|(index, query, params)| index.search_one(&res, query, params)),
    );

    let searcher = Searcher::new(res.device(), &SearcherParams::new().threads(2)).unwrap();
    let pending = Vec::from_iter(
        (0..queries.len()).map(case).map(|(index, query, params)| searcher.submit(index, query, params)),
    );
    assert_eq!(Vec::from_iter(pending.into_iter().map(pollster::block_on)), alone);
    let block = |first: usize| {
        for at in (first..queries.len()).step_by(4) {
            let (index, query, params) = case(at);
            assert_eq!(searcher.search(index, query, params), alone[at]);
        }
    };
    thread::scope(|scope| (0..4).for_each(|first| _ = scope.spawn(move || block(first))));
}

#[test]
fn many_queries_of_one_kind_among_many_kinds_each_get_their_own_hits() {
    let (index, searcher) = (tiny_index(), Searcher::new(resources().device(), &SearcherParams::new()).unwrap());
    let k_of = |at: usize| if at.is_multiple_of(8) { 1 + at / 8 } else { 2 };
    let submit = |at: usize| searcher.submit(&index, &[(at % 20) as f32], &SearchParams::new(k_of(at)));
    for (at, pending) in Vec::from_iter((0..sized(1200, 24)).map(submit)).into_iter().enumerate() {
        let hits = pending.wait().unwrap();
        assert_eq!((hits[0].id, hits.len()), (at as u64 % 20, k_of(at).min(20)));
    }
    assert_eq!(searcher.queued(), 0);
}

#[test]
fn a_full_queue_holds_queries_back_and_answers_them_all() {
    let (index, params) = (tiny_index(), SearchParams::new(1));
    let searcher = Searcher::new(resources().device(), &SearcherParams::new().threads(1).capacity(2)).unwrap();
    let ask = || {
        let pending = Vec::from_iter((0..20).map(|row| searcher.submit(&index, &[row as f32], &params)));
        assert!(searcher.queued() <= 2);
        // Every third is withdrawn.
        for (row, pending) in (0..).zip(pending).filter(|(row, _)| row % 3 > 0) {
            assert_eq!(if row % 2 == 0 { pending.wait() } else { pollster::block_on(pending) }.unwrap()[0].id, row);
        }
    };
    thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(ask)));
}

/// Says its number when it is woken, and holds up the thread that woke it until that is heard.
struct Caller(usize, mpsc::SyncSender<usize>);

impl Wake for Caller {
    fn wake(self: Arc<Self>) {
        _ = self.1.send(self.0);
    }
}

#[test]
fn queries_get_room_in_the_order_of_their_coming_and_a_dropped_one_leaves_at_once() {
    let searcher = Searcher::new(resources().device(), &SearcherParams::new().threads(1).capacity(4)).unwrap();
    let (index, (say, heard)) = (tiny_index(), mpsc::sync_channel(0));
    // Each has its own k, and so its own batch. It is absent if its answer came before its waker was left.
    let ask = |number: usize| {
        let mut pending = searcher.submit(&index, &[0.0], &SearchParams::new(1 + number));
        let waker = Waker::from(Arc::new(Caller(number, say.clone())));
        Pin::new(&mut pending).poll(&mut Context::from_waker(&waker)).is_pending().then_some(pending)
    };
    let mut waiting = vec![std::iter::repeat_with(|| ask(0)).flatten().next()];
    waiting.extend((1..8).map(ask));

    let other = tiny_index();
    drop(searcher.submit(&other, &[0.0], &SearchParams::new(1)));
    let holders = Arc::strong_count(&other);
    // A newcomer follows each answer, so the queue is never short of queries.
    let order = Vec::from_iter((8..20).map(|number| {
        waiting.push(ask(number));
        heard.recv().unwrap()
    }));
    drop(heard);
    assert_eq!((holders, order), (1, Vec::from_iter(0..12)));
}

#[test]
fn no_query_is_left_waiting_as_many_callers_come_and_go() {
    let (index, params) = (tiny_index(), SearchParams::new(1));
    for (threads, capacity) in [(1, 1), (3, 5), (4, 4096)] {
        let shape = SearcherParams::new().threads(threads).capacity(capacity);
        let searcher = Searcher::new(resources().device(), &shape).unwrap();
        let ask = |row: u64| {
            let mut rng = fastrand::Rng::with_seed(row);
            for _ in 0..sized(30, 1) {
                let burst = (0..rng.usize(1..sized(40, 3))).map(|_| searcher.submit(&index, &[row as f32], &params));
                Vec::from_iter(burst).into_iter().for_each(|pending| assert_eq!(pending.wait().unwrap()[0].id, row));
                // Long enough for the searcher's threads to fall asleep, now and then.
                thread::sleep(Duration::from_micros(rng.u64(0..2000)));
            }
        };
        thread::scope(|scope| (0..sized(20, 3)).for_each(|row| _ = scope.spawn(move || ask(row))));
        assert_eq!(searcher.queued(), 0);
    }
}

#[test]
fn a_bad_query_fails_alone_and_a_failed_batch_tells_each_query() {
    let (index, params) = (tiny_index(), SearchParams::new(1));
    let searcher = Searcher::new(resources().device(), &SearcherParams::new()).unwrap();
    let [bad, long, good] =
        [&[f32::NAN][..], &[1.0, 2.0], &[7.0]].map(|query| searcher.submit(&index, query, &params)).map(Pending::wait);
    assert!(matches!((bad, long), (Err(Error::NotFinite { .. }), Err(Error::DimensionMismatch { .. }))));
    assert_eq!(good.unwrap()[0].id, 7);

    let starved = Searcher::new(limited_resources(0).device(), &SearcherParams::new()).unwrap();
    for answer in [(); 3].map(|()| starved.submit(&index, &[1.0], &params)).map(Pending::wait) {
        assert!(matches!(answer, Err(Error::OutOfMemory { .. })));
    }
    for params in [SearcherParams::new().threads(0), SearcherParams::new().capacity(0)] {
        assert!(Searcher::new(resources().device(), &params).is_err());
    }
}

#[test]
fn dropping_a_searcher_leaves_no_query_waiting() {
    let (index, params) = (tiny_index(), SearchParams::new(1));
    let searcher = Searcher::new(resources().device(), &SearcherParams::new().capacity(3)).unwrap();
    let pending = Vec::from_iter((0..30).map(|_| searcher.submit(&index, &[7.0], &params)));
    drop(searcher);
    for (at, answer) in pending.into_iter().map(Pending::wait).enumerate() {
        let id = answer.map(|hits| hits[0].id);
        assert!(id == Ok(7) || (at >= 3 && id == Err(Error::Cancelled)), "{id:?}");
    }
}
