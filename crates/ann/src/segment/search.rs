//! Carrying out a plan.

use warpline_device::{Buffer, Resources, Result, View};

use super::emit::{Naming, Sink, hits_of};
use super::joint::merge_keys;
use super::planner::{Goal, Plan, Request};
use super::selection::{Mask, Selection};
use super::{Effort, Ids};
use crate::distance::{Keys, NO_KEY, find_and_rerank, rerank_with_later};
use crate::flat::{Earlier, flagged, redo};
use crate::graph::{BeamSearch, Found, MOST_CALIBRATED_K, Unresolved};
use crate::ivf::{Among, Probing, Visiting};
use crate::vectors::Rows;
use crate::{Hit, Metric};

impl Plan<'_> {
    /// Each query's sorted keys. If there are `seeds`, each is a node that equals its query, or `NO_ID`.
    ///
    /// Under a filter, and for a question about a whole collection, it waits for the device.
    pub(crate) fn keys(&self, res: &Resources, queries: Rows, seeds: Option<&[u32]>) -> Result<Keys> {
        let mut keys = self.search_from(res, queries, seeds, 0)?;
        // There each row's answer counts, and not only their mean.
        let is_thorough = self.request.own_rows || self.request.within.is_some();
        let is_approximate = matches!(self.request.effort, Effort::Recall(_)) && !self.is_exact();
        if is_thorough && is_approximate {
            self.resolve(res, queries, seeds, &mut keys)?;
        }
        Ok(keys)
    }

    /// As [`Self::keys`] for a batch, but it may leave out rows that are no nearer than the last `earlier` hit.
    pub(crate) fn keys_after(&self, res: &Resources, queries: Rows, earlier: Option<Earlier>) -> Result<Keys> {
        // Signatures need all the keys.
        if !self.is_exact() || self.is_audited() {
            return self.keys(res, queries, None);
        }
        let (core, k) = (self.core(), self.request.k);
        core.with_rows(res, self.selection(), |rows| {
            core.exact.search_after(res, rows, queries, k, self.enough(), earlier)
        })
    }

    /// Writes the hits of these keys, with `names` for the segment's rows.
    pub(crate) fn emit(&self, res: &Resources, keys: Keys, names: &Ids, sink: Sink) -> Result<()> {
        sink.emit_joint(
            res,
            keys,
            self.naming(names),
            self.core().chains(self.selection()).filter(|_| !self.is_exact()),
        )
    }

    /// Queues the first attempt, and returns each query's sorted keys for [`Self::finish`].
    pub(crate) fn start(&self, res: &Resources, queries: Rows) -> Result<Keys> {
        Ok(self.attempt(res, queries, None, 0)?.0)
    }

    /// Takes the keys from [`Self::start`] on the host, and searches again for the queries that fell short.
    pub(crate) fn finish(&self, res: &Resources, queries: Rows, keys: &mut [u64]) -> Result<()> {
        let width = keys.len() / queries.len();
        let short = Vec::from_iter((0..queries.len() as u32).filter(|&query| keys[query as usize * width] == NO_KEY));
        if !short.is_empty() {
            let again = queries.gather(res, &short)?;
            let redone = self.search_from(res, Rows::of_floats(again.view(), queries.dim), None, 1)?;
            for (&query, redone) in short.iter().zip(redone.buffer.to_vec(res)?.chunks(width)) {
                keys[query as usize * width..][..width].copy_from_slice(redone);
            }
        }
        Ok(())
    }

    /// Appends each query's hits to its list, from its keys on the host.
    pub(crate) fn append_hits(&self, keys: &[u64], hits: &mut [Vec<Hit>]) {
        let (core, width, mut pending) = (self.core(), keys.len() / hits.len(), Vec::new());
        let chains = core.host_chains(self.selection()).filter(|_| !self.is_exact());
        for (hits, keys) in hits.iter_mut().zip(keys.chunks(width)) {
            hits.reserve(width);
            hits.extend(
                hits_of(keys, &mut pending, self.naming(&core.ids), chains, self.metric()).take(self.request.k),
            );
        }
    }

    fn naming<'s>(&'s self, names: &'s Ids) -> Naming<'s> {
        Naming { names, later: self.request.later.as_ref().map(|later| &later.core.ids) }
    }

    pub(super) fn metric(&self) -> Metric {
        self.core().exact.metric()
    }

    /// Any k rows as near as this are a right answer.
    pub(super) fn enough(&self) -> f32 {
        let tie = if self.request.effort == Effort::Exact { f32::NEG_INFINITY } else { self.metric().resolution() };
        self.request.within.map_or(tie, |within| within.max(tie))
    }

    /// Searches again, for ever more hits and in the end exactly, until the last hit lies past the rows that the codes
    /// cannot tell from the query. All of those are then ordered by their true distances.
    fn resolve(&self, res: &Resources, queries: Rows, seeds: Option<&[u32]>, keys: &mut Keys) -> Result<()> {
        let on_device = seeds.map(|seeds| Buffer::from_host(res, seeds)).transpose()?;
        let Unresolved { blurred, clamped } =
            self.graph().unresolved(res, queries, on_device.as_ref().map(Buffer::view), keys, self.enough())?;
        redo(res, queries, &clamped, keys, |again| self.exact(res, again, true))?;
        self.search_further(res, queries, seeds, &blurred, keys)
    }

    /// Replaces the keys of the queries `chosen` by the first of several times as many. The plan is not exact.
    pub(crate) fn search_further(
        &self,
        res: &Resources,
        queries: Rows,
        seeds: Option<&[u32]>,
        chosen: &[u32],
        keys: &mut Keys,
    ) -> Result<()> {
        let seeds = seeds.map(|seeds| Vec::from_iter(chosen.iter().map(|&query| seeds[query as usize])));
        let (k, width) = (4 * self.request.k + 24, keys.width);
        redo(res, queries, chosen, keys, |again| {
            let wider = self.segment.plan_at(res, Request { k, ..self.request.clone() }, self.widening);
            if k > MOST_CALIBRATED_K || width < self.request.k || wider.is_exact() {
                return self.exact(res, again, true);
            }
            wider.keys(res, again, seeds.as_deref())?.least(res, width)
        })
    }

    /// Each query's sorted keys, from attempt number `first` or a later one.
    fn search_from(&self, res: &Resources, queries: Rows, seeds: Option<&[u32]>, first: usize) -> Result<Keys> {
        let (mut keys, fell_short) = self.attempt(res, queries, seeds, first)?;
        if let Some(flags) = fell_short {
            let chosen = flagged(res, &flags)?;
            let seeds = seeds.map(|seeds| Vec::from_iter(chosen.iter().map(|&query| seeds[query as usize])));
            redo(res, queries, &chosen, &mut keys, |again| self.search_from(res, again, seeds.as_deref(), first + 1))?;
        }
        Ok(keys)
    }

    /// The keys are of rows if the plan is exact, and otherwise of nodes.
    fn attempt(&self, res: &Resources, queries: Rows, seeds: Option<&[u32]>, number: usize) -> Result<Found> {
        let mask = self.selection().and_then(Selection::allowed_nodes).map(Mask::words);
        if let Some(probing) = self.probing {
            return Ok((self.scan(res, queries, probing, mask)?, None));
        }
        let (Some(graph), Some(&attempt)) = (&self.core().graph, self.attempts.get(number)) else {
            return Ok((self.exact(res, queries, number > 0)?, None));
        };
        // The queries that fall short are usually few, and the whole batch waits for them.
        let is_urgent = self.request.goal == Goal::Latency || (number > 0 && seeds.is_none());
        let seeds = seeds.map(|seeds| Buffer::from_host(res, seeds)).transpose()?;
        let seeds = seeds.as_ref().map(Buffer::view);
        let search = BeamSearch { graph, rows: self.core().rows(), queries, attempt, mask, seeds };
        graph
            .gpu_for_blocks(res, attempt.beam)
            .filter(|_| is_urgent && !search.rows.need_gathering(res))
            .map_or_else(|| search.run(res), |gpu| search.run_by_blocks(res, gpu))
    }

    fn scan(&self, res: &Resources, queries: Rows, probing: Probing, mask: Option<View<u32>>) -> Result<Keys> {
        let (rows, later) = (self.core().rows(), self.request.later.as_ref());
        let visiting = later.map(|later| Visiting {
            guests: &later.guests,
            mask: later.selection.as_deref().and_then(Selection::row_mask),
            first_row: rows.len() as u32,
        });
        let among = Among { mask, share: self.allowed_share(), visiting };
        let find = |part| self.graph().ivf.candidates(res, queries.slice(part), probing, among);
        let (metric, k) = (self.metric(), self.request.k);
        let Some(later) = later else { return find_and_rerank(res, metric, rows, queries, k, find) };
        rerank_with_later(res, metric, [rows, later.core.rows()], queries, &find(0..queries.len())?)?.least(res, k)
    }

    fn exact(&self, res: &Resources, queries: Rows, of_nodes: bool) -> Result<Keys> {
        let (core, k) = (self.core(), self.request.k);
        let exact = |rows: Rows| match self.request.goal {
            Goal::Throughput => core.exact.search(res, rows, queries, k, self.enough()),
            Goal::Latency => core.exact.search_soon(res, rows, queries, k),
        };
        let keys = match (self.selection().and_then(Selection::allowed_nodes), &core.graph) {
            (Some(allowed_nodes), _) if of_nodes => exact(core.rows().select(allowed_nodes.members(res)?.view())),
            (None, Some(graph)) if of_nodes && graph.next_duplicate().is_some() => exact(graph.first_rows(core.rows())),
            _ => core.with_rows(res, self.selection(), exact),
        }?;
        let Some(later) = &self.request.later else { return Ok(keys) };
        let exact = |rows: Rows| later.core.exact.search(res, rows, queries, k, self.enough());
        merge_keys(res, &keys, &later.core.with_rows(res, later.selection.as_deref(), exact)?, core.len(), k)
    }
}
