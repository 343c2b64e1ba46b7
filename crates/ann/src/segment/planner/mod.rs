//! The query planner: the one place that chooses between flat search and the graph, and sets the beam.

mod cost;
mod effort;

use std::sync::Arc;

use warpline_device::Resources;

pub(crate) use self::effort::Effort;
use super::selection::Selection;
use super::{Auditor, Segment, SegmentCore};
use crate::Method;
use crate::graph::{Attempt, Graph, MAX_BEAM};
use crate::recall::Workload;

/// The first attempt reaches this many standard deviations past where a random filter would put the k-th allowed node.
const MARGIN: f64 = 2.0;
/// Each further attempt reaches this many times as far.
const GROWTH: usize = 3;
/// An audit alone can vouch for a recall up to this.
const MOST_AUDITED_RECALL: f64 = 0.995;
/// The least batch, and the greatest share of exact search's time, for which a beam search that may be wasted is tried.
const HOPEFUL_BATCH: usize = 1024;
const HOPEFUL_SHARE: f64 = 0.04;

/// What a search is after.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Goal {
    /// The least work for each query.
    Throughput,
    /// The shortest wait.
    Latency,
}

/// All that a search of one segment is given, but its queries.
#[derive(Clone)]
pub(crate) struct Request {
    /// Absent if every row is allowed.
    pub selection: Option<Arc<Selection>>,
    pub k: usize,
    pub effort: Effort,
    pub goal: Goal,
    /// Only hits as near as this matter, and any k of them will do. A dot product is negated.
    pub within: Option<f32>,
    /// Whether the queries are rows of the index.
    pub own_rows: bool,
}

impl Request {
    pub(crate) fn nearest(selection: Option<Arc<Selection>>, k: usize, effort: Effort, goal: Goal) -> Self {
        Self { selection, k, effort, goal, within: None, own_rows: false }
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        let fields = |request: &Self| {
            (request.selection.as_ref().map(Arc::as_ptr), request.k, request.effort, request.goal, request.within)
        };
        fields(self) == fields(other)
    }
}

#[derive(Clone)]
pub(crate) struct Plan<'a> {
    pub(super) segment: &'a Segment,
    pub(super) request: Request,
    /// The factor on the calibrated beams.
    pub(super) widening: f64,
    /// The beam searches to try in turn. Exact search serves a query for which all fall short.
    pub(super) attempts: Vec<Attempt>,
    /// Present if the calibration alone would search the graph for a recall, which audits must then confirm.
    pub(super) workload: Option<Workload>,
    pub method: Method,
}

impl Segment {
    /// The plan that the calibration alone gives.
    pub(crate) fn plan(&self, res: &Resources, request: Request) -> Plan<'_> {
        let plan = self.plan_at(res, request, 1.0);
        let (Effort::Recall(recall), false) = (plan.request.effort, plan.attempts.is_empty()) else { return plan };
        let is_by_block = plan.request.goal == Goal::Latency && res.device().is_gpu();
        let share = plan.allowed_rows() as f64 / self.core.len() as f64;
        // No filter shares its audits with a search of all the rows.
        let is_filtered = plan.allowed_rows() < self.len();
        let share = if is_filtered || share < 0.75 { share } else { 1.0 };
        let Request { k, within, .. } = plan.request;
        Plan { workload: Some(Workload { k, recall, share, is_by_block, within, is_outlier: false }), ..plan }
    }

    pub(super) fn plan_at(&self, res: &Resources, request: Request, widening: f64) -> Plan<'_> {
        let mut plan =
            Plan { segment: self, request, widening, attempts: Vec::new(), workload: None, method: Method::Exact };
        let Some(graph) = &self.core.graph else { return plan };
        let (k, nodes, mut care) = (plan.request.k, graph.nodes(), 1.0);
        let mut reach = match plan.selection().map(Selection::allowed_nodes) {
            None => k,
            Some(Some(allowed_nodes)) if allowed_nodes.len > k => {
                first_reach(k, allowed_nodes.len as f64 / nodes as f64)
            }
            Some(_) => return plan,
        };
        while let Some(beam) = plan.beam_for(res, graph, reach, care) {
            if plan.attempts.is_empty() {
                plan.method = Method::Graph { beam, partly_exact: false };
            }
            plan.attempts.push(Attempt { k: k.min(nodes), reach: reach.min(nodes), beam: beam.min(nodes) });
            if plan.request.selection.is_none() || reach >= nodes {
                break;
            }
            // The hits of a query that fell short lie at the far end of its reach, where a beam search misses most.
            (reach, care) = (reach * GROWTH, 2.0);
        }
        plan
    }
}

impl<'a> Plan<'a> {
    pub(crate) fn core(&self) -> &'a SegmentCore {
        &self.segment.core
    }

    pub(super) fn selection(&self) -> Option<&Selection> {
        self.request.selection.as_deref()
    }

    /// Whether no query can come to exact search.
    pub(crate) fn is_graph_only(&self) -> bool {
        self.request.selection.is_none() && !self.attempts.is_empty()
    }

    fn allowed_rows(&self) -> usize {
        self.selection().map_or(self.core().len(), Selection::len)
    }

    /// The same search at another widening.
    pub(super) fn widened(&self, res: &Resources, widening: f64) -> Self {
        Self { workload: self.workload, ..self.segment.plan_at(res, self.request.clone(), widening) }
    }

    /// The plan as far as `auditor` has widened it, for a call of `count` queries.
    pub(crate) fn advised(&self, res: &Resources, auditor: &Auditor, count: usize) -> Self {
        let widening = self.workload.map_or(1.0, |workload| auditor.widening(&workload, count));
        let Some(graph) = self.core().graph.as_ref().filter(|_| widening > 1.0) else { return self.clone() };
        let (widened, (exact, beam_search)) = (self.widened(res, widening), self.costs(res, graph));
        // A large batch first tries the graph even if the last was searched exactly, in case its queries are easier.
        let is_worth_a_try =
            count >= HOPEFUL_BATCH && beam_search.is_some_and(|beam_search| beam_search < HOPEFUL_SHARE * exact);
        if widened.attempts.is_empty() && is_worth_a_try { self.clone() } else { widened }
    }

    /// The beam for the nearest `reach` nodes, unless exact search is needed or quicker. `care` divides the share of
    /// them that may be missed.
    fn beam_for(&self, res: &Resources, graph: &Graph, reach: usize, care: f64) -> Option<usize> {
        let k = self.request.k;
        match self.request.effort {
            Effort::Recall(recall) => {
                let recall = if care == 1.0 { recall } else { 1.0 - (1.0 - recall) / care };
                let mut beam = self.segment.calibration.beam_for(reach, recall);
                // The calibration is for searches from afar. One from its own node may need less, as the audit will show.
                if self.request.own_rows && recall <= MOST_AUDITED_RECALL {
                    beam = Some(beam.unwrap_or(usize::MAX).min(2 * reach + 8));
                }
                widen(beam?, self.widening).filter(|&beam| self.beats_exact(res, graph, beam))
            }
            Effort::Beam(beam) => Some(beam.max(k).saturating_mul(reach).div_ceil(k)).filter(|&beam| beam <= MAX_BEAM),
            Effort::Exact => None,
        }
    }
}

/// `None` if no beam is that wide.
pub(crate) fn widen(beam: usize, widening: f64) -> Option<usize> {
    Some((beam as f64 * widening).ceil() as usize).filter(|&beam| beam <= MAX_BEAM)
}

/// How many of the nearest nodes nearly always hold `k` allowed ones, if a random `share` is allowed.
fn first_reach(k: usize, share: f64) -> usize {
    let (k, refused) = (k as f64, 1.0 - share);
    ((k + MARGIN * (k * refused).sqrt() + refused) / share).ceil() as usize
}
