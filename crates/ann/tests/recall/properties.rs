//! Seeded hard sets, with near-copies, outliers, shifted queries, filters that follow the data, additions and deletions.
//! Each entry point must reach its recall against the plain oracle. `WARPLINE_TEST_SEEDS` sets how many sets are drawn.

use std::collections::HashSet;
use std::sync::Arc;

use warpline_ann::{BuildParams, Index, Metric, Resources, SearchParams, Searcher, SearcherParams, WithinParams};

use crate::model::{Model, floats};
use crate::sets::{assert_reaches, embeddings, near_copies};
use crate::support::{Data, METRICS, Oracle, Random, resources, search, sized};

struct Case {
    res: Resources,
    what: String,
    index: Arc<Index>,
    /// The live rows.
    model: Model,
    queries: Data,
    k: usize,
    asked: f64,
}

fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[random.below(choices.len())]
}

impl Case {
    fn draw(seed: u64) -> Self {
        let (res, random, count) = (resources(), &mut Random::new(seed), sized(1000, 3));
        let (metric, dim, degree) = (METRICS[seed as usize % 3], pick(random, &[12, 32]), pick(random, &[8, 16]));
        let (inner, size, noise) =
            (pick(random, &[4, 10]), pick(random, &[3, 12, 40, 200]), pick(random, &[1e-5, 1e-3, 0.03]));
        let (rows, like) = embeddings(random, sized(14_000, 30) + count, dim, inner).hold_out(count);
        let clusters = sized(pick(random, &[200usize, 4000]), size.min(9)).div_ceil(size);
        let copies = near_copies(random, &rows.slice(0..clusters), sized(size, 3), noise);
        let (far, shift) = (pick(random, &[8.0, 1e3]), pick(random, &[0.0, 0.5, 2.0]));
        let outliers = rows.slice(0..sized(12, 2)).map(|_, _, value| value + far);
        let all = rows.followed_by(&copies).followed_by(&outliers).followed_by(&outliers);
        let mut order = Vec::from_iter(0..all.len());
        fastrand::Rng::with_seed(seed).shuffle(&mut order);
        let (all, offset) = (all.select(order), random.gaussian(1, dim));
        let queries = like.map(|_, column, value| value + shift * (offset.row(0)[column] + random.normal() / 2.0));

        let (first, added) = all.hold_out(pick(random, &[0, all.len() / 14]));
        let index = first.index(&res, &BuildParams::new(metric).degree(degree)).unwrap();
        index.add(&res, &floats(&res, &added)).unwrap();
        let (mut model, cut) = (Model::numbered(&all, metric), pick(random, &[f32::MIN, -1.5, -0.5]));
        let deleted = model.only(|id| all.row(id as usize)[1] < cut).ids;
        assert_eq!(index.delete(&res, &deleted).unwrap().rows, model.delete(&deleted));
        let (k, asked) = (pick(random, &[1, 5, 10, sized(40, 2)]), pick(random, &[0.9, 0.95, 0.98]));
        let what = format!("seed {seed}: {metric}, k={k}, shift {shift}, {clusters} clusters of {size} at {noise}");
        Self { res, what, index: Arc::new(index), model, queries, k, asked }
    }

    /// Less is nearer.
    fn signed(&self, distance: f32) -> f32 {
        if self.model.metric == Metric::Dot { -distance } else { distance }
    }

    /// Each query has k distances, which must match its true ones but the first `skipped`.
    #[track_caller]
    fn assert_recall(&self, oracle: &Oracle, distances: &[f32], skipped: usize, entry: &str) {
        let share = |(query, found): (usize, &[f32])| {
            let limit = oracle.limit(query, self.k + skipped).max(if self.model.metric == Metric::Cosine {
                1e-12
            } else {
                f32::MIN
            });
            found.iter().filter(|&&distance| self.signed(distance) <= limit).count() as f64 / self.k as f64
        };
        let shares = Vec::from_iter(distances.chunks(self.k).enumerate().map(share));
        assert_reaches(&shares, self.asked, &format!("{}, {entry}", self.what));
    }

    fn check_searches(&self, model: &Model, params: &SearchParams) {
        let (Self { res, index, queries, .. }, rows) = (self, 0..self.queries.len());
        let oracle = Oracle::new(&model.rows, queries, model.metric, self.k);
        let singles = rows.clone().flat_map(|query| index.search_one(res, queries.row(query), params).unwrap());
        self.assert_recall(&oracle, &Vec::from_iter(singles.map(|hit| hit.distance)), 0, "search_one");
        let found = search(res, index, queries, params);
        let allowed: HashSet<_> = model.ids.iter().collect();
        assert!(found.ids.iter().all(|id| allowed.contains(id)), "{}", self.what);
        self.assert_recall(&oracle, &found.distances, 0, "search");
        let searcher = Searcher::new(res.device(), &SearcherParams::new().threads(1)).unwrap();
        let pending = Vec::from_iter(rows.map(|query| searcher.submit(index, queries.row(query), params)));
        let hits = pending.into_iter().flat_map(|pending| pending.wait().unwrap());
        self.assert_recall(&oracle, &Vec::from_iter(hits.map(|hit| hit.distance)), 0, "Searcher");
    }

    /// The rows were shuffled, so the first are a fair sample.
    fn check_collection(&self) {
        let Self { res, index, model, k, asked, .. } = self;
        let sample = model.rows.slice(0..self.queries.len());
        let oracle = Oracle::new(&model.rows, &sample, model.metric, 64);
        let graph = index.neighbors(res, &SearchParams::new(*k).recall(*asked)).unwrap();
        self.assert_recall(&oracle, &graph.csr().values().to_vec(res).unwrap()[..sample.len() * k], 1, "neighbors");
        // A few long rows are within any product of half the others.
        if model.metric == Metric::Dot {
            return;
        }
        let mut limits = Vec::from_iter((0..sample.len()).map(|row| oracle.limit(row, 2)));
        limits.sort_by(f32::total_cmp);
        let within = limits[limits.len() / 2];
        let params = WithinParams::new(within).recall(*asked);
        let (pairs, groups) = (index.neighbors_within(res, &params).unwrap(), index.groups(res, &params).unwrap());
        let (offsets, firsts) = (pairs.csr().pattern().offsets().to_vec(res).unwrap(), groups.firsts());
        let (mut found, mut joined) = (Vec::new(), Vec::new());
        for row in 0..sample.len() {
            let near = Vec::from_iter(oracle.within(row, within).filter(|&other| other != row));
            let listed = (offsets[row + 1] - offsets[row]) as usize;
            found.extend((0..near.len()).map(|pair| f64::from(pair < listed)));
            joined.extend(near.iter().map(|&other| f64::from(firsts[other] == firsts[row])));
        }
        assert_reaches(&found, *asked, &format!("{}, neighbors_within", self.what));
        assert_reaches(&joined, *asked, &format!("{}, groups", self.what));
    }
}

#[test]
fn every_entry_point_reaches_its_recall_on_hard_sets() {
    let seeds = std::env::var("WARPLINE_TEST_SEEDS").map_or(sized(9, 1), |seeds| seeds.parse().unwrap());
    for case in (0..seeds).map(Case::draw) {
        let params = SearchParams::new(case.k).recall(case.asked);
        case.check_searches(&case.model, &params);
        let beyond = (0..case.model.ids.len()).filter(|&at| case.model.rows.row(at)[0] > sized(0.0, -9.0));
        let allowed = case.model.allowing(&Vec::from_iter(beyond.map(|at| case.model.ids[at])));
        case.check_searches(&allowed, &params.filter(&case.index.allow_ids(&case.res, &allowed.ids).unwrap()));
        case.check_collection();
    }
}
