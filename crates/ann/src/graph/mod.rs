//! The graph index. A *node* is a distinct row; nodes are numbered list by list, so that near ones lie together.

mod adopt;
mod build;
mod calibration;
pub(crate) mod check;
pub(crate) mod copies;
pub(crate) mod entries;
mod erase;
pub(crate) mod groups;
mod line_up;
pub(crate) mod link;
pub(crate) mod lists;
pub(crate) mod means;
pub(crate) mod neighbours;
pub(crate) mod nibbles;
mod probes;
pub(crate) mod prune;
mod quantiser;
pub(crate) mod resolution;
pub(crate) mod solo;
mod stored;
mod trial;
pub(crate) mod walk;

use std::fmt;

use warpline_device::{Buffer, Resources, Result, View};

pub(crate) use self::calibration::Calibration;
pub(crate) use self::calibration::MOST_CALIBRATED_K;
use self::calibration::Trials;
use self::groups::Groups;
use self::quantiser::Quantiser;
use self::trial::Source;
use crate::Metric;
use crate::codes::{Codes, Precision};
use crate::exact::Exact;
use crate::rows::Rows;
use crate::tuning::Tuning;

pub(crate) struct Graph {
    metric: Metric,
    quantiser: Quantiser,
    /// Each node's code.
    codes: Codes,
    /// The codes that the walk reads instead, if there are any.
    nibbles: Option<Buffer<u8>>,
    /// Each node's first row.
    node_rows: Buffer<u32>,
    /// Each row's next copy, if any row has one.
    next_copy: Option<Buffer<u32>>,
    /// `degree` distinct nodes for each node, padded with `NO_ID`.
    edges: Buffer<u32>,
    degree: usize,
    /// Each list's centre.
    centres: Codes,
    /// The nodes from which a walk in each list starts.
    entries: Groups,
}

/// More queries than this would not change a calibration.
pub(crate) const MOST_CALIBRATION_QUERIES: usize = 16_384;

impl Graph {
    pub(crate) fn nodes(&self) -> usize {
        self.node_rows.len()
    }

    /// Each node's first row.
    pub(crate) fn first_rows<'a>(&'a self, rows: Rows<'a>) -> Rows<'a> {
        rows.select(self.node_rows.view())
    }

    pub(crate) fn next_copy(&self) -> Option<View<'_, u32>> {
        self.next_copy.as_ref().map(Buffer::view)
    }

    /// The lists whose entries start a walk. One suits data in one piece; if that needs a wide beam, the hits may well
    /// lie on several islands, which have few edges between them.
    fn start_lists(&self, beam: usize) -> usize {
        (1 + beam.saturating_sub(144) / 16).min(self.centres.view().len())
    }

    /// Measures recall with real queries, of which there is at least one.
    pub(crate) fn calibrate(&self, res: &Resources, rows: Rows, exact: &Exact, queries: Rows) -> Result<Calibration> {
        let ids = Vec::from_iter(0..queries.len() as u32);
        let trials = Trials::new(res, exact, self.first_rows(rows), Source::Queries(queries), &ids)?;
        Calibration::measure(res, self, rows, &trials, &[])
    }

    /// The cost model: nanoseconds for each query of a large batch that is walked with this beam.
    pub(crate) fn walk_cost(&self, res: &Resources, beam: usize) -> f64 {
        // Below this size, time goes on other things than the values.
        const LEAST_CODE_BYTES: usize = 128;
        // A walk follows about this many more nodes than its beam holds.
        const APPROACH_STEPS: usize = 8;
        let code_bytes = self.codes.view().code_bytes / if self.nibbles.is_some() { 2 } else { 1 };
        ((beam + APPROACH_STEPS) * self.degree * code_bytes.max(LEAST_CODE_BYTES)) as f64 * Tuning::of(res).walk_cost
    }

    /// The same for exact search of this many `values`.
    pub(crate) fn exact_cost(&self, res: &Resources, values: usize) -> f64 {
        // Rows too close for bytes are usually too close for exact search's proof as well, which then redoes its work.
        let (tuning, has_bytes) = (Tuning::of(res), self.codes.view().precision == Precision::Byte);
        tuning.selection_cost + values as f64 * if has_bytes { tuning.exact_cost } else { tuning.full_precision_cost }
    }

    /// The type of the codes that a walk reads.
    pub(crate) fn code_name(&self) -> &'static str {
        if self.nibbles.is_some() { "u4" } else { self.codes.view().precision.name() }
    }

    /// The device memory of all its codes, and of the rest.
    pub(crate) fn bytes(&self) -> (usize, usize) {
        let of = |codes: &Codes| codes.view().values.len() + 4 * codes.view().len();
        let (entries, copies) = (&self.entries, self.next_copy().map_or(0, |next| next.len()));
        let words = self.edges.len() + self.nodes() + copies + entries.members.len() + entries.offsets.len();
        (of(&self.codes) + self.nibbles.as_ref().map_or(0, Buffer::len), 4 * words + of(&self.centres))
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Graph");
        fields.field("nodes", &self.node_rows.len()).field("degree", &self.degree);
        fields.field("lists", &self.centres.view().len()).field("entries", &self.entries.members.len());
        fields
            .field("codes", &self.codes.view().precision)
            .field("nibbles", &self.nibbles.is_some())
            .field("rerank_10", &self.quantiser.depth(10, 100))
            .finish()
    }
}
