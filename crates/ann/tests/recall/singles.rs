//! Single queries, as their kind changes.

use std::sync::Arc;

use warpline_ann::{Index, Resources, SearchParams, Searcher, SearcherParams};

use crate::sets::{IMAGES, ORACLES, assert_reaches, counting_audits, share_found};
use crate::support::{Random, resources, sized};

struct Service<'a> {
    res: &'a Resources,
    index: Index,
    random: Random,
    k: usize,
    asked: f64,
}

impl<'a> Service<'a> {
    fn new(res: &'a Resources, k: usize, asked: f64) -> Self {
        Self { res, index: IMAGES.index(res), random: Random::new(k as u64), k, asked }
    }

    /// Serves `count` queries, unlike ones where `is_unlike` says so of their number, and checks each kind's recall.
    #[track_caller]
    fn serve(&mut self, count: usize, is_unlike: impl Fn(usize) -> bool) {
        let (params, mut shares) = (SearchParams::new(self.k).recall(self.asked), [Vec::new(), Vec::new()]);
        for kind in (0..sized(count, 2)).map(|number| usize::from(is_unlike(number))) {
            let (queries, query) = ([&IMAGES.like, &IMAGES.unlike][kind], self.random.below(IMAGES.like.len()));
            let hits = self.index.search_one(self.res, queries.row(query), &params).unwrap();
            shares[kind].push(share_found(&ORACLES[kind], query, &hits, self.k));
        }
        for (shares, kind) in shares.iter().zip(["like", "unlike"]).filter(|(shares, _)| shares.len() >= 100) {
            assert_reaches(shares, self.asked, kind);
        }
        assert_reaches(&shares.concat(), self.asked, "all");
    }

    fn beam(&self) -> usize {
        self.index.beam_for(self.k, self.asked).unwrap_or(sized(usize::MAX, 0))
    }
}

#[test]
fn the_first_thousand_get_their_recall_and_so_do_those_after_each_change() {
    let res = resources();
    for (k, asked) in [(10, 0.95), (1, 0.95), (10, 0.99)] {
        let mut service = Service::new(&res, k, asked);
        for is_unlike in [true, false, true, false, true] {
            service.serve(1000, |_| is_unlike);
        }
    }
}

#[test]
fn steady_traffic_is_seldom_audited_and_has_its_speed_again_after_a_change() {
    let (res, audited) = counting_audits();
    let mut service = Service::new(&res, 10, 0.95);
    let calibrated = service.beam();
    service.serve(10_000, |_| false);
    audited();
    service.serve(30_000, |_| false);
    // A GPU audits a query in a third of the time that it takes to serve one.
    assert!(audited() <= if res.device().is_gpu() { 1024 } else { 256 });
    service.serve(1000, |_| true);
    assert_eq!(service.beam() > 2 * calibrated, sized(true, false));
    service.serve(1000, |_| false);
    assert!(service.beam() <= calibrated * 5 / 4, "{} after {calibrated}", service.beam());
}

#[test]
fn two_kinds_get_their_recall_however_they_are_mixed() {
    let res = resources();
    for (run, period) in [(1, 2), (1, 10), (20, 2), (100, 2)] {
        let is_unlike = |number: usize| number / run % period == 1;
        for earlier in [0, 3000] {
            let mut service = Service::new(&res, 10, 0.95);
            (0..earlier.min(1)).for_each(|_| service.serve(earlier, |_| false));
            service.serve(1000, is_unlike);
            service.serve(2000, is_unlike);
        }
    }
}

#[test]
fn a_rare_kind_gets_its_recall_too() {
    let res = resources();
    for (k, period, earlier) in [(10, 20, 0), (10, 50, 2000), (1, 8, 0), (1, 10, 2000)] {
        let mut service = Service::new(&res, k, 0.95);
        (0..earlier.min(1)).for_each(|_| service.serve(earlier, |_| false));
        service.serve(200 * period, |number| number % period == 1);
    }
}

#[test]
fn the_very_first_queries_get_their_recall() {
    let res = resources();
    let shares = Vec::from_iter((0..sized(8, 1)).flat_map(|round| {
        let index = IMAGES.index(&res);
        let search = |query| index.search_one(&res, IMAGES.unlike.row(query), &SearchParams::new(10)).unwrap();
        Vec::from_iter((5 * round..5 * round + 5).map(|query| share_found(&ORACLES[1], query, &search(query), 10)))
    }));
    assert_reaches(&shares, 0.99, "the first");
}

#[test]
fn queries_with_a_k_and_a_filter_of_their_own_get_their_recall() {
    let (res, mut random) = (resources(), Random::new(4));
    let (index, all) = (IMAGES.index(&res), Vec::from_iter(0..IMAGES.rows.len() as u64));
    let filters = [1, 2, 3].map(|left_out| index.allow_ids(&res, &all[left_out..]).unwrap());
    let shares = Vec::from_iter((0..IMAGES.unlike.len()).map(|query| {
        let k = 1 + random.below(50);
        let params = filters.get(random.below(4)).into_iter().fold(SearchParams::new(k), SearchParams::filter);
        share_found(&ORACLES[1], query, &index.search_one(&res, IMAGES.unlike.row(query), &params).unwrap(), k)
    }));
    assert_reaches(&shares, sized(0.95, 0.8), "any k");
}

#[test]
fn a_searcher_gives_the_recall_through_a_change() {
    let (res, params) = (resources(), SearchParams::new(10));
    let (index, searcher) =
        (Arc::new(IMAGES.index(&res)), Searcher::new(res.device(), &SearcherParams::new()).unwrap());
    for (kind, in_flight) in [(1, 1000), (0, 7), (0, 1000), (1, 7), (0, 300), (1, 300)] {
        let (queries, mut shares) = ([&IMAGES.like, &IMAGES.unlike][kind], Vec::new());
        for together in Vec::from_iter(0..queries.len()).chunks(in_flight) {
            let pending =
                Vec::from_iter(together.iter().map(|&query| searcher.submit(&index, queries.row(query), &params)));
            let answers = together.iter().zip(pending).map(|(&query, pending)| (query, pending.wait().unwrap()));
            shares.extend(answers.map(|(query, hits)| share_found(&ORACLES[kind], query, &hits, 10)));
        }
        assert_reaches(&shares, 0.95, &format!("kind {kind}, {in_flight} in flight"));
    }
}
