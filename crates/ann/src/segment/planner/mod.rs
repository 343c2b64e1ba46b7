//! The query planner: the one place that chooses between flat search, the graph and IVF, and sets the effort.

mod choice;
mod cost;
mod effort;

use std::f64::consts::SQRT_2;
use std::sync::Arc;

use warpline_device::Resources;

pub(crate) use self::effort::Effort;
pub use self::effort::SearchMethod;
use super::joint::Later;
use super::selection::Selection;
use super::{Auditor, Segment, SegmentCore};
use crate::Method;
use crate::graph::{Attempt, Graph, MAX_BEAM, MOST_CALIBRATED_K};
use crate::ivf::{Ivf, Probing};
use crate::recall::Workload;

/// The first attempt reaches this many standard deviations past where a random filter would put the k-th allowed node.
const MARGIN: f64 = 2.0;
/// Each further attempt reaches this many times as far.
const GROWTH: usize = 3;
/// An audit alone can vouch for a recall up to this.
const MOST_AUDITED_RECALL: f64 = 0.995;
/// A scan that may miss fewer hits than this, or that audits have widened, also re-ranks more: the codes may be to blame.
const USUAL_MISSES: f64 = 0.05;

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
    /// Present if the next segment is searched in the same scan.
    pub later: Option<Later>,
    pub k: usize,
    pub effort: Effort,
    /// The method that was asked for, and whether this search for a recall is planned by IVF.
    pub method: SearchMethod,
    pub is_ivf: bool,
    pub goal: Goal,
    /// Only hits as near as this matter, and any k of them will do. A dot product is negated.
    pub within: Option<f32>,
    /// Whether the queries are rows of the index.
    pub own_rows: bool,
}

impl Request {
    pub(crate) fn nearest(
        selection: Option<Arc<Selection>>,
        k: usize,
        (effort, method): (Effort, SearchMethod),
        goal: Goal,
    ) -> Self {
        let is_ivf = method == SearchMethod::Ivf;
        Self { selection, later: None, k, effort, method, is_ivf, goal, within: None, own_rows: false }
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        let fields = |request: &Self| {
            let later = request.later.as_ref().and_then(|later| later.selection.as_ref());
            (
                [request.selection.as_ref(), later].map(|own| own.map(Arc::as_ptr)),
                request.k,
                request.effort,
                request.goal,
                request.within,
            )
        };
        fields(self) == fields(other)
    }
}

#[derive(Clone)]
pub(crate) struct Plan<'a> {
    pub(super) segment: &'a Segment,
    /// The segment's own, or else that of its joint with the next.
    pub auditor: &'a Auditor,
    pub(super) request: Request,
    /// The factor on the calibrated effort.
    pub(super) widening: f64,
    /// The beam searches to try in turn. Exact search serves a query for which all fall short.
    pub(super) attempts: Vec<Attempt>,
    /// Present, in place of any beam search, if it scans lists.
    pub(super) probing: Option<Probing>,
    /// Present if the calibration alone would not search exactly for a recall, which audits must then confirm.
    pub(super) workload: Option<Workload>,
    pub method: Method,
}

impl Segment {
    /// The plan that the calibration alone gives.
    pub(crate) fn plan(&self, res: &Resources, request: Request) -> Plan<'_> {
        let plan = self.plan_at(res, request, 1.0);
        let (Effort::Recall(recall), false) = (plan.request.effort, plan.is_exact()) else { return plan };
        let Request { k, within, is_ivf, goal, .. } = plan.request;
        let is_by_block = goal == Goal::Latency && !is_ivf && res.device().is_gpu();
        let share = plan.allowed_share();
        // No filter shares its audits with a search of all the rows.
        let is_filtered = plan.allowed_rows() < self.len();
        let share = if is_filtered || share < 0.75 { share } else { 1.0 };
        Plan { workload: Some(Workload { k, recall, share, is_ivf, is_by_block, within, is_outlier: false }), ..plan }
    }

    /// The beam for a workload with no filter, at this widening.
    pub(crate) fn beam_for(&self, workload: &Workload, widening: f64) -> Option<usize> {
        widen(self.calibration.beam_for(workload.k, workload.recall)?, widening)
    }

    /// Likewise, the probes.
    pub(crate) fn probes_for(&self, &Workload { k, recall, .. }: &Workload, widening: f64) -> Option<usize> {
        let ivf = &self.core.graph.as_ref()?.ivf;
        self.probing_for(ivf, k, recall, widening).map(|probing| ivf.shape.probes(probing.strips))
    }

    fn probing_for(&self, ivf: &Ivf, k: usize, recall: f64, widening: f64) -> Option<Probing> {
        // Where nothing was measured, the audits start from the least budget.
        let is_unmeasured = k > MOST_CALIBRATED_K || self.calibration.strips.is_empty();
        let least = (is_unmeasured && recall <= MOST_AUDITED_RECALL).then_some(k);
        let strips = self.calibration.strips.effort_for(k, recall).or(least)?.min(ivf.shape.strips) as f64 * widening;
        let care = (widening * (USUAL_MISSES / (1.0 - recall)).max(1.0)).sqrt();
        // A step past all the lists, no further one can help.
        (strips < SQRT_2 * ivf.shape.strips as f64).then(|| ivf.probing(k, strips.ceil() as usize, care))?
    }

    pub(super) fn plan_at(&self, res: &Resources, request: Request, widening: f64) -> Plan<'_> {
        let (auditor, attempts, method) = (&*self.auditor, Vec::new(), Method::Exact);
        let mut plan =
            Plan { segment: self, auditor, request, widening, attempts, probing: None, workload: None, method };
        let Some(graph) = &self.core.graph else { return plan };
        let (k, nodes, mut care) = (plan.request.k, graph.nodes(), 1.0);
        let mut reach = match plan.selection().map(Selection::allowed_nodes) {
            None => k,
            Some(Some(allowed_nodes)) if allowed_nodes.len > k => {
                first_reach(k, allowed_nodes.len as f64 / nodes as f64)
            }
            Some(_) => return plan,
        };
        if let Some(probing) = plan.probing_for(res, &graph.ivf) {
            let method = Method::Ivf { probes: graph.ivf.shape.probes(probing.strips), partly_exact: false };
            return Plan { probing: Some(probing), method, ..plan };
        }
        while let Some(beam) = plan.beam_for(res, reach, care) {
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

    /// It must have one, as every plan does that is audited or not exact.
    pub(super) fn graph(&self) -> &'a Graph {
        self.core().graph.as_ref().expect("the segment has a graph")
    }

    pub(super) fn selection(&self) -> Option<&Selection> {
        self.request.selection.as_deref()
    }

    /// Whether a search for a recall is planned by IVF, even if it has come to be exact.
    pub(crate) fn is_ivf(&self) -> bool {
        self.request.is_ivf
    }

    /// If not, its keys are of nodes.
    pub(super) fn is_exact(&self) -> bool {
        self.method == Method::Exact
    }

    /// Whether no query can come to exact search.
    pub(crate) fn is_never_exact(&self) -> bool {
        self.probing.is_some() || (self.request.selection.is_none() && !self.is_exact())
    }

    fn allowed_rows(&self) -> usize {
        self.selection().map_or(self.core().len(), Selection::len)
    }

    pub(super) fn allowed_share(&self) -> f64 {
        self.allowed_rows() as f64 / self.core().len() as f64
    }

    /// The same search at another widening.
    pub(super) fn widened(&self, res: &Resources, widening: f64) -> Self {
        Self {
            workload: self.workload,
            auditor: self.auditor,
            ..self.segment.plan_at(res, self.request.clone(), widening)
        }
    }

    /// The scan that it asks for, unless exact search is needed or quicker.
    fn probing_for(&self, res: &Resources, ivf: &Ivf) -> Option<Probing> {
        let Request { k, method, is_ivf, .. } = self.request;
        match self.request.effort {
            Effort::Probes(probes) => ivf.probing(k, ivf.shape.strips_of(probes), 1.0),
            Effort::Recall(recall) if is_ivf => {
                let is_quick = |probing| k <= MOST_CALIBRATED_K && self.scan_beats_exact(res, probing);
                let probing = self.segment.probing_for(ivf, k, recall, self.widening)?;
                (method == SearchMethod::Ivf || is_quick(probing)).then_some(probing)
            }
            _ => None,
        }
    }

    /// The beam for the nearest `reach` nodes, unless exact search is needed or quicker. `care` divides the share of
    /// them that may be missed.
    fn beam_for(&self, res: &Resources, reach: usize, care: f64) -> Option<usize> {
        let k = self.request.k;
        match self.request.effort {
            Effort::Recall(recall) if !self.request.is_ivf => {
                let recall = if care == 1.0 { recall } else { 1.0 - (1.0 - recall) / care };
                let mut beam = self.segment.calibration.beam_for(reach, recall);
                // The calibration is for searches from afar. One from its own node may need less, as the audit will show.
                if self.request.own_rows && recall <= MOST_AUDITED_RECALL {
                    beam = Some(beam.unwrap_or(usize::MAX).min(2 * reach + 8));
                }
                let is_stated = self.request.method == SearchMethod::Graph;
                widen(beam?, self.widening).filter(|&beam| is_stated || self.beam_beats_exact(res, beam))
            }
            Effort::Beam(beam) => Some(beam.max(k).saturating_mul(reach).div_ceil(k)).filter(|&beam| beam <= MAX_BEAM),
            _ => None,
        }
    }
}

/// `None` if no beam is that wide.
fn widen(beam: usize, widening: f64) -> Option<usize> {
    Some((beam as f64 * widening).ceil() as usize).filter(|&beam| beam <= MAX_BEAM)
}

/// How many of the nearest nodes nearly always hold `k` allowed ones, if a random `share` is allowed.
fn first_reach(k: usize, share: f64) -> usize {
    let (k, refused) = (k as f64, 1.0 - share);
    ((k + MARGIN * (k * refused).sqrt() + refused) / share).ceil() as usize
}
