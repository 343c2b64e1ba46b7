//! Auditing queries: searching them exactly, and in a sweep of ever greater efforts.

use warpline_device::{Buffer, Resources, Result};

use super::Selection;
use super::planner::{Plan, Request};
use crate::Placement;
use crate::common::{BATCH_KEYS, Slicing};
use crate::distance::NO_ID;
use crate::recall::{Record, needs_step, step_widening};
use crate::vectors::Rows;

/// A query with no row within the distance is judged by its nearest, and counts for this much of a pair.
const PAIRLESS_WEIGHT: f32 = 1.0 / 16.0;
/// Nanoseconds for each byte, at 25 GB/s and at 2 GB/s: nominal rates of PCIe 4 and of a solid-state disk.
const BUS_BYTE_COST: f64 = 0.04;
const DISK_BYTE_COST: f64 = 0.5;

/// A query that waits for its audit, on the host. It is never saved.
pub(crate) struct AuditQuery {
    pub(super) request: Request,
    pub(super) query: Vec<f32>,
    pub(super) seed: Option<u32>,
}

impl Plan<'_> {
    /// Each query is searched as it was asked: for its own k, and among its own rows.
    pub(super) fn audit(&self, res: &Resources, mut pool: Vec<AuditQuery>, thorough: bool) -> Result<Vec<Record>> {
        let _span = tracing::debug_span!("audit", queries = pool.len()).entered();
        let (mut records, mut found) = (Vec::new(), Vec::new());
        while let Some(AuditQuery { request, .. }) = pool.first() {
            let plan = self.segment.plan_at(res, request.clone(), 1.0);
            let group = Vec::from_iter(pool.extract_if(.., |audited| audited.request.is_same(&plan.request)));
            let first = records.len();
            res.report("auditing", first, first + group.len() + pool.len())?;
            let truths = plan.widened(res, f64::INFINITY).distances(res, &Vec::from_iter(&group))?;
            records.extend(truths.iter().zip(&group).map(|(truth, audited)| plan.record(audited, truth)));
            found.push((plan, group, truths, first));
        }
        for step in 0.. {
            let mut has_searched = false;
            for (plan, group, truths, first) in &found {
                let (plan, records) = (plan.widened(res, step_widening(step)), &mut records[*first..]);
                if step > 0 && plan.is_exact() {
                    continue;
                }
                // A query that has found all its hits is taken to find them with any greater effort.
                let open = Vec::from_iter((0..group.len()).filter(|&at| records[at].missed.last() != Some(&0.0)));
                let hits = plan.distances(res, &Vec::from_iter(open.iter().map(|&at| &group[at])))?;
                for (&at, hits) in open.iter().zip(hits) {
                    records[at].missed.push(plan.judge(&group[at], &truths[at], &hits).0);
                    has_searched = true;
                }
            }
            if !has_searched || !needs_step(&records, thorough) {
                break;
            }
        }
        Ok(records)
    }

    /// The nanoseconds that an audit spends on streaming the vectors, however few its queries.
    pub(super) fn streaming_cost(&self) -> f64 {
        let rows = self.core().rows();
        let byte_cost = match rows.placement() {
            Placement::Device => 0.0,
            Placement::Host => BUS_BYTE_COST,
            Placement::File => DISK_BYTE_COST,
        };
        (self.selection().map_or(rows.len(), Selection::len) * rows.row_bytes()) as f64 * byte_cost
    }

    /// The distances of each query's hits, for which less is nearer.
    fn distances(&self, res: &Resources, queries: &[&AuditQuery]) -> Result<Vec<Vec<f32>>> {
        let (dim, k, sign) = (self.core().rows().dim, self.request.k, self.metric().sign());
        let mut hits = vec![Vec::new(); queries.len()];
        let slicing = Slicing { most: BATCH_KEYS / k, unit: 1, item_bytes: 8 * dim + 32 * (k + 32) };
        slicing.run(res, 0..queries.len(), |slice| {
            let queries = &queries[slice.clone()];
            let values =
                Buffer::from_host(res, &Vec::from_iter(queries.iter().map(|audited| &audited.query[..])).concat())?;
            let seeds: Option<Vec<u32>> = queries.iter().map(|audited| audited.seed).collect();
            let keys = self.keys(res, Rows::of_floats(values.view(), dim), seeds.as_deref())?.buffer.to_vec(res)?;
            self.append_hits(&keys, &mut hits[slice]);
            Ok(())
        })?;
        Ok(hits.into_iter().map(|hits| hits.iter().map(|hit| sign * hit.distance).collect()).collect())
    }

    fn record(&self, audited: &AuditQuery, truth: &[f32]) -> Record {
        let (weight, allowed) = (self.judge(audited, truth, truth).1, (1.0 - self.request.effort.recall()) as f32);
        Record { distance: truth[truth.len() - 1], weight, allowed, missed: Vec::new() }
    }

    /// The share of the `truth` that the `hits` miss, counted by distance, and how much the query counts.
    fn judge(&self, audited: &AuditQuery, truth: &[f32], hits: &[f32]) -> (f32, f32) {
        let (own, wanted, weight) = match self.request.within {
            None => (0, truth.len(), 1.0),
            Some(within) => {
                // A row is no pair with itself.
                let own = usize::from(audited.seed.is_some_and(|seed| seed != NO_ID) && truth.len() > 1);
                let pairs = truth.partition_point(|&distance| distance <= within).saturating_sub(own);
                (own, pairs.max(1), (pairs as f32).max(PAIRLESS_WEIGHT))
            }
        };
        let limit = truth[own + wanted - 1].max(self.enough());
        let matched = hits.partition_point(|&distance| distance <= limit).saturating_sub(own);
        (1.0 - matched.min(wanted) as f32 / wanted as f32, weight)
    }
}
