//! The proximity graph, as in CAGRA. A *node* is a distinct row; nodes are numbered list by list, so near ones lie together.

pub(crate) mod build;
pub(crate) mod duplicates;
mod erase;
pub(crate) mod params;
pub(crate) mod quantizer;
pub(crate) mod sample;
pub(crate) mod search;
pub(crate) mod sq4;

use warpline_device::{Buffer, Resources, View};

use self::quantizer::Quantizer;
pub(crate) use self::sample::MOST_CALIBRATED_K;
use crate::Metric;
use crate::common::tuning::Tuning;
use crate::kmeans::groups::Groups;
use crate::quantize::{Codes, Precision};
use crate::vectors::rows::Rows;

pub(crate) struct Graph {
    pub metric: Metric,
    pub quantizer: Quantizer,
    /// Each node's code.
    pub codes: Codes,
    /// The codes that the walk reads instead, if there are any.
    pub sq4_codes: Option<Buffer<u8>>,
    /// Each node's first row.
    pub node_rows: Buffer<u32>,
    /// Each row's next copy, if any row has one.
    pub next_copy: Option<Buffer<u32>>,
    /// `degree` distinct nodes for each node, padded with `NO_ID`.
    pub edges: Buffer<u32>,
    pub degree: usize,
    /// Each list's centre.
    pub centres: Codes,
    /// The nodes from which a walk in each list starts.
    pub entries: Groups,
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

    /// The cost model: nanoseconds for each query of a large batch that is walked with this beam.
    pub(crate) fn walk_cost(&self, res: &Resources, beam: usize) -> f64 {
        // Below this size, time goes on other things than the values.
        const LEAST_CODE_BYTES: usize = 128;
        // A walk follows about this many more nodes than its beam holds.
        const APPROACH_STEPS: usize = 8;
        let code_bytes = self.codes.view().code_bytes / if self.sq4_codes.is_some() { 2 } else { 1 };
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
        if self.sq4_codes.is_some() { "u4" } else { self.codes.view().precision.name() }
    }

    /// The device memory of all its codes, and of the rest.
    pub(crate) fn bytes(&self) -> (usize, usize) {
        let of = |codes: &Codes| codes.view().values.len() + 4 * codes.view().len();
        let (entries, copies) = (&self.entries, self.next_copy().map_or(0, |next| next.len()));
        let words = self.edges.len() + self.nodes() + copies + entries.members.len() + entries.offsets.len();
        (of(&self.codes) + self.sq4_codes.as_ref().map_or(0, Buffer::len), 4 * words + of(&self.centres))
    }
}
