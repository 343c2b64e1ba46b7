//! Choosing among the methods, by what audits have shown of each and by the cost model.

use warpline_device::Resources;

use super::{Effort, Goal, Plan, Request, SearchMethod};
use crate::recall::LEAST_BATCH;
use crate::segment::joint::Later;
use crate::segment::{Auditor, Joint, Segment};

/// The least batch, and the greatest share of exact search's time, for which a search that may be wasted is tried.
const HOPEFUL_BATCH: usize = 1024;
const HOPEFUL_SHARE: f64 = 0.04;
/// A method that has not been audited may need more than its calibration says, and trying it costs a burst of audits.
const UNAUDITED_COST: f64 = 1.15;

impl Segment {
    /// The plan that should serve a call of `count` queries soonest, at the widening that its audits have shown it to need.
    pub(crate) fn best_plan(&self, res: &Resources, request: Request, count: usize) -> Plan<'_> {
        let first = self.plan(res, request);
        let Some(second) = first.alternative(res, count) else { return first.advised(res, &self.auditor, count) };
        let costs = |plan: &Plan| {
            let known = plan.audited_by(res, &self.auditor, count);
            let is_audited = plan.workload.is_some_and(|workload| self.auditor.has_audited(&workload));
            [known.call_cost(res, count) * if is_audited { 1.0 } else { UNAUDITED_COST }, plan.call_cost(res, count)]
        };
        // If both are known to need exact search, the one that is cheaper to try is kept under audit.
        let best = if costs(&second) < costs(&first) { second } else { first };
        best.advised(res, &self.auditor, count)
    }
}

impl Joint {
    /// One plan in place of those for its two segments, if these are they and it should serve `count` queries sooner.
    pub(crate) fn plan<'a>(
        &'a self,
        res: &Resources,
        first: &Plan<'a>,
        second: &Plan,
        count: usize,
    ) -> Option<Plan<'a>> {
        let (Request { effort, method, goal, .. }, selection) = (&first.request, second.request.selection.clone());
        let is_free = matches!(effort, Effort::Recall(_)) && *method != SearchMethod::Graph;
        let is_batch = *goal == Goal::Throughput && count >= LEAST_BATCH;
        let is_bitmap = selection.as_ref().is_none_or(|selection| selection.row_mask().is_some());
        // A scan keeps no more than the first segment has.
        let has_room = first.core().graph.as_ref().is_some_and(|graph| graph.nodes() >= 2 * first.request.k);
        if !(is_free && is_batch && is_bitmap && has_room && second.core().serial == self.later.serial) {
            return None;
        }
        let later = Some(Later { core: self.later.clone(), guests: self.guests.clone(), selection });
        let calibrated = first.segment.plan(res, Request { later, is_ivf: true, ..first.request.clone() });
        let joint = Plan { auditor: &self.auditor, ..calibrated }.audited_by(res, &self.auditor, count);
        let cost = |plan: &Plan| if plan.is_exact() { plan.exact_cost(res) } else { plan.call_cost(res, count) };
        (joint.call_cost(res, count) < cost(first) + cost(second)).then_some(joint)
    }
}

impl Plan<'_> {
    /// The plan as far as `auditor` has widened it, for a call of `count` queries.
    pub(crate) fn advised(&self, res: &Resources, auditor: &Auditor, count: usize) -> Self {
        let known = self.audited_by(res, auditor, count);
        // A large batch is first tried even if the last was searched exactly, in case its queries are easier.
        let is_worth_a_try = known.is_exact()
            && count >= HOPEFUL_BATCH
            && self.query_cost(res).is_some_and(|cost| cost < HOPEFUL_SHARE * self.exact_cost(res));
        if is_worth_a_try { self.clone() } else { known }
    }

    /// A plan by the other method, if that now promises to serve `count` queries sooner. It has yet to be reviewed.
    pub(crate) fn rival(&self, res: &Resources, count: usize) -> Option<Self> {
        let other = self.alternative(res, count)?.audited_by(res, self.auditor, count);
        // Not its own cost, which may be for a few outliers that the other would also have to search again.
        (other.call_cost(res, count) < self.audited_by(res, self.auditor, count).call_cost(res, count)).then_some(other)
    }

    fn audited_by(&self, res: &Resources, auditor: &Auditor, count: usize) -> Self {
        let widening = self.workload.map_or(1.0, |workload| auditor.widening(&workload, count));
        if widening == self.widening { self.clone() } else { self.widened(res, widening) }
    }

    /// The calibrated plan of the other method, if the choice is the planner's. A scan pays only for a batch.
    fn alternative(&self, res: &Resources, count: usize) -> Option<Self> {
        let Request { effort, method, goal, own_rows, is_ivf, .. } = self.request;
        let is_free = matches!(effort, Effort::Recall(_))
            && method == SearchMethod::Auto
            && !own_rows
            && self.request.later.is_none();
        let is_batch = goal == Goal::Throughput && count >= LEAST_BATCH;
        (is_free && is_batch).then(|| self.segment.plan(res, Request { is_ivf: !is_ivf, ..self.request.clone() }))
    }
}
