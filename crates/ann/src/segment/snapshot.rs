//! An index as it is between two changes. A search holds one snapshot throughout, and a change makes the next.

use std::sync::Arc;

use warpline_device::{Error, Resources, Result};

use super::{Ids, LiveSegment, serial};
use crate::recall::Learned;
use crate::vectors::Vectors;
use crate::vectors::convert::Pile;
use crate::vectors::range::Extremes;
use crate::vectors::rows::Rows;
use crate::{BuildParams, ElementType, Names, Queries};

/// What no change to an index alters.
#[derive(Clone)]
pub(crate) struct Settings {
    pub params: BuildParams,
    pub dim: usize,
    pub element: ElementType,
    pub labelled: bool,
}

#[derive(Clone)]
pub(crate) struct Snapshot {
    pub settings: Settings,
    /// In the order of their rows' numbers. Each has a live row.
    pub parts: Vec<LiveSegment>,
    /// The number of the next row to be added.
    pub next_number: u64,
    /// The same in two snapshots only if a number means the same row in both.
    pub numbering: u64,
    /// The caller's queries, if it gave any, on which each new graph is calibrated.
    pub queries: Option<Queries>,
    /// It may also hold the names of rows that have been deleted.
    pub names: Arc<Names>,
    /// Names an optional section that was passed over in the file from which the rows came.
    pub unread_section: Option<String>,
}

/// The live rows of some parts, and their names.
pub(crate) struct Gathered {
    pub vectors: Vectors,
    pub numbers: Vec<u64>,
    pub labels: Option<Vec<u64>>,
}

impl Snapshot {
    pub(crate) fn empty(settings: Settings) -> Self {
        Self {
            settings,
            parts: Vec::new(),
            next_number: 0,
            numbering: serial(),
            queries: None,
            names: Arc::default(),
            unread_section: None,
        }
    }

    /// The number of live rows.
    pub(crate) fn len(&self) -> usize {
        self.parts.iter().map(LiveSegment::len).sum()
    }

    /// The id of each live row, in order.
    pub(crate) fn ids(&self) -> Vec<u64> {
        self.parts.iter().flat_map(|part| part.live_rows().map(|row| part.segment.ids.id(row))).collect()
    }

    /// Whether the rows are numbered from 0 without a gap, in one segment at most.
    pub(crate) fn is_compact(&self) -> bool {
        self.parts.len() <= 1 && self.len() as u64 == self.next_number
    }

    /// Builds a segment after the others, if there are any rows. `ids` number them past the others'.
    /// It starts from the widenings that an earlier graph had `learned`.
    pub(crate) fn append(
        &mut self,
        res: &Resources,
        vectors: Vectors,
        ids: Ids,
        graph: bool,
        edges: Option<&[u32]>,
        learned: Vec<Learned>,
    ) -> Result<()> {
        let Some(last) = vectors.rows().len().checked_sub(1) else { return Ok(()) };
        let params = BuildParams { graph: graph && self.settings.params.graph, ..self.settings.params };
        let mut part = LiveSegment::build(res, vectors, ids, &params, edges)?;
        if let Some(queries) = &self.queries {
            part = part.calibrated(res, queries.rows())?;
        }
        self.next_number = self.next_number.max(part.segment.ids.number(last) + 1);
        self.parts.push(part.knowing(learned));
        Ok(())
    }

    /// What audits have shown of the oldest segment, which is the largest.
    pub(crate) fn learned(&self) -> Vec<Learned> {
        self.parts.first().map_or(Vec::new(), |part| part.auditor.learned())
    }

    /// Refuses `queries` whose distances from the rows f32 cannot hold.
    pub(crate) fn check_range(&self, queries: Extremes) -> Result<()> {
        self.parts.iter().enumerate().try_for_each(|(at, LiveSegment { segment, .. })| {
            let numbered = |row: Option<usize>| row.map(|row| segment.ids.number(row) as usize);
            let Extremes { too_long, too_short, zero } = segment.extremes;
            let rows = Extremes { too_long: numbered(too_long), too_short: numbered(too_short), zero };
            queries.check_against(self.settings.params.metric, rows, at == 0 && segment.are_most_short)
        })
    }

    /// The label and the name of each live row that has one, in order.
    pub(crate) fn live_names(&self) -> impl Iterator<Item = (u64, &str)> {
        let parts = self.parts.iter().filter(|_| !self.names.is_empty());
        let labels = parts.flat_map(|part| part.live_rows().map(|row| part.segment.ids.id(row)));
        labels.filter_map(|label| Some((label, self.names.name(label)?)))
    }
}

pub(crate) fn check_dim(expected: usize, found: usize) -> Result<()> {
    if found == expected { Ok(()) } else { Err(Error::dimension_mismatch(expected, found)) }
}

impl Settings {
    /// Copies the live rows of `parts`, and then any `more` with their names, as this element type.
    pub(crate) fn gather(
        &self,
        res: &Resources,
        parts: &[LiveSegment],
        more: Option<(Rows, &Ids)>,
    ) -> Result<Gathered> {
        let len = parts.iter().map(LiveSegment::len).sum::<usize>() + more.map_or(0, |(rows, _)| rows.len());
        self.params.check(len, self.dim)?;
        let (mut pile, mut numbers, mut labels) =
            (Pile::new(res, self.element, self.dim, len)?, Vec::new(), Vec::new());
        let mut name = |ids: &Ids, row: usize| {
            numbers.push(ids.number(row));
            labels.extend(ids.labels().map(|labels| labels[row]));
        };
        for part in parts {
            let live = part.live.as_ref().map(|live| &*live.selection);
            part.segment.with_rows(res, live, |rows| pile.push(res, rows))?;
            part.live_rows().for_each(|row| name(&part.segment.ids, row));
        }
        if let Some((rows, ids)) = more {
            pile.push(res, rows)?;
            (0..rows.len()).for_each(|row| name(ids, row));
        }
        Ok(Gathered { vectors: pile.finish()?, numbers, labels: self.labelled.then_some(labels) })
    }

    /// The vectors as this element type, shared if they are of it already.
    pub(crate) fn stored(&self, res: &Resources, vectors: Vectors) -> Result<Vectors> {
        if vectors.rows().kind == self.element { Ok(vectors) } else { Pile::of(res, self.element, vectors.rows()) }
    }
}
