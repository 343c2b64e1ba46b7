//! Carrying out a plan.

use warpline_device::{Resources, Result};

use super::Ids;
use super::plan::{Plan, Shape};
use super::selection::{Mask, Selection};
use crate::Hit;
use crate::emit::{Sink, hits_of};
use crate::exact::redo::{flagged, redo};
use crate::graph::walk::{Found, Walk};
use crate::keys::{Keys, NO_KEY};
use crate::rows::Rows;

impl Plan<'_> {
    /// Writes each query's hits.
    pub(crate) fn search_into(&self, res: &Resources, queries: Rows, sink: Sink) -> Result<()> {
        self.search_naming(res, queries, &self.segment.ids, sink)
    }

    /// As [`Self::search_into`], with other `names` for the segment's rows.
    pub(crate) fn search_naming(&self, res: &Resources, queries: Rows, names: &Ids, sink: Sink) -> Result<()> {
        let chains = self.segment.chains(self.selection).filter(|_| !self.attempts.is_empty());
        sink.emit(res, self.search_from(res, queries, 0)?, names, chains)
    }

    /// Queues the first attempt, and returns each query's sorted keys for [`Self::finish`].
    pub(crate) fn start(&self, res: &Resources, queries: Rows) -> Result<Keys> {
        Ok(self.attempt(res, queries, 0)?.0)
    }

    /// Takes the keys from [`Self::start`] on the host, searches again for the queries that fell short, and appends each
    /// query's hits to its list.
    pub(crate) fn finish(&self, res: &Resources, queries: Rows, keys: &mut [u64], hits: &mut [Vec<Hit>]) -> Result<()> {
        let width = keys.len() / queries.len();
        let short = Vec::from_iter((0..queries.len() as u32).filter(|&query| keys[query as usize * width] == NO_KEY));
        if !short.is_empty() {
            let again = queries.gather(res, &short)?;
            let redone = self.search_from(res, Rows::of_floats(again.view(), queries.dim), 1)?.buffer.to_vec(res)?;
            for (&query, redone) in short.iter().zip(redone.chunks(width)) {
                keys[query as usize * width..][..width].copy_from_slice(redone);
            }
        }
        let chains = self.segment.host_chains(self.selection).filter(|_| !self.attempts.is_empty());
        let (mut pending, metric) = (Vec::new(), self.segment.exact.metric());
        for (hits, keys) in hits.iter_mut().zip(keys.chunks(width)) {
            hits.reserve(width);
            hits.extend(hits_of(keys, &mut pending, &self.segment.ids, chains, metric).take(self.k));
        }
        Ok(())
    }

    /// Each query's sorted keys, from attempt number `first` or a later one. Under a filter it waits for the device.
    fn search_from(&self, res: &Resources, queries: Rows, first: usize) -> Result<Keys> {
        let (mut keys, fell_short) = self.attempt(res, queries, first)?;
        if let Some(flags) = fell_short {
            redo(res, queries, &flagged(res, &flags)?, &mut keys, |again| self.search_from(res, again, first + 1))?;
        }
        Ok(keys)
    }

    /// The keys are of nodes if the plan has any walk, and otherwise of rows.
    fn attempt(&self, res: &Resources, queries: Rows, number: usize) -> Result<Found> {
        let (segment, rows, leads) = (self.segment, self.segment.rows(), self.selection.and_then(Selection::leads));
        let (Some(graph), Some(&attempt)) = (&segment.graph, self.attempts.get(number)) else {
            let exact = |rows: Rows| match self.shape {
                Shape::Batch => segment.exact.search(res, rows, queries, self.k),
                Shape::Single => segment.exact.search_soon(res, rows, queries, self.k),
            };
            let keys = match leads {
                Some(leads) if number > 0 => exact(rows.select(leads.members(res)?.view())),
                _ => segment.with_rows(res, self.selection, exact),
            };
            return Ok((keys?, None));
        };
        // The queries that fall short are usually few, and the whole batch waits for them.
        let solo = graph.solo_gpu(res, attempt.beam).filter(|_| self.shape == Shape::Single || number > 0);
        let walk = Walk { graph, rows, queries, attempt, mask: leads.map(Mask::words) };
        solo.map_or_else(|| walk.run(res), |gpu| walk.run_solo(res, gpu))
    }
}
