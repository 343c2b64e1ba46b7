//! One kind of query: which of them to audit, and what the audits show.
//!
//! A new kind gets a burst of audits, and after that only what the budget pays for.

use std::mem::take;

use super::drift::Profile;
use super::evidence::{Evidence, Record};
use super::workload::{Learned, Workload};

/// A call of so many queries is judged by its own signatures, and audited before it returns.
pub(crate) const LEAST_BATCH: usize = 64;
/// A burst audits all of a kind's first queries, and then a share that completes it by [`BURST_QUERIES`].
const FIRST_AUDITED: usize = 128;
const BURST_QUERIES: usize = 8192;
/// The first audit waits for this many queries, and each later one for as many as came before, up to a full pool.
const FIRST_POOL: usize = 16;
/// Taking queries from a batch waits for the device, so at least this many are taken at once.
const LEAST_TAKEN: usize = 64;

/// What audits may cost.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// The audited queries that this call pays for, which is usually far below 1.
    pub earned: f64,
    /// Whether a kind's first queries are audited at once, and not pooled.
    pub is_urgent: bool,
    /// The queries that are audited together, and the most whose records are kept.
    pub pool: usize,
    pub records: usize,
}

/// What a call must do before it returns.
pub(crate) struct Due {
    /// How many of its queries to hand in for an audit.
    pub queries: usize,
    /// The widening at which to search again, if the one that it used will not do.
    pub again: Option<f64>,
    /// The widening that its kind needs, with no margin where its audited queries were served well.
    pub least: f64,
    /// Whether the audit must find the beam for every query, and not only confirm the calibration.
    pub is_thorough: bool,
    /// Those of its queries whose last hit is farther than this are outliers.
    pub fence: f32,
    pub(super) kind: usize,
    pub(super) count: usize,
    used: f64,
    pub(super) budget: Budget,
}

pub(super) struct Kind<Q> {
    /// The class's count of queries when this kind began, which no other shares.
    pub id: usize,
    /// That count when its last stint ended.
    pub left: usize,
    pub profile: Profile,
    /// So many of its first queries join it whatever their signatures, so they are all audited.
    pub forming: usize,
    /// How many times as long as usual single queries must differ from it to leave it.
    pub patience: f32,
    pub evidence: Evidence,
    pool: Vec<Q>,
    /// Since its burst began.
    served: usize,
    credit: f64,
    /// Until it has been compared with the kinds before it.
    pub is_on_trial: bool,
}

impl<Q> Kind<Q> {
    pub(super) fn new(id: usize, forming: usize, is_on_trial: bool) -> Self {
        let (profile, evidence) = Default::default();
        Self {
            id,
            left: id,
            profile,
            forming,
            patience: 1.0,
            evidence,
            pool: Vec::new(),
            served: 0,
            credit: 0.0,
            is_on_trial,
        }
    }

    /// Whether its trial can end, at a call of `count` queries. A batch that left its kind by chance is soon outweighed.
    pub(super) fn is_ripe_for_trial(&self, count: usize) -> bool {
        let has_signatures = count < LEAST_BATCH || self.profile.len() >= 6 * LEAST_BATCH;
        self.is_on_trial && self.evidence.len() >= self.forming && has_signatures
    }

    /// Whether steady audits have taken over from its burst.
    pub(super) fn is_steady(&self) -> bool {
        self.served > 2 * BURST_QUERIES
    }

    /// Takes in a call of `count` queries that were searched at the widening `used`.
    pub(super) fn serve(&mut self, count: usize, budget: Budget, used: f64) -> Due {
        let queries = self.due(count, budget);
        let is_thorough = self.served <= BURST_QUERIES || self.evidence.widening() != Some(1.0);
        let fence = self.profile.fence.unwrap_or(f32::INFINITY);
        let mut due = Due { queries, again: None, least: 1.0, is_thorough, fence, kind: self.id, count, used, budget };
        self.judge(&mut due);
        due
    }

    /// Adds `queries` to those that wait, and returns them all if they are now worth an audit.
    pub(super) fn pool(&mut self, queries: Vec<Q>, budget: Budget) -> Vec<Q> {
        self.pool.extend(queries);
        let is_urgent = budget.is_urgent && self.evidence.len() < FIRST_POOL;
        let is_ripe = is_urgent || self.pool.len() >= self.evidence.len().clamp(FIRST_POOL, budget.pool);
        if is_ripe { take(&mut self.pool) } else { Vec::new() }
    }

    /// Ends its stint at this count of queries. The last before a change is noticed may be of the next kind.
    pub(super) fn leave(&mut self, served: usize) {
        (self.pool, self.profile.unsure, self.left) = (Vec::new(), Vec::new(), served);
    }

    /// `None` until it is well audited.
    pub(super) fn learned(&self, workload: Workload) -> Option<Learned> {
        let (queries, recall) = (self.evidence.len(), self.evidence.recall(1.0 - workload.recall));
        let widening = self.evidence.widening().filter(|_| queries >= LEAST_BATCH)?;
        Some(Learned { workload, widening, queries, recall })
    }

    pub(super) fn is_settled(&self) -> bool {
        // Repeats of a few queries do not settle it.
        let is_varied = self.profile.len() >= self.forming || self.profile.len() == 0;
        is_varied && self.evidence.len() >= FIRST_AUDITED.max(self.forming) && self.evidence.confirms_calibration()
    }

    /// How many of these `count` further queries to audit.
    fn due(&mut self, count: usize, budget: Budget) -> usize {
        self.served += count;
        self.credit += budget.earned;
        let burst =
            (self.served.min(BURST_QUERIES) * budget.records / BURST_QUERIES).max(FIRST_AUDITED).max(self.forming);
        let lacking = if self.is_settled() { 0 } else { burst.saturating_sub(self.evidence.len() + self.pool.len()) };
        if lacking > 0 || self.credit < count.min(LEAST_TAKEN) as f64 {
            return lacking.min(count);
        }
        let paid = count.min(self.credit as usize).min(budget.records);
        self.credit = (self.credit - paid as f64).min(LEAST_TAKEN as f64);
        paid
    }

    pub(super) fn learn(&mut self, records: Vec<Record>, budget: Budget) {
        // A change that the signatures did not show.
        if self.evidence.len() >= LEAST_BATCH && self.evidence.differs_from(&records) {
            (self.profile, self.evidence, self.served) = (Profile::default(), Evidence::default(), records.len());
        }
        self.evidence.extend(records, budget.records);
    }

    /// Brings `due` up to date. A few queries are searched again only if they are known to have been served badly.
    pub(super) fn judge(&self, due: &mut Due) {
        let matters =
            |&widening: &f64| widening > due.used && (due.count >= LEAST_BATCH || self.evidence.refutes(due.used));
        due.again = self.evidence.widening().filter(matters);
        due.least = self.evidence.widening().map_or(f64::INFINITY, |safe| safe.min(self.evidence.plain().powi(2)));
    }
}
