//! What a caller can choose for a search.

use std::sync::Arc;

use warpline_device::{Error, Resources, Result};

use crate::graph::MAX_BEAM;
use crate::segment::Effort;
use crate::{BuildParams, Filter};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Filters {
    /// At most one, for all the queries.
    Shared(Option<Filter>),
    Each(Arc<[Option<Filter>]>),
}

/// What to search for. Of [`recall`](Self::recall), [`beam`](Self::beam) and [`exact`](Self::exact), the last call holds.
#[derive(Clone, Debug, PartialEq)]
pub struct SearchParams {
    pub(crate) k: usize,
    pub(crate) effort: Effort,
    pub(crate) filters: Filters,
}

impl SearchParams {
    /// The recall of a search that names none.
    pub const DEFAULT_RECALL: f64 = 0.95;

    /// The `k` nearest rows of each query, at a recall of 0.95.
    pub fn new(k: usize) -> Self {
        Self { k, effort: Effort::Recall(Self::DEFAULT_RECALL), filters: Filters::Shared(None) }
    }

    /// Asks for this share of the true nearest rows, on average over queries: above 0 and at most 1.
    /// The index audits its queries against exact search, and widens its beam until they get that. The search is exact
    /// where that is quicker, where the graph cannot reach the recall, and in an index of up to 5,000 rows.
    #[must_use]
    pub fn recall(self, recall: f64) -> Self {
        Self { effort: Effort::Recall(recall), ..self }
    }

    /// Searches the graph, keeping this many candidates: from 1 to 4,096. A beam below k is raised to k. Under a filter the
    /// beam is widened to hold about this many allowed rows, and the search is exact if that would pass 4,096.
    #[must_use]
    pub fn beam(self, beam: usize) -> Self {
        Self { effort: Effort::Beam(beam), ..self }
    }

    /// Compares each query with every row.
    #[must_use]
    pub fn exact(self) -> Self {
        Self { effort: Effort::Exact, ..self }
    }

    /// Finds only rows that `filter` allows, at the same recall.
    #[must_use]
    pub fn filter(self, filter: &Filter) -> Self {
        Self { filters: Filters::Shared(Some(filter.clone())), ..self }
    }

    /// Gives each query of the batch its own filter, or none. Queries that share a filter are searched together, so the
    /// time grows with the number of different ones.
    #[must_use]
    pub fn filter_each<'a>(self, filters: impl IntoIterator<Item = Option<&'a Filter>>) -> Self {
        Self { filters: Filters::Each(filters.into_iter().map(Option::<&Filter>::cloned).collect()), ..self }
    }

    /// Refuses what a search would refuse, so that a mistake can be reported before a long build.
    pub fn check(&self) -> Result<()> {
        match self.effort {
            _ if self.k == 0 => Err(Error::invalid("k", "must be at least 1")),
            Effort::Recall(recall) if !(recall > 0.0 && recall <= 1.0) => {
                Err(Error::invalid("recall", format!("must be above 0 and at most 1, not {recall}")))
            }
            Effort::Beam(beam) if !(1..=MAX_BEAM).contains(&beam) => {
                Err(Error::invalid("beam", format!("must be from 1 to {MAX_BEAM}, not {beam}")))
            }
            Effort::Beam(_) if self.k > MAX_BEAM => {
                let problem =
                    format!("is {}, and a beam holds at most {MAX_BEAM} rows; ask for a recall instead", self.k);
                Err(Error::invalid("k", problem))
            }
            _ => Ok(()),
        }
    }
}

impl BuildParams {
    /// Builds no graph if `params` would not repay it, in an index of `rows` that is to serve only so many `queries`.
    ///
    /// ```
    /// # use warpline_ann::*;
    /// # let res = Resources::new(&Device::auto()?)?;
    /// let (vectors, params) = (Matrix::from_host(&res, &[0.0f32, 1.0, 5.0], 1)?, SearchParams::new(2));
    /// let index = Index::build(&res, &vectors, &BuildParams::new(Metric::L2).for_one_search(&res, 3, 1, &params))?;
    /// assert_eq!(index.stats().segments[0].codes, None);
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn for_one_search(self, res: &Resources, rows: usize, queries: usize, params: &SearchParams) -> Self {
        Self { graph: self.graph && params.effort.repays_graph(res, rows, queries), ..self }
    }
}
