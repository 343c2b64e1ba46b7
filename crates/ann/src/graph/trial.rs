//! Queries whose true answers are known, for measuring recall.

use warpline_device::{Buffer, Resources, Result};

use crate::exact::Exact;
use crate::keys::{NO_KEY, key_id, key_rank};
use crate::rows::Rows;
use crate::sample;

/// The most hits for which recall is measured.
pub(crate) const TRIAL_K: usize = 100;
/// More real queries than this would not change a calibration.
const MAX_QUERIES: usize = 16_384;

pub(crate) struct Trial {
    queries: Buffer<f32>,
    dim: usize,
    /// The row that each query is, if they are rows.
    own_ids: Vec<u32>,
    /// The ranks of the true distances of each query's nearest nodes, itself aside.
    truth: Vec<Vec<u32>>,
}

/// A mean over queries, and its standard error.
pub(crate) struct Recall {
    pub mean: f64,
    pub error: f64,
}

impl Trial {
    /// Takes the rows `ids` as queries that never find themselves.
    pub(crate) fn of_own_rows(res: &Resources, exact: &Exact, nodes: Rows, ids: &[u32]) -> Result<Self> {
        let queries = nodes.select(Buffer::from_host(res, ids)?.view()).widen(res)?;
        Self::answer(res, exact, nodes, queries, ids.to_vec())
    }

    pub(crate) fn of_queries(res: &Resources, exact: &Exact, nodes: Rows, queries: Rows) -> Result<Self> {
        let picks: Vec<u32> = sample::positions(queries.len(), MAX_QUERIES, 3).map(|at| at as u32).collect();
        let queries = queries.select(Buffer::from_host(res, &picks)?.view()).widen(res)?;
        Self::answer(res, exact, nodes, queries, Vec::new())
    }

    fn answer(res: &Resources, exact: &Exact, nodes: Rows, queries: Buffer<f32>, own_ids: Vec<u32>) -> Result<Self> {
        let mut trial = Self { queries, dim: nodes.dim, own_ids, truth: Vec::new() };
        let keys = exact.search(res, nodes, trial.queries(), TRIAL_K + 1)?;
        let found = keys.buffer.to_vec(res)?;
        trial.truth =
            found.chunks(keys.width).enumerate().map(|(query, keys)| trial.ranks(query, keys).collect()).collect();
        Ok(trial)
    }

    pub(crate) fn queries(&self) -> Rows<'_> {
        Rows::of_floats(self.queries.view(), self.dim)
    }

    fn ranks<'a>(&self, query: usize, keys: &'a [u64]) -> impl Iterator<Item = u32> + use<'a> {
        let own = self.own_ids.get(query).copied();
        keys.iter().filter(move |&&key| key != NO_KEY && Some(key_id(key)) != own).map(|&key| key_rank(key))
    }

    /// The recall of `k` hits chosen from the first `depth` of each query's `width` true keys, counted by distance.
    pub(crate) fn recall(&self, keys: &[u64], width: usize, depth: usize, k: usize) -> Recall {
        let (mut sum, mut squares) = (0.0, 0.0);
        for (query, (keys, truth)) in keys.chunks(width).zip(&self.truth).enumerate() {
            let wanted = &truth[..k.min(truth.len())];
            let share = wanted.last().map_or(1.0, |&last| {
                let matched = self.ranks(query, keys).take(depth).filter(|&rank| rank <= last).count();
                matched.min(wanted.len()) as f64 / wanted.len() as f64
            });
            (sum, squares) = (sum + share, squares + share * share);
        }
        let count = self.truth.len() as f64;
        let mean = sum / count;
        Recall { mean, error: ((squares / count - mean * mean).max(0.0) / count).sqrt() }
    }
}
