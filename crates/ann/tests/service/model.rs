//! A plain list of rows and their ids, and the checks of an index against it.

use std::collections::{HashMap, HashSet};

use warpline_ann::{BuildParams, Hit, Hits, Index, Matrix, Method, Metric, Resources, SearchParams};

use crate::support::{Data, Found, Oracle, search};

#[derive(Clone)]
pub struct Model {
    pub rows: Data,
    pub ids: Vec<u64>,
    pub metric: Metric,
}

pub fn floats(res: &Resources, rows: &Data) -> Matrix<f32> {
    rows.matrix(res, |value| value).unwrap()
}

pub fn bytes_of(res: &Resources, index: &Index) -> Vec<u8> {
    let mut bytes = Vec::new();
    index.write(res, &mut bytes).unwrap();
    bytes
}

/// Labels that are in no order, and need all 64 bits.
pub fn labels(numbers: std::ops::Range<u64>) -> Vec<u64> {
    numbers.map(|number| number.wrapping_mul(0x9e37_79b9_7f4a_7c15)).collect()
}

/// Searches for each query alone, and pads the hits as a batch does. The method is not known.
pub fn search_each(res: &Resources, index: &Index, queries: &Data, params: &SearchParams, k: usize) -> Found {
    let missing = (Hits::MISSING, if index.metric() == Metric::Dot { f32::NEG_INFINITY } else { f32::INFINITY });
    let padded = |hits: Vec<Hit>| {
        assert!(hits.len() <= k);
        hits.into_iter().map(|hit| (hit.id, hit.distance)).chain(std::iter::repeat(missing)).take(k)
    };
    let each = (0..queries.len()).flat_map(|query| padded(index.search_one(res, queries.row(query), params).unwrap()));
    let (ids, distances) = each.unzip();
    Found { ids, distances, k, method: Method::Exact }
}

impl Model {
    pub fn numbered(rows: &Data, metric: Metric) -> Self {
        Self { rows: rows.clone(), ids: (0..rows.len() as u64).collect(), metric }
    }

    /// With an index of the same rows and labels.
    pub fn labelled(res: &Resources, rows: &Data, ids: Vec<u64>, params: &BuildParams) -> (Self, Index) {
        let index = Index::build_labelled(res, &floats(res, rows), &ids, params).unwrap();
        (Self { rows: rows.clone(), ids, metric: index.metric() }, index)
    }

    pub fn only(&self, keeps: impl Fn(u64) -> bool) -> Self {
        let kept = Vec::from_iter((0..self.ids.len()).filter(|&at| keeps(self.ids[at])));
        Self { ids: kept.iter().map(|&at| self.ids[at]).collect(), rows: self.rows.select(kept), ..*self }
    }

    pub fn allowing(&self, ids: &[u64]) -> Self {
        let ids: HashSet<_> = ids.iter().collect();
        self.only(|id| ids.contains(&id))
    }

    /// Returns how many rows went.
    pub fn delete(&mut self, ids: &[u64]) -> usize {
        let (ids, before): (HashSet<_>, _) = (ids.iter().collect(), self.ids.len());
        *self = self.only(|id| !ids.contains(&id));
        before - self.ids.len()
    }

    /// Returns how many rows were replaced.
    pub fn add(&mut self, rows: &Data, ids: &[u64]) -> usize {
        let replaced = self.delete(ids);
        self.rows = self.rows.clone().followed_by(rows);
        self.ids.extend(ids);
        replaced
    }

    /// The same hits, with positions in the list for ids.
    #[track_caller]
    fn positions(&self, found: &Found) -> Found {
        let positions: HashMap<_, _> =
            self.ids.iter().copied().zip(0..).chain([(Hits::MISSING, Hits::MISSING)]).collect();
        let position = |id| *positions.get(id).unwrap_or_else(|| panic!("{id} is deleted, not allowed, or no row"));
        Found { ids: found.ids.iter().map(position).collect(), ..found.clone() }
    }

    #[track_caller]
    pub fn assert_nearest(&self, queries: &Data, found: &Found) {
        Oracle::new(&self.rows, queries, self.metric, found.k).assert_nearest(&self.positions(found));
    }

    /// The hits must be valid and as many as there can be. The recall may fall short by 0.01 and the error of the sample.
    #[track_caller]
    pub fn assert_recall(&self, queries: &Data, found: &Found, asked: f64) {
        if self.ids.is_empty() {
            return self.assert_nearest(queries, found);
        }
        let recall = Oracle::new(&self.rows, queries, self.metric, found.k).recall(&self.positions(found));
        let sampling_error =
            2.0 * (asked * (1.0 - asked) / (queries.len() * found.k.min(self.ids.len())) as f64).sqrt();
        assert!(
            recall >= asked - 0.01 - sampling_error,
            "{recall} for {asked} of {} rows, {:?}",
            self.ids.len(),
            found.method
        );
    }

    /// Exact search must agree with the list, in a batch and alone, and a beam search must find valid hits.
    #[track_caller]
    pub fn assert_matches(&self, res: &Resources, index: &Index, queries: &Data) {
        const K: usize = 7;
        assert_eq!(index.len(), self.ids.len());
        let (exact, by_beam) = (SearchParams::new(K).exact(), SearchParams::new(K).beam(16));
        self.assert_nearest(queries, &search(res, index, queries, &exact));
        self.assert_recall(queries, &search(res, index, queries, &by_beam), 0.0);
        let first = queries.slice(0..1);
        self.assert_nearest(&first, &search_each(res, index, &first, &exact, K));
        self.assert_recall(&first, &search_each(res, index, &first, &by_beam, K), 0.0);
    }
}
