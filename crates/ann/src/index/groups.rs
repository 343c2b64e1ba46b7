//! A call whose queries have different tags or filters. Those that share both are a *group*.
//!
//! A group with many allowed rows is searched on its own, as a filter is. A GPU searches all the others exactly, together,
//! in one scan in which each group's rows are a list.

use std::collections::HashMap;

use warpline_device::{Resources, Result};

use super::params::{Allowed, Each};
use crate::common::{RowSet, Tuning, is_few, scratch_bytes};
use crate::distance::NO_ID;
use crate::flat::{MOST_LISTED_K, compared_values};
use crate::segment::{Effort, RowLists, Segment, Sink, Snapshot};
use crate::vectors::Rows;
use crate::{SearchMethod, SearchParams};

/// In nanoseconds: what a group must cost in the scan to be worth a search of its own, and encoding a value for the scan.
const OWN_SEARCH_COST: f64 = 1e6;
const ENCODING_COST: f64 = 2.5e-3;

pub(super) struct Group<'a> {
    pub allowed: Allowed<'a>,
    /// Rising.
    pub queries: Vec<u32>,
    /// The call's, but exact if only a lack of memory keeps it out of a scan, which must not change its hits.
    pub params: SearchParams,
}

/// Groups that are scanned together.
#[derive(Default)]
pub(super) struct Scan<'a> {
    groups: Vec<Allowed<'a>>,
    /// Rising, each with the number of its group.
    pub queries: Vec<u32>,
    group_of: Vec<u32>,
    rows: usize,
}

impl Snapshot {
    /// Sorts the `count` queries of a call into scans, and groups that are searched on their own.
    pub(super) fn split<'a>(
        &self,
        res: &Resources,
        params: &'a SearchParams,
        count: usize,
    ) -> Result<(Vec<Scan<'a>>, Vec<Group<'a>>)> {
        let (groups, group_of) = group(params, count)?;
        let mut sizes = vec![0; groups.len()];
        group_of.iter().for_each(|&group| sizes[group as usize] += 1);
        let (tuning, dim) = (Tuning::of(res), self.settings.params.metric.columns(self.settings.dim));
        let can_scan = res.device().is_gpu() && groups.len() > 1 && params.k.min(self.len()) <= MOST_LISTED_K;
        let may_be_exact =
            matches!(params.among(self.len()), (Effort::Exact, _) | (Effort::Recall(_), SearchMethod::Auto));
        let [most_rows, fitting_rows] =
            [usize::MAX, scratch_bytes(res) / 2].map(|free| tuning.slice_bytes.min(free) / (2 * dim + 48));

        let (mut scans, mut alone, mut places) = (Vec::<Scan>::new(), Vec::new(), Vec::new());
        for (allowed, queries) in groups.into_iter().zip(sizes) {
            let (rows, are_few) = self.rows_allowed(res, allowed)?;
            let cost = compared_values(rows, dim) as f64 * (ENCODING_COST + queries as f64 * tuning.exact_cost);
            let is_restricted = allowed.tag.is_some() || allowed.filter.is_some();
            // Few rows are searched exactly in any case.
            let is_exact =
                can_scan && is_restricted && rows <= most_rows && (are_few || (may_be_exact && cost < OWN_SEARCH_COST));
            if !is_exact || rows > fitting_rows {
                places.push((None, alone.len()));
                let params = if is_exact { params.clone().exact() } else { params.clone() };
                alone.push(Group { allowed, queries: Vec::with_capacity(queries), params });
                continue;
            }
            if scans.last().is_none_or(|scan| scan.rows + rows > fitting_rows) {
                scans.push(Scan::default());
            }
            let last = scans.len() - 1;
            places.push((Some(last), scans[last].groups.len()));
            scans[last].groups.push(allowed);
            scans[last].rows += rows;
        }
        for (query, group) in (0..).zip(group_of) {
            match places[group as usize] {
                (None, place) => alone[place].queries.push(query),
                (Some(scan), place) => {
                    scans[scan].queries.push(query);
                    scans[scan].group_of.push(place as u32);
                }
            }
        }
        Ok((scans, alone))
    }

    /// At most how many rows are allowed, and whether they are few in every segment that has a graph.
    fn rows_allowed(&self, res: &Resources, Allowed { tag, filter }: Allowed) -> Result<(usize, bool)> {
        let prepared = filter.map(|filter| filter.prepared(res, self)).transpose()?;
        Ok(self.segments.iter().enumerate().fold((0, true), |(sum, are_few), (at, segment)| {
            let tagged = tag.map_or(segment.len(), |tag| segment.rows_tagged(tag).len());
            let rows = prepared.as_ref().map_or(tagged, |prepared| prepared[at].len().min(tagged));
            (sum + rows, are_few && (segment.core.graph.is_none() || is_few(rows, segment.core.len())))
        }))
    }

    /// Writes the hits of the scan's `queries`, which have been checked. Waits for the device.
    pub(super) fn scan(&self, res: &Resources, scan: &Scan, queries: Rows, sink: &mut Sink) -> Result<()> {
        let prepare = |allowed: &Allowed| allowed.filter.map(|filter| filter.prepared(res, self)).transpose();
        let prepared = scan.groups.iter().map(prepare).collect::<Result<Vec<_>>>()?;
        let mut lists = Vec::new();
        for (at, segment) in self.segments.iter().enumerate() {
            let named = Vec::from_iter(prepared.iter().map(|prepared| prepared.as_ref().map(|all| &*all[at].named)));
            lists.push(SegmentLists::new(res, segment, &scan.groups, &named)?);
        }
        let k = sink.k;
        self.slicing(res, k).run(res, 0..queries.len(), |slice| {
            res.report("searching", slice.start, queries.len())?;
            sink.slice(slice.clone()).gather(res, lists.len(), |at, sink, _| {
                let (core, (rows, list_of)) = (&self.segments[at].core, lists[at].parts());
                let lists = Vec::from_iter(scan.group_of[slice.clone()].iter().map(|&group| list_of[group as usize]));
                let selected = core.rows().select(rows.rows.view());
                let keys =
                    core.exact.search_lists(res, selected, &rows.spans, queries.slice(slice.clone()), &lists, k)?;
                sink.emit(res, keys, &core.ids, None)
            })
        })
    }
}

/// The allowed rows of each group in one segment, and the number of each group's list.
enum SegmentLists<'a> {
    OfAllTags(&'a RowLists, Vec<u32>),
    Own(RowLists, Vec<u32>),
}

impl<'a> SegmentLists<'a> {
    /// `named` has the rows that each group's filter names.
    fn new(res: &Resources, segment: &'a Segment, groups: &[Allowed], named: &[Option<&RowSet>]) -> Result<Self> {
        // Where the tags cover most rows, the segment's own lists spare the host a copy.
        let tags: Option<Vec<_>> = groups.iter().map(|group| group.tag.filter(|_| group.filter.is_none())).collect();
        if let Some((tagged, tags)) = segment.tagged.as_ref().zip(tags)
            && 4 * tags.iter().map(|tag| segment.rows_tagged(tag).len()).sum::<usize>() > 3 * segment.core.len()
        {
            let lists = segment.tag_lists(res)?;
            let list_of = tags.iter().map(|tag| tagged.list_of(tag).unwrap_or(lists.spans.len() - 1) as u32);
            return Ok(Self::OfAllTags(lists, list_of.collect()));
        }
        let lists = RowLists::new(res, groups.len(), |group, rows| {
            let is_live = |&row: &u32| segment.is_live(row as usize);
            match (groups[group].tag, named[group]) {
                (Some(tag), named) => {
                    let is_named = |&row: &u32| named.is_none_or(|named| named.contains(row));
                    rows.extend(segment.rows_tagged(tag).iter().copied().filter(is_live).filter(is_named));
                }
                (None, Some(RowSet::Few(named))) => rows.extend(named.iter().copied().filter(is_live)),
                (None, Some(RowSet::Many(named))) => rows.extend(named.ones().map(|row| row as u32).filter(is_live)),
                (None, None) => unreachable!("a search of all the rows is not scanned"),
            }
        })?;
        Ok(Self::Own(lists, (0..groups.len() as u32).collect()))
    }

    fn parts(&self) -> (&RowLists, &[u32]) {
        match self {
            Self::OfAllTags(lists, list_of) => (lists, list_of),
            Self::Own(lists, list_of) => (lists, list_of),
        }
    }
}

/// The distinct restrictions of `count` queries, and the number of each query's.
fn group(params: &SearchParams, count: usize) -> Result<(Vec<Allowed<'_>>, Vec<u32>)> {
    params.check_count(count)?;
    // Tags have numbers already, so only filters need hashing.
    let (mut groups, mut of_tag, mut of_both) =
        (Vec::new(), vec![NO_ID; params.distinct_tags().len() + 1], HashMap::new());
    let number = |query: usize| {
        let allowed = params.allowed(query);
        let code = if let Each::Own(tags) = &params.tags { tags.codes[query].wrapping_add(1) } else { 0 };
        let number = match params.filters {
            Each::Shared(_) => &mut of_tag[code as usize],
            Each::Own(_) => of_both.entry((code, allowed.filter.map(|filter| filter.address()))).or_insert(NO_ID),
        };
        if *number == NO_ID {
            *number = groups.len() as u32;
            groups.push(allowed);
        }
        *number
    };
    let group_of = (0..count).map(number).collect();
    Ok((groups, group_of))
}
