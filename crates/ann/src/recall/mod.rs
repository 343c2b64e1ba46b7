//! Audits: keeping the recall that was asked for, on the queries that really arrive.
//!
//! A segment is calibrated on its own rows, and queries from another source may need more effort. So a sample of the
//! queries is also searched exactly, and the calibrated effort is multiplied by the *widening* that they turn out to need.
//! An infinite widening means exact search.
//!
//! This module decides which queries to audit and what follows; `segment/audit.rs` does the searching. It counts queries
//! and never reads a clock, so the same calls in the same order get the same answers.

mod calibration;
mod curves;
mod drift;
mod evidence;
mod kind;
pub(crate) mod signatures;
mod traffic;
mod workload;

use std::collections::BTreeMap;
use std::f64::consts::SQRT_2;
use std::sync::Mutex;

pub(crate) use self::calibration::Calibration;
pub(crate) use self::curves::Curves;
pub(crate) use self::drift::Signature;
pub(crate) use self::evidence::{Record, needs_step, step_widening};
pub(crate) use self::kind::{Budget, Due, LEAST_BATCH};
pub(crate) use self::signatures::{MOST_SIGNATURES, Signatures, picked};
use self::traffic::Traffic;
use self::workload::Class;
pub(crate) use self::workload::{Learned, Workload};
use crate::common::lock;

/// What one segment has learned from its queries. A `Q` is a query that waits for its audit.
pub(crate) struct Auditor<Q>(Mutex<BTreeMap<Class, Traffic<Q>>>);

impl<Q> Auditor<Q> {
    /// Starts from what a file, or an earlier graph, had `learned`. That holds until the first audit.
    pub(crate) fn new(learned: impl IntoIterator<Item = Learned>) -> Self {
        let classes = learned.into_iter().map(|learned| (learned.workload.class(), Traffic::new(Some(learned))));
        Self(Mutex::new(classes.collect()))
    }

    /// The widening with which to start a call of `count` queries. A few that no audit covers are searched exactly.
    pub(crate) fn widening(&self, workload: &Workload, count: usize) -> f64 {
        let learned = || self.learned_for(workload).map(|learned| learned.widening);
        // A batch is audited before it returns, so it may start from a guess.
        if count >= LEAST_BATCH {
            return learned().unwrap_or(1.0);
        }
        let audited = lock(&self.0).get(&workload.class()).and_then(Traffic::widening);
        audited.or_else(learned).unwrap_or(f64::INFINITY)
    }

    /// Takes note of `count` queries that were searched at the widening `used`. `signatures` are of a sample of them.
    pub(crate) fn observe(
        &self,
        workload: &Workload,
        count: usize,
        signatures: &[Signature],
        budget: Budget,
        used: f64,
    ) -> Due {
        self.update(workload, |traffic| traffic.observe(workload, count, signatures, budget, used))
    }

    /// If the queries turn out to have become easier, what they needed by the other method is forgotten. Only the method
    /// in use is audited, so that one would otherwise never be tried again.
    fn update<R>(&self, workload: &Workload, change: impl FnOnce(&mut Traffic<Q>) -> R) -> R {
        let mut classes = lock(&self.0);
        let traffic = classes.entry(workload.class()).or_insert_with(|| Traffic::new(None));
        let (before, outcome) = (traffic.learned, change(traffic));
        if before.zip(traffic.learned).is_some_and(|(before, after)| SQRT_2 * after.widening < before.widening)
            && let Some(other) = classes.get_mut(&Workload { is_ivf: !workload.is_ivf, ..*workload }.class())
        {
            other.learned = None;
        }
        outcome
    }

    /// Adds `queries` to those of their kind that wait, and returns them all if they are now worth an audit.
    pub(crate) fn pool(&self, workload: &Workload, due: &Due, queries: Vec<Q>) -> Vec<Q> {
        lock(&self.0).get_mut(&workload.class()).map_or(Vec::new(), |traffic| traffic.pool(due, queries))
    }

    /// Takes an audit's `records`, and brings `due` up to date.
    pub(crate) fn learn(&self, workload: &Workload, due: &mut Due, records: Vec<Record>) {
        self.update(workload, |traffic| traffic.learn(workload, due, records));
    }

    /// What is known of the latest well audited queries of each class. It holds nothing of the queries themselves.
    pub(crate) fn learned(&self) -> Vec<Learned> {
        lock(&self.0)
            .values()
            .filter_map(|traffic| traffic.learned)
            .filter(|learned| !learned.workload.is_outlier)
            .collect()
    }

    /// Whether this very class has been well audited. What single queries needed is only a guess for a batch.
    pub(crate) fn has_audited(&self, workload: &Workload) -> bool {
        lock(&self.0).get(&workload.class()).is_some_and(|traffic| traffic.learned.is_some())
    }

    pub(crate) fn learned_for(&self, workload: &Workload) -> Option<Learned> {
        let classes = lock(&self.0);
        let of = |workload: &Workload| classes.get(&workload.class())?.learned;
        of(workload).or_else(|| of(&Workload { is_by_block: !workload.is_by_block, ..*workload }))
    }
}
