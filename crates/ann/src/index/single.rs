//! Searching for single queries, from the host to the host, with the shortest wait.

use warpline_device::{Buffer, Error, Resources, Result};

use super::search::check_len;
use crate::params::Filters;
use crate::rows::Rows;
use crate::segment::{Plan, Shape};
use crate::snapshot::{Snapshot, check_dim};
use crate::{Filter, Hit, Index, SearchParams};

impl Index {
    /// Finds the nearest rows of one query, nearest first: k of them, or as many as there are. Waits for the device.
    ///
    /// A GPU gives the query a whole block of threads, which follow several nodes at a time. So the hits may differ from
    /// those of [`search`](Self::search), at the same recall. They are those that a [`Searcher`](crate::Searcher) gives.
    ///
    /// ```
    /// # use warpline_ann::*;
    /// # let res = Resources::new(&Device::auto()?)?;
    /// let index = Index::build(&res, &Matrix::from_host(&res, &[0.0f32, 1.0, 5.0], 1)?, &BuildParams::new(Metric::L2))?;
    /// let hits = index.search_one(&res, &[4.0], &SearchParams::new(2))?;
    /// assert_eq!((hits[0].id, hits[0].distance, hits[1].id), (2, 1.0, 1));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn search_one(&self, res: &Resources, query: &[f32], params: &SearchParams) -> Result<Vec<Hit>> {
        check_single(self, query, params)?;
        Ok(self.snapshot().search_singles(res, query, params)?.remove(0))
    }
}

pub(crate) fn check_single(index: &Index, query: &[f32], params: &SearchParams) -> Result<()> {
    params.check()?;
    check_dim(index.dim(), query.len())?;
    if !query.iter().fold(true, |finite, value| finite & value.is_finite()) {
        return Err(Error::not_finite("queries", 0));
    }
    filter_of(params).map(drop)
}

fn filter_of(params: &SearchParams) -> Result<Option<&Filter>> {
    match &params.filters {
        Filters::Shared(filter) => Ok(filter.as_ref()),
        Filters::Each(filters) => check_len("the filters", filters.len(), 1, 1).map(|()| filters[0].as_ref()),
    }
}

impl Snapshot {
    /// The hits of queries that have each passed [`check_single`].
    pub(crate) fn search_singles(
        &self,
        res: &Resources,
        queries: &[f32],
        params: &SearchParams,
    ) -> Result<Vec<Vec<Hit>>> {
        let (dim, sign) = (self.settings.dim, self.settings.params.metric.sign());
        let _span = tracing::debug_span!("search_one", queries = queries.len() / dim, k = params.k).entered();
        let mut hits = vec![Vec::new(); queries.len() / dim];
        self.with_plans(res, params, filter_of(params)?, Shape::Single, |plans| {
            self.slicing(res, params.k).run(res, 0..hits.len(), |batch| {
                let on_device = Buffer::from_host(res, &queries[batch.start * dim..batch.end * dim])?;
                let hits = &mut hits[batch];
                hits.iter_mut().for_each(Vec::clear);
                append_hits(res, plans, Rows::of_floats(on_device.view(), dim), hits)?;
                if plans.len() > 1 {
                    for hits in hits {
                        hits.sort_by(|a, b| (sign * a.distance).total_cmp(&(sign * b.distance)));
                        hits.truncate(params.k);
                    }
                }
                Ok(())
            })
        })?;
        Ok(hits)
    }
}

/// Queues every segment's search, and then waits once for all their keys.
fn append_hits(res: &Resources, plans: &[Plan], queries: Rows, hits: &mut [Vec<Hit>]) -> Result<()> {
    let started = plans.iter().map(|plan| Ok(plan.start(res, queries)?.buffer)).collect::<Result<Vec<_>>>()?;
    let mut keys = match &started[..] {
        [only] => only.to_vec(res)?,
        several => {
            let mut all = Buffer::with_capacity(res, several.iter().map(Buffer::len).sum())?;
            several.iter().try_for_each(|keys| all.extend_from(res, keys.view()))?;
            all.to_vec(res)?
        }
    };
    let mut rest = &mut keys[..];
    for (plan, started) in plans.iter().zip(&started) {
        let (own, later) = rest.split_at_mut(started.len());
        plan.finish(res, queries, own, hits)?;
        rest = later;
    }
    Ok(())
}
