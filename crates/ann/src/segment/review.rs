//! Reviewing a call: handing its auditor the queries that are due, and widening its plan as that says.

use warpline_device::{Resources, Result};

use super::audit::AuditQuery;
use super::planner::Plan;
use crate::common::{Tuning, sample};
use crate::recall::{self, Budget, Due, LEAST_BATCH, Signature, Workload, picked};

/// The share of a search's time that steady audits may take, by the cost model.
const AUDIT_SHARE: f64 = 0.01;
/// A sweep costs about as much as this many searches.
const SWEEP_SEARCHES: f64 = 4.0;
/// A large audit begins with so many queries, which often settle it.
const FIRST_STAGE: usize = 256;
/// A batch is not searched again for outliers that are rarer than one in this many.
const RAREST_OUTLIERS: usize = 128;

pub(crate) type Auditor = recall::Auditor<AuditQuery>;

/// The values of the queries at some rising positions, and their seeds if they have any.
pub(crate) type Fetch<'a> = &'a dyn Fn(&[u32]) -> Result<(Vec<f32>, Option<Vec<u32>>)>;

/// The queries of one call that belong to one class.
struct Call<'a> {
    workload: Workload,
    count: usize,
    signatures: &'a [Signature],
    budget: Budget,
    fetch: Fetch<'a>,
}

impl Plan<'_> {
    pub(crate) fn is_audited(&self) -> bool {
        self.workload.is_some()
    }

    /// Tells `auditor` of `count` queries that this plan has searched, and audits those that are due. If they must be
    /// searched again, it returns the plan for that. `signatures` are of those that [`picked`] names.
    pub(crate) fn review(
        &self,
        res: &Resources,
        auditor: &Auditor,
        count: usize,
        signatures: &[Signature],
        fetch: Fetch,
    ) -> Result<Option<Self>> {
        let Some(workload) = self.workload.filter(|_| count > 0) else { return Ok(None) };
        let call = Call { workload, count, signatures, budget: self.budget(res, count), fetch };
        let Due { again, fence, .. } = self.audit_due(res, auditor, call)?;
        let outliers = Vec::from_iter((0..signatures.len()).filter(|&at| signatures[at].distance() > fence));
        if outliers.len() * RAREST_OUTLIERS <= signatures.len() {
            return Ok(again.map(|widening| self.widened(res, widening)));
        }
        // Too few to show in the others' audits, they have their own.
        let (workload, picks) = (Workload { is_outlier: true, ..workload }, signatures.len());
        let position = |&outlier: &u32| picked(outliers[outlier as usize], picks, count) as u32;
        let fetch = &|chosen: &[u32]| fetch(&Vec::from_iter(chosen.iter().map(position)));
        let (signatures, budget) =
            (&Vec::from_iter(outliers.iter().map(|&at| signatures[at])), self.budget(res, outliers.len()));
        // A batch would be searched exactly for the sake of those that wait.
        let budget = Budget { is_urgent: count >= LEAST_BATCH, ..budget };
        let due = self.audit_due(res, auditor, Call { workload, count: outliers.len(), signatures, budget, fetch })?;
        let widening = due.least.max(again.unwrap_or(1.0));
        Ok((widening > self.used()).then(|| self.widened(res, widening)))
    }

    /// The widening at which it searches.
    fn used(&self) -> f64 {
        if self.is_exact() { f64::INFINITY } else { self.widening }
    }

    fn audit_due(&self, res: &Resources, auditor: &Auditor, call: Call) -> Result<Due> {
        let Call { ref workload, count, signatures, budget, fetch } = call;
        let mut due = auditor.observe(workload, count, signatures, budget, self.used());
        let (chosen, step) = (sample::ids(count, due.queries, 6), due.queries.div_ceil(FIRST_STAGE));
        for is_first_stage in [true, false] {
            let stage = (0..).zip(&chosen).filter(|(at, _)| (at % step == 0) == is_first_stage);
            let positions = Vec::from_iter(stage.map(|(_, &position)| position));
            if due.queries > 0 && !positions.is_empty() {
                let pool = auditor.pool(workload, &due, self.audited(fetch(&positions)?));
                if !pool.is_empty() {
                    let records = self.audit(res, pool, due.is_thorough)?;
                    auditor.learn(workload, &mut due, records);
                }
            }
        }
        Ok(due)
    }

    fn budget(&self, res: &Resources, count: usize) -> Budget {
        let (tuning, exact) = (Tuning::of(res), self.exact_cost(res));
        let search = self.query_cost(res).unwrap_or(exact);
        let call = tuning.call_cost + count as f64 * search;
        let audit =
            (tuning.audit_cost + self.streaming_cost()) / tuning.audit_pool as f64 + exact + SWEEP_SEARCHES * search;
        let (pool, records) = (tuning.audit_pool, tuning.audited_queries);
        Budget { earned: AUDIT_SHARE * call / audit, is_urgent: false, pool, records }
    }

    fn audited(&self, (values, seeds): (Vec<f32>, Option<Vec<u32>>)) -> Vec<AuditQuery> {
        let audited = |(at, query): (usize, &[f32])| AuditQuery {
            request: self.request.clone(),
            query: query.to_vec(),
            seed: seeds.as_ref().map(|seeds| seeds[at]),
        };
        values.chunks(self.core().rows().dim).enumerate().map(audited).collect()
    }
}
