//! Choosing how to search one segment.

use std::sync::Arc;

use warpline_device::Resources;

use super::selection::Selection;
use super::{Effort, LiveSegment, Segment};
use crate::Method;
use crate::common::tuning::Tuning;
use crate::flat::compared_values;
use crate::graph::Graph;
use crate::graph::params::MAX_BEAM;
use crate::graph::search::Attempt;
use crate::recall::Request;

/// The first attempt reaches this many standard deviations past where a random filter would put the k-th allowed node.
const MARGIN: f64 = 2.0;
/// Each further attempt reaches this many times as far.
const GROWTH: usize = 3;
/// An audit alone can vouch for a recall up to this.
const MOST_AUDITED_RECALL: f64 = 0.995;

/// What a search is after.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    /// The least work for each query.
    Batch,
    /// The shortest wait.
    Single,
}

/// All that a search of one segment is given, but its queries.
#[derive(Clone)]
pub(crate) struct Ask {
    /// Absent if every row is allowed.
    pub selection: Option<Arc<Selection>>,
    pub k: usize,
    pub effort: Effort,
    pub shape: Shape,
    /// Only hits as near as this matter, and any k of them will do. A dot product is negated.
    pub within: Option<f32>,
    /// Whether the queries are rows of the index.
    pub own_rows: bool,
}

impl Ask {
    pub(crate) fn nearest(selection: Option<Arc<Selection>>, k: usize, effort: Effort, shape: Shape) -> Self {
        Self { selection, k, effort, shape, within: None, own_rows: false }
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        let fields = |ask: &Self| (ask.selection.as_ref().map(Arc::as_ptr), ask.k, ask.effort, ask.shape, ask.within);
        fields(self) == fields(other)
    }
}

#[derive(Clone)]
pub(crate) struct Plan<'a> {
    pub(super) part: &'a LiveSegment,
    pub(super) ask: Ask,
    /// The factor on the calibrated beams.
    pub(super) widening: f64,
    /// The walks to try in turn. Exact search serves a query for which all fall short.
    pub(super) attempts: Vec<Attempt>,
    /// Present if the calibration alone would walk the graph for a recall, which audits must then confirm.
    pub(super) request: Option<Request>,
    pub method: Method,
}

impl LiveSegment {
    /// The plan that the calibration alone gives.
    pub(crate) fn plan(&self, res: &Resources, ask: Ask) -> Plan<'_> {
        let plan = self.plan_at(res, ask, 1.0);
        let (Effort::Recall(recall), false) = (plan.ask.effort, plan.attempts.is_empty()) else { return plan };
        let is_by_block = plan.ask.shape == Shape::Single && res.device().is_gpu();
        let share = plan.allowed_rows() as f64 / self.segment.len() as f64;
        // No filter shares its audits with a search of all the rows.
        let is_filtered = plan.allowed_rows() < self.len();
        let share = if is_filtered || share < 0.75 { share } else { 1.0 };
        let Ask { k, within, .. } = plan.ask;
        Plan { request: Some(Request { k, recall, share, is_by_block, within, is_stray: false }), ..plan }
    }

    pub(super) fn plan_at(&self, res: &Resources, ask: Ask, widening: f64) -> Plan<'_> {
        let mut plan = Plan { part: self, ask, widening, attempts: Vec::new(), request: None, method: Method::Exact };
        let Some(graph) = &self.segment.graph else { return plan };
        let (k, nodes, mut care) = (plan.ask.k, graph.nodes(), 1.0);
        let mut reach = match plan.selection().map(Selection::leads) {
            None => k,
            Some(Some(leads)) if leads.len > k => first_reach(k, leads.len as f64 / nodes as f64),
            Some(_) => return plan,
        };
        while let Some(beam) = plan.beam_for(res, graph, reach, care) {
            if plan.attempts.is_empty() {
                plan.method = Method::Graph { beam, partly_exact: false };
            }
            plan.attempts.push(Attempt { k: k.min(nodes), reach: reach.min(nodes), beam: beam.min(nodes) });
            if plan.ask.selection.is_none() || reach >= nodes {
                break;
            }
            // The hits of a query that fell short lie at the far end of its reach, where a walk misses most.
            (reach, care) = (reach * GROWTH, 2.0);
        }
        plan
    }
}

impl<'a> Plan<'a> {
    pub(crate) fn segment(&self) -> &'a Segment {
        &self.part.segment
    }

    pub(super) fn selection(&self) -> Option<&Selection> {
        self.ask.selection.as_deref()
    }

    /// Whether no query can come to exact search.
    pub(crate) fn only_walks(&self) -> bool {
        self.ask.selection.is_none() && !self.attempts.is_empty()
    }

    fn allowed_rows(&self) -> usize {
        self.selection().map_or(self.segment().len(), Selection::len)
    }

    /// The same search at another widening.
    pub(super) fn widened(&self, res: &Resources, widening: f64) -> Self {
        Self { request: self.request, ..self.part.plan_at(res, self.ask.clone(), widening) }
    }

    /// Nanoseconds for each query of a large batch: by exact search, and by the first walk, if there is one.
    pub(super) fn costs(&self, res: &Resources, graph: &Graph) -> (f64, Option<f64>) {
        let exact = graph.exact_cost(res, compared_values(self.allowed_rows(), self.segment().rows().dim));
        (exact, self.attempts.first().map(|attempt| graph.walk_cost(res, attempt.beam)))
    }

    /// The beam for the nearest `reach` nodes, unless exact search is needed or quicker. `care` divides the share of
    /// them that may be missed.
    fn beam_for(&self, res: &Resources, graph: &Graph, reach: usize, care: f64) -> Option<usize> {
        let k = self.ask.k;
        match self.ask.effort {
            Effort::Recall(recall) => {
                let recall = if care == 1.0 { recall } else { 1.0 - (1.0 - recall) / care };
                let mut beam = self.part.calibration.beam_for(reach, recall);
                // The calibration is for walks from afar. One from its own node may need less, as the audit will show.
                if self.ask.own_rows && recall <= MOST_AUDITED_RECALL {
                    beam = Some(beam.unwrap_or(usize::MAX).min(2 * reach + 8));
                }
                widen(beam?, self.widening).filter(|&beam| self.beats_exact(res, graph, beam))
            }
            Effort::Beam(beam) => Some(beam.max(k).saturating_mul(reach).div_ceil(k)).filter(|&beam| beam <= MAX_BEAM),
            Effort::Exact => None,
        }
    }

    fn beats_exact(&self, res: &Resources, graph: &Graph, beam: usize) -> bool {
        let values = compared_values(self.allowed_rows(), self.segment().rows().dim);
        let (tuning, walk) = (Tuning::of(res), graph.walk_cost(res, beam));
        match self.ask.shape {
            Shape::Batch => walk < graph.exact_cost(res, values),
            Shape::Single => {
                tuning.single_place_cost.map_or(walk, |cost| beam as f64 * cost)
                    < values as f64 * tuning.single_exact_cost
            }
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
