//! Brute force in f64, and the checks of hits against it.

use std::collections::HashSet;

use rayon::prelude::*;
use warpline_ann::{Hits, Metric};

use super::{Data, Found};

pub struct Oracle<'a> {
    rows: &'a Data,
    queries: &'a Data,
    metric: Metric,
    /// Each query's nearest rows, with ties in the order of their ids.
    nearest: Vec<Vec<usize>>,
}

impl<'a> Oracle<'a> {
    /// Judges up to `k` hits for `queries`, or for the first few of them.
    pub fn new(rows: &'a Data, queries: &'a Data, metric: Metric, k: usize) -> Self {
        let oracle = Self { rows, queries, metric, nearest: Vec::new() };
        let nearest = (0..queries.len()).into_par_iter().map(|query| oracle.rank(query, k)).collect();
        Self { nearest, ..oracle }
    }

    fn rank(&self, query: usize, k: usize) -> Vec<usize> {
        let mut all: Vec<_> = (0..self.rows.len()).map(|row| (self.distance(query, row), row)).collect();
        let order = |a: &(f64, usize), b: &(f64, usize)| a.partial_cmp(b).unwrap();
        if k < all.len() {
            all.select_nth_unstable_by(k, order);
            all.truncate(k);
        }
        all.sort_by(order);
        all.iter().map(|&(_, row)| row).collect()
    }

    /// Less is nearer, so a dot product is negated.
    fn distance(&self, query: usize, row: usize) -> f64 {
        let (q, x) = (self.queries.row(query), self.rows.row(row));
        match self.metric {
            Metric::L2 => sum(q, x, |q, x| (q - x) * (q - x)),
            Metric::Dot => -dot(q, x),
            Metric::Cosine => match (dot(q, q) * dot(x, x)).sqrt() {
                0.0 => 1.0,
                lengths => (1.0 - dot(q, x) / lengths).max(0.0),
            },
            other => panic!("the oracle lacks {other}"),
        }
    }

    /// The least and the greatest f32 that the distance can round to, whatever the order of its sums in f64.
    /// They are nearly always the same.
    fn roundings(&self, query: usize, row: usize) -> (f32, f32) {
        let (q, x, distance) = (self.queries.row(query), self.rows.row(row), self.distance(query, row));
        let size = match self.metric {
            Metric::L2 => distance,
            Metric::Dot => sum(q, x, |q, x| (q * x).abs()),
            _ => 1.0,
        };
        let error = size * (q.len() + 4) as f64 * f64::EPSILON;
        ((distance - error) as f32, (distance + error) as f32)
    }

    /// Whether two rows are equally far. Where f64 itself blurs a distance, they can seem so by chance.
    fn tie(&self, query: usize, a: usize, b: usize) -> bool {
        let (distance, (low, high)) = (self.distance(query, a), self.roundings(query, a));
        distance == self.distance(query, b) && (low == high || distance == 0.0 || self.rows.row(a) == self.rows.row(b))
    }

    /// A query's hits, without the missing ones, and with distances for which less is nearer.
    ///
    /// They must be as many as there can be, distinct, in order, and at their true distances.
    #[track_caller]
    fn valid_hits(&self, found: &Found, query: usize) -> Vec<(f32, usize)> {
        let (ids, distances) = found.of_query(query);
        let (sign, present) = (if self.metric == Metric::Dot { -1.0 } else { 1.0 }, found.k.min(self.rows.len()));
        let mut hits = Vec::new();
        for (rank, (&id, &distance)) in ids.iter().zip(distances).enumerate() {
            let place = || format!("{}, rank {rank}: id {id} at {distance:e}", self.describe(found, query));
            let hit = (sign * distance, id as usize);
            if rank >= present {
                assert!(id == Hits::MISSING && hit.0 == f32::INFINITY, "{} should be missing", place());
                continue;
            }
            assert!(hit.1 < self.rows.len(), "{} is not a row", place());
            let (low, high) = self.roundings(query, hit.1);
            assert!((low..=high).contains(&hit.0), "{} is truly at {:e}", place(), sign * low);
            assert!(self.metric == Metric::Dot || distance.is_sign_positive(), "{} is negative", place());
            assert!(hits.last().is_none_or(|last| *last < hit), "{} is out of order after {:?}", place(), hits.last());
            hits.push(hit);
        }
        let distinct: HashSet<_> = hits.iter().map(|hit| hit.1).collect();
        assert_eq!(distinct.len(), present, "{}: a row is repeated", self.describe(found, query));
        hits
    }

    /// The hits need not be the nearest, but must be valid.
    #[track_caller]
    pub fn assert_valid(&self, found: &Found) {
        for query in 0..self.queries.len() {
            self.valid_hits(found, query);
        }
    }

    /// The hits must be the oracle's. Two rows may trade places only if their distances differ, but by too little for
    /// an f32 to show; a true tie goes to the lower id.
    #[track_caller]
    pub fn assert_nearest(&self, found: &Found) {
        assert_eq!(found.ids.len(), self.queries.len() * found.k);
        for (query, nearest) in self.nearest.iter().enumerate() {
            let hits = self.valid_hits(found, query);
            let (ids, nearest): (HashSet<_>, _) = (hits.iter().map(|hit| hit.1).collect(), &nearest[..hits.len()]);
            for (rank, (&(distance, id), &wanted)) in hits.iter().zip(nearest).enumerate() {
                let (_, limit) = self.roundings(query, wanted);
                let outranked = |&other: &usize| other > wanted && self.tie(query, wanted, other);
                let lost_a_tie = !ids.contains(&wanted) && ids.iter().any(outranked);
                assert!(
                    distance <= limit && !lost_a_tie,
                    "{}, rank {rank}: found {id} at {distance:e}, wanted {wanted} at {limit:e}",
                    self.describe(found, query)
                );
            }
        }
    }

    /// Checks that the hits are valid, and returns the share that are as near as the last true one.
    #[track_caller]
    pub fn recall(&self, found: &Found) -> f64 {
        let (mut matched, mut total) = (0, 0);
        for query in 0..found.ids.len() / found.k {
            let hits = self.valid_hits(found, query);
            let (_, limit) = self.roundings(query, self.nearest[query][hits.len() - 1]);
            matched += hits.iter().filter(|hit| hit.0 <= limit).count();
            total += hits.len();
        }
        matched as f64 / total as f64
    }

    #[allow(dead_code, reason = "the tests of recall use it")]
    /// The farthest that a query's `k`-th true hit can be, where less is nearer.
    pub fn limit(&self, query: usize, k: usize) -> f32 {
        self.roundings(query, self.nearest[query][k - 1]).1
    }

    #[allow(dead_code, reason = "the tests of recall use it")]
    /// Those of a query's nearest rows that are surely within this distance, for which less is nearer.
    pub fn within(&self, query: usize, distance: f32) -> impl Iterator<Item = usize> {
        self.nearest[query].iter().copied().filter(move |&row| self.roundings(query, row).1 <= distance)
    }

    fn describe(&self, found: &Found, query: usize) -> String {
        let Self { rows, queries, metric, .. } = self;
        format!("{metric}, rows {rows:?}, queries {queries:?}, k={}, {:?}, query {query}", found.k, found.method)
    }
}

fn sum(a: &[f32], b: &[f32], term: impl Fn(f64, f64) -> f64) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| term(a.into(), b.into())).sum()
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    sum(a, b, |a, b| a * b)
}
