//! A snapshot whose live rows are known by *position*: their place among all of them.

use std::ops::Range;
use std::sync::Arc;

use warpline_device::{Buffer, Resources, Result};

use crate::convert::Pile;
use crate::params::Effort;
use crate::rows::Rows;
use crate::segment::selection::Selection;
use crate::segment::{Ids, Part, Plan, Shape};
use crate::sets::{Bits, RowSet};
use crate::snapshot::Snapshot;
use crate::vectors::Vectors;
use crate::{ElementType, Hits, Method, Metric};

pub(super) struct Collection {
    pub snapshot: Arc<Snapshot>,
    places: Vec<Places>,
}

/// Between one part's rows and their positions.
struct Places {
    first: usize,
    /// The row at each position, from the first on.
    rows: Vec<u32>,
    /// Names each live row by its position.
    names: Ids,
}

/// The rows of each part that a search may find, or `None` for all of its segment.
pub(super) struct Among(Vec<Option<Arc<Selection>>>);

impl Collection {
    pub(super) fn new(res: &Resources, snapshot: Arc<Snapshot>, effort: Effort) -> Result<Self> {
        snapshot.check_effort(effort)?;
        let mut places: Vec<Places> = Vec::new();
        for part in &snapshot.parts {
            let first = places.last().map_or(0, |last| last.first + last.rows.len());
            let rows = Vec::from_iter(part.live_rows().map(|row| row as u32));
            let names = if part.live.is_none() {
                Ids::counting(first as u64, rows.len())
            } else {
                // A deleted row is never found, so it may share the position of the next.
                let mut positions = Vec::with_capacity(part.segment.len());
                (first as u64..).zip(&rows).for_each(|(position, &row)| positions.resize(row as usize + 1, position));
                positions.resize(part.segment.len(), (first + rows.len()) as u64);
                Ids::numbered(res, positions)?
            };
            places.push(Places { first, rows, names });
        }
        Ok(Self { snapshot, places })
    }

    pub(super) fn len(&self) -> usize {
        self.snapshot.len()
    }

    /// Each part, with its live rows and the position of the first.
    pub(super) fn parts(&self) -> impl Iterator<Item = (&Part, &[u32], usize)> {
        let each = self.snapshot.parts.iter().zip(&self.places);
        each.map(|(part, places)| (part, &places.rows[..], places.first))
    }

    /// The id at each position.
    pub(super) fn ids(&self) -> Vec<u64> {
        let mut ids = Vec::with_capacity(self.len());
        for (part, rows, _) in self.parts() {
            ids.extend(rows.iter().map(|&row| part.segment.ids.id(row as usize)));
        }
        ids
    }

    /// Copies the rows at these rising positions, as f32.
    pub(super) fn vectors(&self, res: &Resources, mut positions: &[u32]) -> Result<Vectors> {
        let mut pile = Pile::new(res, ElementType::F32, self.snapshot.settings.dim, positions.len())?;
        for (part, rows, first) in self.parts() {
            let own;
            (own, positions) = positions.split_at(positions.partition_point(|&at| (at as usize) < first + rows.len()));
            let own = Buffer::from_host(res, &Vec::from_iter(own.iter().map(|&at| rows[at as usize - first])))?;
            pile.push(res, part.segment.rows().select(own.view()))?;
        }
        pile.finish()
    }

    pub(super) fn all(&self) -> Among {
        Among(self.snapshot.parts.iter().map(|part| part.live.as_ref().map(|live| live.selection.clone())).collect())
    }

    pub(super) fn only(&self, res: &Resources, mut has_position: impl FnMut(u32) -> bool) -> Result<Among> {
        let select = |(part, rows, first): (&Part, &[u32], usize)| {
            let kept = (first as u32..).zip(rows).filter(|&(position, _)| has_position(position));
            let bits = Bits::from_rows(kept.map(|(_, &row)| row as usize), part.segment.len());
            let is_whole = bits.count() == part.segment.len();
            (!is_whole).then(|| Selection::new(res, &part.segment, &RowSet::from_bits(bits)).map(Arc::new)).transpose()
        };
        self.parts().map(select).collect::<Result<_>>().map(Among)
    }

    /// A search for the `k` nearest, whose hits are positions.
    pub(super) fn plan<'a>(&'a self, res: &Resources, among: &'a Among, k: usize, effort: Effort) -> Search<'a> {
        let each = self.snapshot.parts.iter().zip(&among.0).zip(&self.places);
        let plans = each
            .filter(|((_, selection), _)| selection.as_ref().is_none_or(|selection| selection.len() > 0))
            .map(|((part, selection), places)| {
                (part.plan(res, selection.as_deref(), k, effort, Shape::Batch), &places.names)
            });
        Search { snapshot: &self.snapshot, plans: plans.collect(), k }
    }
}

pub(super) struct Search<'a> {
    snapshot: &'a Snapshot,
    plans: Vec<(Plan<'a>, &'a Ids)>,
    k: usize,
}

impl Search<'_> {
    pub(super) fn metric(&self) -> Metric {
        self.snapshot.settings.params.metric
    }

    pub(super) fn method(&self) -> Method {
        self.plans.first().map_or(Method::Exact, |(plan, _)| plan.method)
    }

    /// Searches `count` queries in batches that fit in memory. One that runs out is tried again in halves, so `take` must
    /// lose nothing when it does.
    pub(super) fn run(
        &self,
        res: &Resources,
        count: usize,
        queries: impl Fn(Range<usize>) -> Result<Vectors>,
        mut take: impl FnMut(Range<usize>, &Hits) -> Result<()>,
    ) -> Result<()> {
        self.snapshot.slicing(res, self.k).run(res, 0..count, |batch| {
            res.report("neighbours", batch.start, count)?;
            let hits = self.hits(res, queries(batch.clone())?.rows())?;
            take(batch, &hits)
        })
    }

    fn hits(&self, res: &Resources, queries: Rows) -> Result<Hits> {
        let mut hits = Hits::scratch(res, queries.len(), self.k, self.metric())?;
        hits.sink().gather(res, self.plans.len(), |at, sink| {
            let (plan, names) = &self.plans[at];
            plan.search_naming(res, queries, names, sink)
        })?;
        Ok(hits)
    }
}
