//! The queries of one class, as a succession of *kinds*, each with its own profile, audits and widening.
//!
//! When the signatures change, the queries return to a kind that fits them, or else start a new one.

use super::drift::{Cusum, Signature};
use super::evidence::Record;
use super::kind::{Budget, Due, Kind, LEAST_BATCH};
use super::workload::{Learned, Workload};

const MOST_KINDS: usize = 12;
/// In standard errors: the misfit at which a batch leaves its kind, and that up to which queries join a known one.
const LEAVING_MISFIT: f32 = 4.0;
const JOINING_MISFIT: f32 = 3.0;
/// A kind that is left within so many queries of forming is part of a mixture.
const LEAST_STINT: usize = 256;

pub(super) struct Traffic<Q> {
    /// The present one is the last.
    kinds: Vec<Kind<Q>>,
    cusum: Cusum,
    latest: Option<Signature>,
    served: usize,
    /// When the present kind was taken up, and for how many queries the one before had been.
    since: usize,
    last_stint: usize,
    /// Counts recent changes that were not worth their bursts, as when queries come in runs on one topic.
    unrest: f32,
    pub learned: Option<Learned>,
}

impl<Q> Traffic<Q> {
    pub(super) fn new(learned: Option<Learned>) -> Self {
        Self {
            kinds: Vec::new(),
            cusum: Cusum::default(),
            latest: None,
            served: 0,
            since: 0,
            last_stint: 0,
            unrest: 0.0,
            learned,
        }
    }

    /// `None` before the class's first audit. From a change until the next audit, the search is exact.
    pub(super) fn widening(&self) -> Option<f64> {
        let own = self.kinds.last()?.evidence.widening();
        match &self.kinds[..] {
            // The queries may turn back unnoticed while the new kind forms.
            [earlier @ .., kind] if kind.is_on_trial => {
                let recent = earlier.iter().rev().take(2).filter(|earlier| kind.id - earlier.left < LEAST_STINT);
                let widenings = recent.filter_map(|earlier| earlier.evidence.widening());
                Some(widenings.fold(own.unwrap_or(f64::INFINITY), f64::max))
            }
            _ => own,
        }
    }

    pub(super) fn observe(
        &mut self,
        workload: &Workload,
        count: usize,
        signatures: &[Signature],
        budget: Budget,
        used: f64,
    ) -> Due {
        // A query that is asked again says nothing new about the others.
        let is_repeat = count == 1 && self.latest.as_slice() == signatures;
        let signatures = if is_repeat { &[] } else { signatures };
        self.latest = signatures.last().copied().or(self.latest);
        if self.is_change(count, signatures) {
            self.change_kind(count, signatures);
        } else if self.kinds.last().is_some_and(|kind| kind.is_ripe_for_trial(count)) {
            self.end_trial(budget);
        }
        self.served += count;
        let kind = self.kinds.last_mut().expect("the first call is a change");
        if kind.profile.len() < kind.forming {
            kind.profile.extend(signatures);
        } else {
            kind.profile.extend_later(signatures, &self.cusum);
        }
        self.learned = self.learned.or_else(|| kind.learned(*workload));
        kind.serve(count, budget, used)
    }

    pub(super) fn pool(&mut self, due: &Due, queries: Vec<Q>) -> Vec<Q> {
        let Some(kind) = self.kinds.iter_mut().find(|kind| kind.id == due.kind) else { return queries };
        kind.pool(queries, due.budget)
    }

    pub(super) fn learn(&mut self, workload: &Workload, due: &mut Due, records: Vec<Record>) {
        // Another thread has ended the kind meanwhile.
        let Some(kind) = self.kinds.iter_mut().find(|kind| kind.id == due.kind) else {
            (due.again, due.least) = ((due.count >= LEAST_BATCH).then_some(f64::INFINITY), f64::INFINITY);
            return;
        };
        if kind.is_steady() {
            self.unrest *= 0.8;
        }
        kind.learn(records, due.budget);
        kind.judge(due);
        if kind.is_settled() {
            due.queries = 0;
        }
        self.learned = kind.learned(*workload).or(self.learned);
    }

    /// How far needless changes have loosened the tests.
    fn tolerance(&self) -> f32 {
        (self.unrest - 2.0).clamp(0.0, 20.0)
    }

    fn slack(&self) -> f32 {
        0.1 * self.tolerance()
    }

    fn is_change(&mut self, count: usize, signatures: &[Signature]) -> bool {
        let slack = self.slack();
        let Some(Kind { profile, forming, patience, .. }) = self.kinds.last() else { return true };
        if count >= LEAST_BATCH {
            let fits = profile.len() >= LEAST_BATCH && profile.misfit(signatures, slack) <= LEAVING_MISFIT;
            return !fits || self.cusum.add(profile, signatures, slack, 1.0);
        }
        profile.len() >= *forming && self.cusum.add(profile, signatures, 0.0, *patience)
    }

    fn change_kind(&mut self, count: usize, signatures: &[Signature]) {
        self.kinds.last_mut().into_iter().for_each(|kind| kind.leave(self.served));
        (self.cusum, self.last_stint, self.since) = (Cusum::default(), self.served - self.since, self.served);
        let earlier = self.kinds.len().saturating_sub(1);
        match (count >= LEAST_BATCH).then(|| self.best_fit(earlier, signatures, self.slack())).flatten() {
            Some(known) => self.resume(known),
            None => {
                self.kinds.drain(..self.kinds.len().saturating_sub(MOST_KINDS - 1));
                // In restless traffic a profile takes longer to form, so that it spans the runs.
                let forming = LEAST_BATCH << self.tolerance().min(3.0) as usize;
                self.kinds.push(Kind::new(self.served, forming, !self.kinds.is_empty()));
            }
        }
    }

    /// Now that the present kind has been audited, was it worth starting, and is it really new?
    fn end_trial(&mut self, budget: Budget) {
        let [.., before, kind] = &mut self.kinds[..] else { return };
        kind.is_on_trial = false;
        let was_needless =
            before.evidence.is_as_hard_as(&kind.evidence) || self.last_stint < before.forming + LEAST_STINT;
        self.unrest = if was_needless { self.unrest + 1.0 } else { self.unrest / 2.0 };
        kind.patience = kind.profile.patience();
        if kind.patience > 1.0 {
            return;
        }
        let (last, kind) = (self.kinds.len() - 1, &self.kinds[self.kinds.len() - 1]);
        let is_as_hard = |&known: &usize| self.kinds[known].evidence.is_as_hard_as(&kind.evidence);
        if let Some(known) = self.best_fit(last, kind.profile.signatures(), 0.0).filter(is_as_hard) {
            let records = self.kinds.remove(last).evidence.into_records();
            self.kinds[known].learn(records, budget);
            self.resume(known);
        }
    }

    /// The one among the first `count` kinds to which these signatures belong.
    fn best_fit(&self, count: usize, signatures: &[Signature], slack: f32) -> Option<usize> {
        let known = self.kinds[..count]
            .iter()
            .enumerate()
            .filter(|(_, kind)| kind.evidence.len().min(kind.profile.len()) >= LEAST_BATCH);
        let misfits = known.map(|(at, kind)| (at, kind.profile.misfit(signatures, slack)));
        misfits.filter(|&(_, misfit)| misfit <= JOINING_MISFIT).min_by(|a, b| a.1.total_cmp(&b.1)).map(|(at, _)| at)
    }

    fn resume(&mut self, known: usize) {
        self.kinds[known..].rotate_left(1);
        let kind = self.kinds.last_mut().expect("it is there");
        kind.is_on_trial = false;
        self.learned = self.learned.map(|learned| kind.learned(learned.workload).unwrap_or(learned));
    }
}
