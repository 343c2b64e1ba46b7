//! What a caller can choose for a build and for a search, and the limits on each.

use std::sync::Arc;

use warpline_device::{Error, Resources, Result};

use crate::tuning::Tuning;
use crate::{ElementType, Filter, Metric};

pub(crate) const MAX_DIM: usize = 16_384;
/// A beam item holds a node in 31 bits.
pub(crate) const MAX_ROWS: usize = (1 << 31) - 1;
/// `prune.cu` and `link.cu` size their shared memory for this.
const MAX_DEGREE: usize = 128;
/// A beam lives in shared memory.
pub(crate) const MAX_BEAM: usize = 4096;

/// A search for a recall is exact in an index of up to this many rows, where a graph saves next to nothing.
const MOST_EXACT_ROWS: usize = 5000;

/// How to build an [`Index`](crate::Index).
#[derive(Clone, Debug)]
pub struct BuildParams {
    pub(crate) metric: Metric,
    pub(crate) degree: usize,
    pub(crate) graph: bool,
    pub(crate) store: Option<ElementType>,
}

impl BuildParams {
    /// A graph index with 32 edges for each row.
    pub fn new(metric: Metric) -> Self {
        Self { metric, degree: 32, graph: true, store: None }
    }

    /// Sets the edges for each row, from 2 to 128. More suit hard data at high recall, and take 4 bytes each.
    #[must_use]
    pub fn degree(self, degree: usize) -> Self {
        Self { degree, ..self }
    }

    /// Builds no graph, so that every search is exact. The build is then one pass over the vectors.
    #[must_use]
    pub fn exact_only(self) -> Self {
        Self { graph: false, ..self }
    }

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
        let is_worth_it = match params.effort.among(rows) {
            Effort::Beam(_) => true,
            // To calibrate a graph, its build searches about this many rows exactly.
            effort => effort.recall() < 1.0 && queries > Tuning::of(res).calibration_rows.min(rows / 8),
        };
        Self { graph: self.graph && is_worth_it, ..self }
    }

    /// Keeps the vectors as this type, in place of their own. [`ElementType::F16`] and [`ElementType::BF16`] halve `f32`
    /// vectors, and distances are then those to the rounded rows. A value that the type cannot hold is refused, and so is
    /// a row that is all below 6.1e-5, where `f16` loses its digits. A build also refuses rows that rounding would blur.
    #[must_use]
    pub fn store(self, element: ElementType) -> Self {
        Self { store: Some(element), ..self }
    }

    /// Refuses what a build of this size would refuse, so that a mistake can be reported before the vectors are read.
    pub fn check(&self, rows: usize, dim: usize) -> Result<()> {
        let degree = self.degree;
        if !(2..=MAX_DEGREE).contains(&degree) {
            return Err(Error::invalid("degree", format!("must be from 2 to {MAX_DEGREE}, not {degree}")));
        }
        if dim == 0 {
            return Err(Error::invalid("dim", "must be at least 1"));
        }
        if dim > MAX_DIM {
            return Err(Error::invalid("vectors", format!("have {dim} dimensions, and the limit is {MAX_DIM}")));
        }
        // A graph's edges are counted in 32 bits.
        let limit = if self.graph { u32::MAX as usize / degree } else { MAX_ROWS };
        if rows > limit {
            let problem = format!("have {rows} rows, and this index holds at most {limit}; split them over several");
            return Err(Error::invalid("vectors", problem));
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Effort {
    Recall(f64),
    Beam(usize),
    Exact,
}

impl Effort {
    /// The recall that it promises.
    pub(crate) fn recall(self) -> f64 {
        match self {
            Self::Recall(recall) => recall,
            Self::Beam(_) => 0.0,
            Self::Exact => 1.0,
        }
    }

    /// How it is met in an index of so many rows.
    pub(crate) fn among(self, rows: usize) -> Self {
        if matches!(self, Self::Recall(_)) && rows <= MOST_EXACT_ROWS { Self::Exact } else { self }
    }
}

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

    /// Walks the graph, keeping this many candidates: from 1 to 4,096. A beam below k is raised to k. Under a filter the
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
