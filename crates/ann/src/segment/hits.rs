//! The result of a search.

use std::fmt;

use warpline_device::{Buffer, Error, Resources, Result, View};

use super::emit::Sink;
use crate::Metric;
use crate::common::Scratch;

/// How a search was done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Each query was compared with every row.
    Exact,
    /// The graph was searched, for the first of the segments and filters that were not searched exactly.
    #[non_exhaustive]
    Graph {
        /// The candidates kept for each query: the most, where segments or filters differ.
        beam: usize,
        /// Whether some other segment, or the queries of some other filter, were searched exactly.
        partly_exact: bool,
    },
    /// Inverted lists were scanned, for the first of the segments and filters that were not searched exactly.
    #[non_exhaustive]
    Ivf {
        /// Each query scanned as many rows as this many lists hold on average: the most, where segments or filters differ.
        probes: usize,
        /// Whether some other segment, or the queries of some other filter, were searched exactly.
        partly_exact: bool,
    },
}

impl Method {
    /// How a search was done whose parts were done in these ways.
    pub(crate) fn of_all(methods: impl IntoIterator<Item = Self>) -> Self {
        methods.into_iter().reduce(Self::with).unwrap_or(Self::Exact)
    }

    fn with(mut self, later: Self) -> Self {
        let is_partly_exact =
            |method| !matches!(method, Self::Graph { partly_exact: false, .. } | Self::Ivf { partly_exact: false, .. });
        let is_partly_exact = is_partly_exact(self) || is_partly_exact(later);
        match (&mut self, later) {
            (Self::Exact, _) => self = later,
            (Self::Graph { beam: most, .. }, Self::Graph { beam: effort, .. })
            | (Self::Ivf { probes: most, .. }, Self::Ivf { probes: effort, .. }) => *most = effort.max(*most),
            _ => {}
        }
        if let Self::Graph { partly_exact, .. } | Self::Ivf { partly_exact, .. } = &mut self {
            *partly_exact = is_partly_exact;
        }
        self
    }
}

/// One of a single query's nearest rows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The row's label, or else its number.
    pub id: u64,
    /// The true distance, rounded to f32.
    pub distance: f32,
}

/// The k nearest rows of each query, nearest first, with ties in the order in which the rows were added.
pub struct Hits {
    ids: Buffer<u64>,
    distances: Buffer<f32>,
    k: usize,
    metric: Metric,
    method: Method,
}

impl Hits {
    /// The id of a hit past the last row. Its distance is infinite: negative for [`Metric::Dot`].
    pub const MISSING: u64 = u64::MAX;

    pub(crate) fn scratch(res: &Resources, queries: usize, k: usize, metric: Metric) -> Result<Self> {
        let too_many = || Error::invalid("k", format!("is {k}: that many hits for {queries} queries cannot be held"));
        let len = queries.checked_mul(k).ok_or_else(too_many)?;
        Ok(Self {
            ids: Buffer::scratch(res, len)?,
            distances: Buffer::scratch(res, len)?,
            k,
            metric,
            method: Method::Exact,
        })
    }

    pub(crate) fn found_by(self, method: Method) -> Self {
        Self { method, ..self }
    }

    pub(crate) fn sink(&mut self) -> Sink<'_> {
        Sink { ids: self.ids.view_mut(), distances: self.distances.view_mut(), k: self.k, metric: self.metric }
    }

    /// The hits for each query.
    pub fn k(&self) -> usize {
        self.k
    }

    /// The number of queries.
    pub fn queries(&self) -> usize {
        self.ids.len() / self.k
    }

    /// The rows' labels, or else their numbers: k for the first query, then k for the next.
    pub fn ids(&self) -> View<'_, u64> {
        self.ids.view()
    }

    /// The true distance of each hit, rounded to f32.
    pub fn distances(&self) -> View<'_, f32> {
        self.distances.view()
    }

    /// The [`ids`](Self::ids) and the [`distances`](Self::distances), with no copy, to keep or to hand to another library.
    pub fn into_buffers(self) -> (Buffer<u64>, Buffer<f32>) {
        (self.ids, self.distances)
    }

    /// How the search was done. It is [`Method::Exact`] only if all of it was.
    pub fn method(&self) -> Method {
        self.method
    }

    /// The share of `truth` that these hits match. Waits for the device.
    ///
    /// It is counted by distance: any row as near as the last true one is a match. With nothing to find, it is 1.
    pub fn recall(&self, res: &Resources, truth: &Self) -> Result<f64> {
        let goal = |hits: &Self| format!("{} {} hits for each of {} queries", hits.k, hits.metric, hits.queries());
        if goal(self) != goal(truth) {
            return Err(Error::invalid("truth", format!("has {}, and the search has {}", goal(truth), goal(self))));
        }
        let (found, wanted) = (self.present_distances(res)?, truth.present_distances(res)?);
        let (mut matched, mut total) = (0, 0);
        for (found, wanted) in found.chunks(self.k).zip(wanted.chunks(self.k)) {
            let count = wanted.iter().flatten().count();
            let Some(last) = wanted.iter().flatten().last() else { continue };
            let limit = last.max(self.metric.resolution());
            matched += found.iter().flatten().filter(|&&distance| distance <= limit).count().min(count);
            total += count;
        }
        Ok(if total == 0 { 1.0 } else { matched as f64 / total as f64 })
    }

    /// Distances for which less is nearer, with `None` for a missing hit.
    fn present_distances(&self, res: &Resources) -> Result<Vec<Option<f32>>> {
        let hits = self.ids.to_vec(res)?.into_iter().zip(self.distances.to_vec(res)?);
        Ok(hits.map(|(id, distance)| (id != Self::MISSING).then_some(distance * self.metric.sign())).collect())
    }
}

impl fmt::Debug for Hits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hits")
            .field("queries", &self.queries())
            .field("k", &self.k)
            .field("method", &self.method)
            .finish()
    }
}
