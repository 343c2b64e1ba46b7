//! Reviewing a call: handing its auditor the queries that are due, and widening its plan as that says.

use warpline_device::{Resources, Result};

use super::audit::Sampled;
use super::plan::Plan;
use crate::common::sample;
use crate::common::tuning::Tuning;
use crate::recall::marks::picked;
use crate::recall::{self, Budget, Due, LEAST_BATCH, Mark, Request};

/// The share of a search's time that steady audits may take, by the cost model.
const AUDIT_SHARE: f64 = 0.01;
/// A ladder costs about as much as this many walks.
const LADDER_WALKS: f64 = 4.0;
/// A large audit begins with so many queries, which often settle it.
const FIRST_STAGE: usize = 256;
/// The least batch, and the greatest share of exact search's time, for which a walk that may be wasted is tried.
const HOPEFUL_BATCH: usize = 1024;
const HOPEFUL_SHARE: f64 = 0.04;
/// A batch is not searched again for strays that are rarer than one in this many.
const RAREST_STRAYS: usize = 128;

pub(crate) type Auditor = recall::Auditor<Sampled>;

/// The values of the queries at some rising positions, and their seeds if they have any.
pub(crate) type Fetch<'a> = &'a dyn Fn(&[u32]) -> Result<(Vec<f32>, Option<Vec<u32>>)>;

/// The queries of one call that belong to one class.
struct Call<'a> {
    request: Request,
    count: usize,
    marks: &'a [Mark],
    budget: Budget,
    fetch: Fetch<'a>,
}

impl<'a> Plan<'a> {
    /// Its segment's own.
    pub(crate) fn auditor(&self) -> &'a Auditor {
        &self.part.auditor
    }

    pub(crate) fn is_audited(&self) -> bool {
        self.request.is_some()
    }

    /// The plan as far as `auditor` has widened it, for a call of `count` queries.
    pub(crate) fn advised(&self, res: &Resources, auditor: &Auditor, count: usize) -> Self {
        let widening = self.request.map_or(1.0, |request| auditor.widening(&request, count));
        let Some(graph) = self.segment().graph.as_ref().filter(|_| widening > 1.0) else { return self.clone() };
        let (widened, (exact, walk)) = (self.widened(res, widening), self.costs(res, graph));
        // A large batch first tries the graph even if the last was searched exactly, in case its queries are easier.
        let is_worth_a_try = count >= HOPEFUL_BATCH && walk.is_some_and(|walk| walk < HOPEFUL_SHARE * exact);
        if widened.attempts.is_empty() && is_worth_a_try { self.clone() } else { widened }
    }

    /// Tells `auditor` of `count` queries that this plan has searched, and audits those that are due. If they must be
    /// searched again, it returns the plan for that. `marks` are of those that [`picked`] names.
    pub(crate) fn review(
        &self,
        res: &Resources,
        auditor: &Auditor,
        count: usize,
        marks: &[Mark],
        fetch: Fetch,
    ) -> Result<Option<Self>> {
        let Some(request) = self.request.filter(|_| count > 0) else { return Ok(None) };
        let call = Call { request, count, marks, budget: self.budget(res, count), fetch };
        let Due { again, fence, .. } = self.audit_due(res, auditor, call)?;
        let strays = Vec::from_iter((0..marks.len()).filter(|&at| marks[at].distance() > fence));
        if strays.len() * RAREST_STRAYS <= marks.len() {
            return Ok(again.map(|widening| self.widened(res, widening)));
        }
        // Too few to show in the others' audits, they have their own.
        let (request, picks) = (Request { is_stray: true, ..request }, marks.len());
        let position = |&stray: &u32| picked(strays[stray as usize], picks, count) as u32;
        let fetch = &|chosen: &[u32]| fetch(&Vec::from_iter(chosen.iter().map(position)));
        let (marks, budget) = (&Vec::from_iter(strays.iter().map(|&at| marks[at])), self.budget(res, strays.len()));
        // A batch would be searched exactly for the sake of those that wait.
        let budget = Budget { is_urgent: count >= LEAST_BATCH, ..budget };
        let due = self.audit_due(res, auditor, Call { request, count: strays.len(), marks, budget, fetch })?;
        let widening = due.least.max(again.unwrap_or(1.0));
        Ok((widening > self.used()).then(|| self.widened(res, widening)))
    }

    /// The widening at which it searches.
    fn used(&self) -> f64 {
        if self.attempts.is_empty() { f64::INFINITY } else { self.widening }
    }

    fn audit_due(&self, res: &Resources, auditor: &Auditor, call: Call) -> Result<Due> {
        let Call { ref request, count, marks, budget, fetch } = call;
        let mut due = auditor.observe(request, count, marks, budget, self.used());
        let (chosen, step) = (sample::ids(count, due.queries, 6), due.queries.div_ceil(FIRST_STAGE));
        for is_first_stage in [true, false] {
            let stage = (0..).zip(&chosen).filter(|(at, _)| (at % step == 0) == is_first_stage);
            let positions = Vec::from_iter(stage.map(|(_, &position)| position));
            if due.queries > 0 && !positions.is_empty() {
                let pool = auditor.pool(request, &due, self.sampled(fetch(&positions)?));
                if !pool.is_empty() {
                    let records = self.audit(res, pool, due.is_thorough)?;
                    auditor.learn(request, &mut due, records);
                }
            }
        }
        Ok(due)
    }

    fn budget(&self, res: &Resources, count: usize) -> Budget {
        let (tuning, graph) = (Tuning::of(res), self.segment().graph.as_ref().expect("an audited plan has a graph"));
        let (exact, walk) = self.costs(res, graph);
        let call = tuning.call_cost + count as f64 * walk.unwrap_or(exact);
        let audit = tuning.audit_cost / tuning.audit_pool as f64 + exact + LADDER_WALKS * walk.unwrap_or(exact);
        let (pool, records) = (tuning.audit_pool, tuning.audited_queries);
        Budget { earned: AUDIT_SHARE * call / audit, is_urgent: false, pool, records }
    }

    fn sampled(&self, (values, seeds): (Vec<f32>, Option<Vec<u32>>)) -> Vec<Sampled> {
        let sampled = |(at, query): (usize, &[f32])| Sampled {
            ask: self.ask.clone(),
            query: query.to_vec(),
            seed: seeds.as_ref().map(|seeds| seeds[at]),
        };
        values.chunks(self.segment().rows().dim).enumerate().map(sampled).collect()
    }
}
