//! Running a batch: through every segment, then past its auditors, and again if they widen it.

use std::collections::HashMap;
use std::ops::Range;

use warpline_device::{Buffer, Resources, Result, View, ViewMut};

use super::params::Filters;
use super::search::check_len;
use crate::recall::Signatures;
use crate::segment::{Goal, Plan, Sink, Snapshot};
use crate::vectors::{Rows, check_finite, queue_statistics, verdict};
use crate::{ElementType, Filter, Hits, Method, SearchParams};

#[derive(Clone, Copy)]
struct Batch<'a> {
    snapshot: &'a Snapshot,
    res: &'a Resources,
    queries: Rows<'a>,
    is_checked: bool,
    params: &'a SearchParams,
}

impl Snapshot {
    /// Unless the queries are known to be finite and in range, it checks them, and may have written to `sink` by then.
    pub(super) fn search(
        &self,
        res: &Resources,
        queries: Rows,
        is_checked: bool,
        params: &SearchParams,
        mut sink: Sink,
    ) -> Result<Method> {
        let _span = tracing::debug_span!("search", queries = queries.len(), k = params.k).entered();
        let batch = Batch { snapshot: self, res, queries, is_checked, params };
        let method = match &params.filters {
            Filters::Shared(filter) => batch.search(0..queries.len(), filter.as_ref(), &mut sink)?,
            Filters::Each(filters) => batch.checked()?.search_in_groups(filters, sink)?,
        };
        res.report("searching", queries.len(), queries.len()).map(|()| method)
    }
}

impl Batch<'_> {
    fn checked(self) -> Result<Self> {
        if !self.is_checked {
            self.snapshot.check_range(check_finite(self.res, self.queries, "queries")?)?;
        }
        Ok(Self { is_checked: true, ..self })
    }

    fn search(self, positions: Range<usize>, filter: Option<&Filter>, sink: &mut Sink) -> Result<Method> {
        let (res, count) = (self.res, positions.len());
        let mut plans = self.snapshot.plans(res, self.params, filter, Goal::Throughput, count)?;
        if count == 0 || !plans.iter().any(Plan::is_audited) {
            return self.checked()?.run("searching", &plans, positions, None, sink);
        }
        let mut signatures = Signatures::new(res, count, plans.len())?;
        // A beam search clamps whatever it is given, and ends. Exact search would try ever harder to prove a NaN.
        match res.gpu().ok().filter(|_| !self.is_checked && plans.iter().all(Plan::is_graph_only)) {
            Some(gpu) => queue_statistics(gpu, self.queries, None, signatures.findings())?,
            None => _ = self.checked()?,
        }
        let method = self.run("searching", &plans, positions.clone(), Some(&mut signatures), sink)?;
        let (findings, signatures) = signatures.read(res)?;
        self.snapshot.check_range(verdict(findings, "queries")?)?;

        let fetch =
            |chosen: &[u32]| Ok((self.queries.slice(positions.clone()).gather(res, chosen)?.to_vec(res)?, None));
        let mut is_widened = false;
        for (plan, signatures) in plans.iter_mut().zip(signatures) {
            if let Some(wider) = plan.review(res, plan.auditor(), count, &signatures, &fetch)? {
                (*plan, is_widened) = (wider, true);
            }
        }
        if is_widened { self.run("searching more widely", &plans, positions, None, sink) } else { Ok(method) }
    }

    fn run(
        self,
        stage: &'static str,
        plans: &[Plan],
        positions: Range<usize>,
        mut signatures: Option<&mut Signatures>,
        sink: &mut Sink,
    ) -> Result<Method> {
        let (Self { res, queries, .. }, first) = (self, positions.start);
        self.snapshot.slicing(res, self.params.k).run(res, positions, |slice| {
            res.report(stage, slice.start, queries.len())?;
            sink.slice(slice.clone()).gather(res, plans.len(), |at, sink| {
                let (plan, keys) = (&plans[at], plans[at].keys(res, queries.slice(slice.clone()), None)?);
                if let Some(signatures) = signatures.as_mut().filter(|_| plan.is_audited()) {
                    signatures.take(res, at, slice.start - first, &keys)?;
                }
                plan.emit(res, keys, &plan.core().ids, sink)
            })
        })?;
        Ok(Method::of_all(plans.iter().map(|plan| plan.method)))
    }

    /// Puts the queries of each filter together, searches each group, and puts the hits back in order.
    fn search_in_groups(self, filters: &[Option<Filter>], sink: Sink) -> Result<Method> {
        let Self { res, queries, .. } = self;
        check_len("the filters", filters.len(), queries.len(), 1)?;
        let (mut groups, mut group_of) = (Vec::new(), HashMap::new());
        for (query, filter) in (0u32..).zip(filters) {
            let group = *group_of.entry(filter.as_ref().map(Filter::address)).or_insert(groups.len());
            groups.resize_with(group_of.len(), || (filter.as_ref(), Vec::new()));
            groups[group].1.push(query);
        }
        let order = Vec::from_iter(groups.iter().flat_map(|(_, members)| members).copied());
        let (grouped, mut hits) = (queries.gather(res, &order)?, Hits::scratch(res, order.len(), sink.k, sink.metric)?);
        let grouped = Batch { queries: Rows::of_floats(grouped.view(), queries.dim), ..self };
        let (mut methods, mut start) = (Vec::new(), 0);
        for (filter, members) in groups {
            methods.push(grouped.search(start..start + members.len(), filter, &mut hits.sink())?);
            start += members.len();
        }
        let mut places = vec![0; order.len()];
        (0..).zip(order).for_each(|(place, query)| places[query as usize] = place);
        let places = Buffer::from_host(res, &places)?;
        let restore = |from: View<u8>, hit_bytes: usize, to: ViewMut<u8>| {
            let hits = Rows::new(ElementType::U8, from, sink.k * hit_bytes);
            hits.select(places.view()).convert_into(res, ElementType::U8, to)
        };
        if !places.is_empty() {
            restore(hits.ids().cast(), size_of::<u64>(), sink.ids.cast())?;
            restore(hits.distances().cast(), size_of::<f32>(), sink.distances.cast())?;
        }
        Ok(Method::of_all(methods))
    }
}
