//! Measuring the recall of neighbours and groups, by exact search for a sample of the rows.

use warpline_device::{Error, Resources, Result};

use super::Question;
use super::collection::Collection;
use super::search::Search;
use super::within::{FIRST_K, next_k};
use crate::common::sample;
use crate::segment::Effort;
use crate::{Groups, Index, Neighbors, SearchParams};

/// Every row is checked while that compares no more pairs than this, and never fewer rows than this.
const CHECKED_PAIRS: usize = 1 << 31;
const LEAST_CHECKED_ROWS: usize = 10_000;

impl Index {
    /// The share of the true neighbours that [`neighbors`](Self::neighbors) or
    /// [`neighbors_within`](Self::neighbors_within) found, counted by distance. Waits for the device.
    ///
    /// Up to 46,000 rows are all searched exactly, and of more, an even sample of 10,000 at least.
    ///
    /// ```
    /// # use warpline_ann::*;
    /// # let res = Resources::new(&Device::auto()?)?;
    /// let index = Index::build(&res, &Matrix::from_host(&res, &[1.0f32, 4.0, 1.0], 1)?, &BuildParams::new(Metric::L2))?;
    /// assert_eq!(index.neighbors_recall(&res, &index.neighbors(&res, &SearchParams::new(1))?)?, 1.0);
    /// assert_eq!(index.groups_recall(&res, &index.groups(&res, &WithinParams::new(0.5))?)?, 1.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn neighbors_recall(&self, res: &Resources, neighbors: &Neighbors) -> Result<f64> {
        let collection = self.collection_of(res, "neighbors", &neighbors.ids, &neighbors.search)?;
        let mut open = sampled(collection.len());
        let (among, metric, csr) = (collection.all(), self.metric(), neighbors.csr());
        let (offsets, values) = (csr.pattern().offsets().to_vec(res)?, csr.values().to_vec(res)?);
        let found = |row: u32| &values[offsets[row as usize] as usize..offsets[row as usize + 1] as usize];
        let (within, mut k) = match neighbors.question {
            Question::Nearest(k) => (None, k + 1),
            Question::Within(distance) => (Some(metric.sign() * distance), FIRST_K),
            Question::Queries => return Err(Error::invalid("neighbors", "are of other queries, not of the rows")),
        };
        let (mut matched, mut wanted) = (0, 0);
        while !open.is_empty() {
            let search = Search {
                collection: &collection,
                among: &among,
                queries: None,
                k,
                effort: Effort::Exact,
                method: Default::default(),
                within,
            };
            let mut full = Vec::new();
            search.for_each(res, &open, |row, ids, distances| {
                if within.is_some() && ids.len() == k && k < collection.len() {
                    full.push(row);
                    return Ok(());
                }
                let others = ids.iter().zip(distances).filter(|&(&id, _)| id != u64::from(row));
                let others = others.take(if within.is_some() { k } else { k - 1 });
                let (count, limit) = others.fold((0, 0.0), |(count, _), (_, last)| (count + 1, metric.sign() * last));
                let is_match = |&distance: &&f32| metric.sign() * distance <= limit.max(metric.resolution());
                (matched, wanted) = (matched + found(row).iter().filter(is_match).count().min(count), wanted + count);
                Ok(())
            })?;
            (open, k) = (full, next_k(k).min(collection.len()));
        }
        Ok(share(matched, wanted))
    }

    /// The share of the pairs within the distance whose rows [`groups`](Self::groups) put together. It looks at the rows
    /// that [`neighbors_recall`](Self::neighbors_recall) does, and at up to 16 pairs of each. Waits for the device.
    pub fn groups_recall(&self, res: &Resources, groups: &Groups) -> Result<f64> {
        let collection = self.collection_of(res, "groups", groups.ids(), &groups.params.search)?;
        let (rows, firsts) = (sampled(collection.len()), groups.firsts());
        let (among, params, mut joined, mut pairs) = (collection.all(), groups.params.clone().exact(), 0, 0);
        params.search(&collection, &among, None, FIRST_K + 1).for_each(res, &rows, |row, near, _| {
            for &other in near.iter().filter(|&&other| other != u64::from(row)).take(FIRST_K) {
                (joined, pairs) = (joined + usize::from(firsts[other as usize] == firsts[row as usize]), pairs + 1);
            }
            Ok(())
        })?;
        Ok(share(joined, pairs))
    }

    /// The rows that `search` allows, which must have these `ids`.
    pub(super) fn collection_of(
        &self,
        res: &Resources,
        name: &'static str,
        ids: &[u64],
        search: &SearchParams,
    ) -> Result<Collection> {
        let collection = Collection::new(res, self.snapshot(), &search.clone().exact())?;
        if collection.ids() != ids {
            return Err(Error::invalid(name, "are of another index, or of this one before a change; find them again"));
        }
        Ok(collection)
    }
}

/// The positions to check, of so many rows.
fn sampled(rows: usize) -> Vec<u32> {
    sample::ids(rows, LEAST_CHECKED_ROWS.max(CHECKED_PAIRS / rows.max(1)), 8)
}

/// With nothing to find, it is 1.
fn share(part: usize, whole: usize) -> f64 {
    if whole == 0 { 1.0 } else { part as f64 / whole as f64 }
}
