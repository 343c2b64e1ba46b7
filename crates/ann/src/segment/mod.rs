//! A segment: rows that were built together, and never change. A [`Part`] is one with what can change about it.

mod copies;
mod ids;
mod plan;
mod search;
pub(crate) mod selection;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use warpline_device::{Resources, Result};

use self::copies::Copies;
pub(crate) use self::copies::chain;
pub(crate) use self::ids::{Ids, Repeat};
pub(crate) use self::plan::{Plan, Shape};
use self::selection::Selection;
use crate::BuildParams;
use crate::codes::frame::FrameSample;
use crate::exact::Exact;
use crate::graph::{Calibration, Graph};
use crate::rows::Rows;
use crate::sets::{Bits, RowSet};
use crate::survey::survey;
use crate::vectors::Vectors;

/// A number that no other call in this process returns.
pub(crate) fn serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

/// It has at least one row.
pub(crate) struct Segment {
    pub serial: u64,
    pub vectors: Vectors,
    pub ids: Ids,
    pub exact: Exact,
    pub graph: Option<Graph>,
    copies: Option<Copies>,
}

impl Segment {
    pub(crate) fn new(res: &Resources, vectors: Vectors, ids: Ids, exact: Exact, graph: Option<Graph>) -> Result<Self> {
        let next_copy = graph.as_ref().and_then(Graph::next_copy).map(|next| next.to_vec(res)).transpose()?;
        Ok(Self { serial: serial(), vectors, ids, exact, graph, copies: next_copy.map(Copies::new) })
    }

    pub(crate) fn rows(&self) -> Rows<'_> {
        self.vectors.rows()
    }

    pub(crate) fn len(&self) -> usize {
        self.rows().len()
    }
}

/// The rows of a segment that have not been deleted.
pub(crate) struct Live {
    pub bits: Bits,
    pub selection: Arc<Selection>,
}

#[derive(Clone)]
pub(crate) struct Part {
    pub segment: Arc<Segment>,
    pub calibration: Arc<Calibration>,
    /// Absent while every row is live.
    pub live: Option<Arc<Live>>,
}

impl Part {
    pub(crate) fn new(segment: Segment, calibration: Calibration) -> Self {
        Self { segment: Arc::new(segment), calibration: Arc::new(calibration), live: None }
    }

    /// Checks the vectors, of which there is at least one, and builds on them. `edges` are as [`Graph::build`] takes them.
    pub(crate) fn build(
        res: &Resources,
        vectors: Vectors,
        ids: Ids,
        params: &BuildParams,
        edges: Option<&[u32]>,
    ) -> Result<Self> {
        let rows = vectors.rows();
        let survey = survey(res, rows)?;
        let sample = FrameSample::take(res, rows)?;
        let exact = Exact::new(res, params.metric, &sample)?;
        let built =
            params.graph.then(|| Graph::build(res, rows, survey, &sample, &exact, params, edges)).transpose()?;
        let (graph, calibration) = built.unzip();
        Ok(Self::new(Segment::new(res, vectors, ids, exact, graph)?, calibration.unwrap_or_default()))
    }

    /// The number of live rows.
    pub(crate) fn len(&self) -> usize {
        self.live.as_ref().map_or(self.segment.len(), |live| live.selection.len())
    }

    /// The live row with this id.
    pub(crate) fn find(&self, id: u64) -> Option<u32> {
        self.segment.ids.find(id).filter(|&row| self.live.as_ref().is_none_or(|live| live.bits.has(row as usize)))
    }

    pub(crate) fn live_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.segment.len()).filter(|&row| self.live.as_ref().is_none_or(|live| live.bits.has(row)))
    }

    /// The same segment, in which only the rows `bits` are live.
    pub(crate) fn keeping(&self, res: &Resources, bits: Bits) -> Result<Self> {
        let selection = Arc::new(Selection::new(res, &self.segment, &RowSet::from_bits(bits.clone()))?);
        Ok(Self { live: Some(Arc::new(Live { bits, selection })), ..self.clone() })
    }

    /// The same segment, calibrated on these queries.
    pub(crate) fn calibrated(&self, res: &Resources, queries: Rows) -> Result<Self> {
        let Segment { graph: Some(graph), exact, .. } = &*self.segment else { return Ok(self.clone()) };
        Ok(Self { calibration: Arc::new(graph.calibrate(res, self.segment.rows(), exact, queries)?), ..self.clone() })
    }
}
