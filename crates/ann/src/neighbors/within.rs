//! "Within a distance", as a search for the k nearest. A query whose k-th hit is within it may have more: it is *full*.

use warpline_device::{Error, Resources, Result};

use super::collection::{Among, Collection};
use super::search::Search;
use crate::graph::MOST_CALIBRATED_K;
use crate::vectors::Rows;
use crate::{Filter, Hits, Method, Metric, SearchMethod, SearchParams};

pub(super) const FIRST_K: usize = 16;

/// The k at which to search the full queries again.
pub(super) fn next_k(k: usize) -> usize {
    if k < MOST_CALIBRATED_K { (8 * k).min(MOST_CALIBRATED_K) } else { 8 * k }
}

/// Which rows count as near. Of [`recall`](Self::recall), [`beam`](Self::beam), [`probes`](Self::probes) and
/// [`exact`](Self::exact), the last call holds.
#[derive(Clone, Debug, PartialEq)]
pub struct WithinParams {
    pub(super) distance: f32,
    pub(super) search: SearchParams,
}

impl WithinParams {
    /// The rows at `distance` or less, at a recall of 0.95. For [`Metric::L2`] it is a squared distance, and for
    /// [`Metric::Dot`] the least product.
    pub fn new(distance: f32) -> Self {
        Self { distance, search: SearchParams::new(1) }
    }

    /// Asks for this share of the pairs within the distance. A pair that is found is always truly within it.
    #[must_use]
    pub fn recall(self, recall: f64) -> Self {
        Self { search: self.search.recall(recall), ..self }
    }

    /// As [`SearchParams::beam`].
    #[must_use]
    pub fn beam(self, beam: usize) -> Self {
        Self { search: self.search.beam(beam), ..self }
    }

    /// As [`SearchParams::probes`].
    #[must_use]
    pub fn probes(self, probes: usize) -> Self {
        Self { search: self.search.probes(probes), ..self }
    }

    /// As [`SearchParams::method`].
    #[must_use]
    pub fn method(self, method: SearchMethod) -> Self {
        Self { search: self.search.method(method), ..self }
    }

    /// Finds every pair.
    #[must_use]
    pub fn exact(self) -> Self {
        Self { search: self.search.exact(), ..self }
    }

    /// Leaves out the rows that `filter` does not allow, as if they were deleted.
    #[must_use]
    pub fn filter(self, filter: &Filter) -> Self {
        Self { search: self.search.filter(filter), ..self }
    }

    /// Refuses what an index with this metric would refuse, so that a mistake can be reported before a long build.
    pub fn check(&self, metric: Metric) -> Result<()> {
        match self.distance {
            distance if distance.is_nan() => Err(Error::invalid("distance", "is NaN, but must be a number")),
            distance if distance < 0.0 && metric != Metric::Dot => {
                Err(Error::invalid("distance", format!("is {distance}, but {metric} is never below 0")))
            }
            _ => self.search.check(),
        }
    }

    /// A search of the rows `among` for the `k` nearest within the distance. With no `queries`, they are the rows.
    pub(super) fn search<'a>(
        &self,
        collection: &'a Collection,
        among: &'a Among,
        queries: Option<Rows<'a>>,
        k: usize,
    ) -> Search<'a> {
        let within = Some(collection.snapshot.settings.params.metric.sign() * self.distance);
        Search { collection, among, queries, k, effort: self.search.effort, method: self.search.method, within }
    }
}

impl Search<'_> {
    /// Gives `take` each of the queries `chosen`, with the positions and distances of those of its hits that are near.
    pub(super) fn for_each(
        &self,
        res: &Resources,
        chosen: &[u32],
        mut take: impl FnMut(u32, &[u64], &[f32]) -> Result<()>,
    ) -> Result<Method> {
        let (sign, within) =
            (self.collection.snapshot.settings.params.metric.sign(), self.within.unwrap_or(f32::INFINITY));
        self.run(res, chosen, |batch, hits| {
            let (ids, distances) = (hits.ids().to_vec(res)?, hits.distances().to_vec(res)?);
            let each = ids.chunks(hits.k()).zip(distances.chunks(hits.k()));
            chosen[batch].iter().zip(each).try_for_each(|(&query, (ids, distances))| {
                let is_near = |&(&id, &distance): &(&u64, &f32)| id != Hits::MISSING && sign * distance <= within;
                let near = ids.iter().zip(distances).take_while(is_near).count();
                take(query, &ids[..near], &distances[..near])
            })
        })
    }
}
