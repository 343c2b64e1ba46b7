//! How hard a search tries: for a recall, with a beam, or exactly.

use warpline_device::Resources;

use crate::common::Tuning;

/// A search for a recall is exact in an index of up to this many rows, where a graph saves next to nothing.
const MOST_EXACT_ROWS: usize = 5000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Effort {
    Recall(f64),
    Beam(usize),
    Exact,
}

impl Effort {
    /// The recall that it promises.
    pub(crate) fn recall(self) -> f64 {
        match self {
            Self::Recall(recall) => recall,
            Self::Beam(_) => 0.0,
            Self::Exact => 1.0,
        }
    }

    /// How it is met in an index of so many rows.
    pub(crate) fn among(self, rows: usize) -> Self {
        if matches!(self, Self::Recall(_)) && rows <= MOST_EXACT_ROWS { Self::Exact } else { self }
    }

    /// Whether to build a graph of so many rows for only so many queries.
    pub(crate) fn repays_graph(self, res: &Resources, rows: usize, queries: usize) -> bool {
        match self.among(rows) {
            Self::Beam(_) => true,
            // To calibrate a graph, its build searches about this many rows exactly.
            effort => effort.recall() < 1.0 && queries > Tuning::of(res).calibration_rows.min(rows / 8),
        }
    }
}
