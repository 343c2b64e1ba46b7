//! Auditing a plan: searching some of its queries exactly, and on a ladder of wider beams. `recall/` says when.

use warpline_device::{Buffer, Resources, Result};

use super::plan::{Ask, Plan};
use crate::keys::NO_ID;
use crate::recall::{self, Budget, Mark, Record, needs_rung, rung_widening};
use crate::rows::Rows;
use crate::sample;
use crate::slices::{BATCH_KEYS, Slicing};
use crate::tuning::Tuning;

/// The share of a search's time that steady audits may take, by the cost model.
const AUDIT_SHARE: f64 = 0.01;
/// A ladder costs about as much as this many walks.
const LADDER_WALKS: f64 = 4.0;
/// A large audit begins with so many queries, which often settle it.
const FIRST_STAGE: usize = 256;
/// A batch of so many first tries the graph even if the last was searched exactly, in case its queries are easier.
const HOPEFUL_BATCH: usize = 1024;
/// A query with no row within the distance is judged by its nearest, and counts for this much of a pair.
const PAIRLESS_WEIGHT: f32 = 1.0 / 16.0;

pub(crate) type Auditor = recall::Auditor<Sampled>;

/// A query that waits for its audit, on the host. It is never saved.
pub(crate) struct Sampled {
    ask: Ask,
    query: Vec<f32>,
    seed: Option<u32>,
}

/// The values of the queries at some rising positions, and their seeds if they have any.
pub(crate) type Fetch<'a> = &'a dyn Fn(&[u32]) -> Result<(Vec<f32>, Option<Vec<u32>>)>;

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
        let widened = (widening > 1.0).then(|| self.widened(res, widening));
        widened.filter(|widened| count < HOPEFUL_BATCH || !widened.attempts.is_empty()).unwrap_or_else(|| self.clone())
    }

    /// Tells `auditor` of `count` queries that this plan has searched, and audits those that are due. If they must be
    /// searched again, it returns the plan for that. `marks` are of a sample of them.
    pub(crate) fn review(
        &self,
        res: &Resources,
        auditor: &Auditor,
        count: usize,
        marks: &[Mark],
        fetch: Fetch,
    ) -> Result<Option<Self>> {
        let Some(request) = self.request.filter(|_| count > 0) else { return Ok(None) };
        let used = if self.attempts.is_empty() { f64::INFINITY } else { self.widening };
        let mut due = auditor.observe(&request, count, marks, self.budget(res, count), used);
        let (chosen, step) = (sample::ids(count, due.queries, 6), due.queries.div_ceil(FIRST_STAGE));
        for is_first_stage in [true, false] {
            let stage = (0..).zip(&chosen).filter(|(at, _)| (at % step == 0) == is_first_stage);
            let positions = Vec::from_iter(stage.map(|(_, &position)| position));
            if due.queries > 0 && !positions.is_empty() {
                let pool = auditor.pool(&request, &due, self.sampled(fetch(&positions)?));
                if !pool.is_empty() {
                    let records = self.audit(res, pool, due.is_thorough)?;
                    auditor.learn(&request, &mut due, records);
                }
            }
        }
        Ok(due.again.map(|widening| self.widened(res, widening)))
    }

    fn budget(&self, res: &Resources, count: usize) -> Budget {
        let (tuning, graph) = (Tuning::of(res), self.segment().graph.as_ref().expect("an audited plan has a graph"));
        let (exact, walk) = self.costs(res, graph);
        let call = tuning.call_cost + count as f64 * walk.unwrap_or(exact);
        let audit = tuning.audit_cost / tuning.audit_pool as f64 + exact + LADDER_WALKS * walk.unwrap_or(exact);
        Budget { earned: AUDIT_SHARE * call / audit, pool: tuning.audit_pool, records: tuning.audited_queries }
    }

    fn sampled(&self, (values, seeds): (Vec<f32>, Option<Vec<u32>>)) -> Vec<Sampled> {
        let sampled = |(at, query): (usize, &[f32])| Sampled {
            ask: self.ask.clone(),
            query: query.to_vec(),
            seed: seeds.as_ref().map(|seeds| seeds[at]),
        };
        values.chunks(self.segment().rows().dim).enumerate().map(sampled).collect()
    }

    /// Each query is searched as it was asked: for its own k, and among its own rows.
    fn audit(&self, res: &Resources, mut pool: Vec<Sampled>, thorough: bool) -> Result<Vec<Record>> {
        let _span = tracing::debug_span!("audit", queries = pool.len()).entered();
        let (mut records, mut found) = (Vec::new(), Vec::new());
        while let Some(Sampled { ask, .. }) = pool.first() {
            let plan = self.part.plan_at(res, ask.clone(), 1.0);
            let group = Vec::from_iter(pool.extract_if(.., |sampled| sampled.ask.is_same(&plan.ask)));
            let first = records.len();
            res.report("auditing", first, first + group.len() + pool.len())?;
            let truths = plan.widened(res, f64::INFINITY).distances(res, &Vec::from_iter(&group))?;
            records.extend(truths.iter().zip(&group).map(|(truth, sampled)| plan.record(sampled, truth)));
            found.push((plan, group, truths, first));
        }
        for rung in 0.. {
            let mut has_walked = false;
            for (plan, group, truths, first) in &found {
                let (plan, records) = (plan.widened(res, rung_widening(rung)), &mut records[*first..]);
                if rung > 0 && plan.attempts.is_empty() {
                    continue;
                }
                // A query that has found all its hits is taken to find them with any wider beam.
                let open = Vec::from_iter((0..group.len()).filter(|&at| records[at].missed.last() != Some(&0.0)));
                let hits = plan.distances(res, &Vec::from_iter(open.iter().map(|&at| &group[at])))?;
                for (&at, hits) in open.iter().zip(hits) {
                    records[at].missed.push(plan.judge(&group[at], &truths[at], &hits).0);
                    has_walked = true;
                }
            }
            if !has_walked || !needs_rung(&records, thorough) {
                break;
            }
        }
        Ok(records)
    }

    /// The distances of each query's hits, for which less is nearer.
    fn distances(&self, res: &Resources, queries: &[&Sampled]) -> Result<Vec<Vec<f32>>> {
        let (dim, k, sign) = (self.segment().rows().dim, self.ask.k, self.metric().sign());
        let mut hits = vec![Vec::new(); queries.len()];
        let slicing = Slicing { most: BATCH_KEYS / k, unit: 1, item_bytes: 8 * dim + 32 * (k + 32) };
        slicing.run(res, 0..queries.len(), |slice| {
            let queries = &queries[slice.clone()];
            let values =
                Buffer::from_host(res, &Vec::from_iter(queries.iter().map(|sampled| &sampled.query[..])).concat())?;
            let seeds: Option<Vec<u32>> = queries.iter().map(|sampled| sampled.seed).collect();
            let keys = self.keys(res, Rows::of_floats(values.view(), dim), seeds.as_deref())?.buffer.to_vec(res)?;
            self.append_hits(&keys, &mut hits[slice]);
            Ok(())
        })?;
        Ok(hits.into_iter().map(|hits| hits.iter().map(|hit| sign * hit.distance).collect()).collect())
    }

    fn record(&self, sampled: &Sampled, truth: &[f32]) -> Record {
        let (weight, allowed) = (self.judge(sampled, truth, truth).1, (1.0 - self.ask.effort.recall()) as f32);
        Record { distance: truth[truth.len() - 1], weight, allowed, missed: Vec::new() }
    }

    /// The share of the `truth` that the `hits` miss, counted by distance, and how much the query counts.
    fn judge(&self, sampled: &Sampled, truth: &[f32], hits: &[f32]) -> (f32, f32) {
        let (own, wanted, weight) = match self.ask.within {
            None => (0, truth.len(), 1.0),
            Some(within) => {
                // A row is no pair with itself.
                let own = usize::from(sampled.seed.is_some_and(|seed| seed != NO_ID) && truth.len() > 1);
                let pairs = truth.partition_point(|&distance| distance <= within).saturating_sub(own);
                (own, pairs.max(1), (pairs as f32).max(PAIRLESS_WEIGHT))
            }
        };
        let limit = truth[own + wanted - 1].max(self.enough());
        let matched = hits.partition_point(|&distance| distance <= limit).saturating_sub(own);
        (1.0 - matched.min(wanted) as f32 / wanted as f32, weight)
    }
}
