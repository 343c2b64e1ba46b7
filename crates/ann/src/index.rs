//! The index: vectors, what exact search needs to know of them, and the graph.

use std::fmt;

use warpline_device::{Buffer, Error, Matrix, Resources, Result, ViewMut};

use crate::codes::frame::FrameSample;
use crate::emit::Sink;
use crate::exact::Exact;
use crate::graph::Graph;
use crate::keys::{Keys, NO_KEY};
use crate::params::Effort;
use crate::rerank::rerank;
use crate::slices::{BATCH_KEYS, Slicing};
use crate::survey::survey;
use crate::tuning::Tuning;
use crate::vectors::Vectors;
use crate::{AsQueries, BuildParams, Element, Hits, Method, Metric, Queries, SearchParams};

/// Vectors, ready to be searched. Any number of threads may search one index, each with its own [`Resources`].
pub struct Index {
    vectors: Vectors,
    metric: Metric,
    exact: Exact,
    /// Absent if there are no rows, or none was asked for.
    graph: Option<Graph>,
}

impl Index {
    /// Builds an index that shares `vectors`, and calibrates it. Waits for the device.
    ///
    /// A row with a NaN or an infinity is refused, as is a dimension above 16,384.
    pub fn build<T: Element>(res: &Resources, vectors: &Matrix<T>, params: &BuildParams) -> Result<Self> {
        let _span = tracing::debug_span!("build", rows = vectors.rows(), dim = vectors.dim()).entered();
        params.check(vectors.rows(), vectors.dim())?;
        let (vectors, metric) = (T::erase(vectors), params.metric);
        let rows = vectors.rows();
        let survey = survey(res, rows)?;
        let sample = FrameSample::take(res, rows)?;
        let exact = Exact::new(res, metric, &sample)?;
        let graph = params.graph && rows.len() > 0;
        let graph = graph.then(|| Graph::build(res, rows, survey, &sample, &exact, params)).transpose()?;
        Ok(Self { vectors, metric, exact, graph })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.vectors.rows().len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of values in each row.
    pub fn dim(&self) -> usize {
        self.vectors.rows().dim
    }

    /// How nearness is measured.
    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// Finds the nearest rows of each query. A query's hits do not depend on the others in its batch.
    ///
    /// It waits for the GPU to check a [`Matrix`] of queries, and in exact search to learn which need a second pass.
    pub fn search(&self, res: &Resources, queries: &impl AsQueries, params: &SearchParams) -> Result<Hits> {
        let _span = tracing::debug_span!("search", k = params.k).entered();
        params.check()?;
        let queries = self.accept(res, queries)?;
        let mut hits = Hits::scratch(res, queries.len(), params.k, self.metric, self.method(res, params)?)?;
        self.search_by(res, &queries, hits.method(), hits.sink())?;
        Ok(hits)
    }

    /// As [`search`](Self::search), but into the caller's `ids` and `distances`, which hold k for each query.
    /// If it fails midway, some of them may have been written.
    pub fn search_into(
        &self,
        res: &Resources,
        queries: &impl AsQueries,
        params: &SearchParams,
        ids: ViewMut<u64>,
        distances: ViewMut<f32>,
    ) -> Result<Method> {
        params.check()?;
        let queries = self.accept(res, queries)?;
        let (k, method) = (params.k, self.method(res, params)?);
        check_len("ids", ids.len(), queries.len(), k)?;
        check_len("distances", distances.len(), queries.len(), k)?;
        self.search_by(res, &queries, method, Sink { ids, distances, k, metric: self.metric })?;
        Ok(method)
    }

    fn search_by(&self, res: &Resources, queries: &Queries, method: Method, mut sink: Sink) -> Result<()> {
        let (rows, k) = (self.vectors.rows(), sink.k);
        // Each query of a batch has a code, and a few sets of keys that are somewhat longer than k.
        let found = k.min(self.len());
        let item_bytes = 4 * self.dim() + 32 * (found + 32);
        let most = Tuning::of(res).batch_queries.min(BATCH_KEYS / found.max(1));
        Slicing { most, unit: 1, item_bytes }.run(res, 0..queries.len(), |positions| {
            res.report("searching", positions.start, queries.len())?;
            let batch = queries.rows().slice(positions.clone());
            match (method, &self.graph) {
                (Method::Graph { beam }, Some(graph)) => {
                    let keys = graph.search(res, rows, batch, k, beam, None)?.least(res, k)?;
                    sink.emit(res, keys, graph.next_copy(), positions)
                }
                _ => sink.emit(res, self.exact.search(res, rows, batch, k)?, None, positions),
            }
        })?;
        res.report("searching", queries.len(), queries.len())
    }

    /// The beam at which the graph reaches `recall` for `k` hits, or `None` if it was not seen to.
    /// Nothing is measured above k = 1,000.
    pub fn beam_for(&self, k: usize, recall: f64) -> Option<usize> {
        self.graph.as_ref()?.beam_for(k, recall)
    }

    /// Measures recall against beam again, with real queries in place of the index's own rows. Waits for the device.
    ///
    /// Do this when queries come from another source than the rows, such as questions searched against passages.
    /// A thousand or more are best; with few, the measure is uncertain and searches use wider beams.
    pub fn recalibrate(&self, res: &Resources, queries: &impl AsQueries) -> Result<()> {
        let _span = tracing::debug_span!("recalibrate").entered();
        let queries = self.accept(res, queries)?;
        if queries.is_empty() {
            return Err(Error::invalid("queries", "are empty; a calibration needs some, and a thousand are best"));
        }
        match &self.graph {
            Some(graph) => graph.recalibrate(res, self.vectors.rows(), &self.exact, queries.rows()),
            None => Ok(()),
        }
    }

    /// Ranks `k` given rows for each query by their true distances. [`Hits::MISSING`] may stand for a row.
    ///
    /// This turns a ground-truth file into hits for [`Hits::recall`], or re-ranks candidates found elsewhere.
    pub fn score(&self, res: &Resources, queries: &impl AsQueries, ids: &[u64], k: usize) -> Result<Hits> {
        let _span = tracing::debug_span!("score", k).entered();
        SearchParams::new(k).check()?;
        let queries = self.accept(res, queries)?;
        check_len("ids", ids.len(), queries.len(), k)?;
        if let Some(position) = ids.iter().position(|&id| id != Hits::MISSING && id >= self.len() as u64) {
            let problem = format!("there is no row {} among the {} vectors", ids[position], self.len());
            return Err(Error::InvalidData { what: "ids", position, problem });
        }
        const { assert!(Hits::MISSING == NO_KEY) };
        let candidates = Keys { buffer: Buffer::from_host(res, ids)?, width: k };
        let keys = rerank(res, self.metric, self.vectors.rows(), queries.rows(), &candidates)?.least(res, k)?;
        let mut hits = Hits::scratch(res, queries.len(), k, self.metric, Method::Exact)?;
        hits.sink().emit(res, keys, None, 0..queries.len())?;
        Ok(hits)
    }

    fn accept(&self, res: &Resources, queries: &impl AsQueries) -> Result<Queries> {
        let queries = queries.checked(res)?;
        if queries.dim() != self.dim() {
            return Err(Error::DimensionMismatch { expected: self.dim(), found: queries.dim() });
        }
        Ok(queries)
    }

    /// The choice ignores the size of the batch, so that a query's hits do not depend on it.
    fn method(&self, res: &Resources, params: &SearchParams) -> Result<Method> {
        let beam = match (params.effort, &self.graph) {
            (Effort::Beam(_), None) if !self.is_empty() => {
                return Err(Error::invalid("beam", "needs a graph, and this index was built for exact search only"));
            }
            (Effort::Beam(beam), _) => Some(beam.max(params.k)),
            (Effort::Recall(recall), Some(graph)) => {
                graph.beam_for(params.k, recall).filter(|&beam| graph.beats_exact(res, self.vectors.rows(), beam))
            }
            _ => None,
        };
        Ok(beam.map_or(Method::Exact, |beam| Method::Graph { beam }))
    }
}

fn check_len(name: &'static str, len: usize, queries: usize, k: usize) -> Result<()> {
    if queries.checked_mul(k) == Some(len) {
        return Ok(());
    }
    Err(Error::invalid(name, format!("number {len}, which is not {k} for each of {queries} queries")))
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Index");
        fields.field("len", &self.len()).field("dim", &self.dim()).field("metric", &self.metric);
        fields.field("graph", &self.graph).finish()
    }
}
