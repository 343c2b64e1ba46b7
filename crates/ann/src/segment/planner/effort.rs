//! How hard a search tries: for a recall, with a beam or a number of probes, or exactly.

use std::str::FromStr;

use warpline_device::{Error, Resources, Result};

use crate::common::Tuning;

/// A search for a recall is exact in an index of up to this many rows, where a graph saves next to nothing.
const MOST_EXACT_ROWS: usize = 5000;

/// How a search for a recall finds its candidates. It is exact where the stated method cannot reach the recall, or
/// where audits of such searches have already given up on that method.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SearchMethod {
    /// Whichever should be quickest for this batch size, k and filter, exact search included.
    #[default]
    Auto,
    /// Beam search of the graph.
    Graph,
    /// A scan of each query's nearest inverted lists.
    Ivf,
}

impl FromStr for SearchMethod {
    type Err = Error;

    /// From `auto`, `graph` or `ivf`, in any letter case.
    fn from_str(text: &str) -> Result<Self> {
        match &text.to_ascii_lowercase()[..] {
            "auto" => Ok(Self::Auto),
            "graph" => Ok(Self::Graph),
            "ivf" => Ok(Self::Ivf),
            _ => Err(Error::invalid("method", format!("must be auto, graph or ivf, not {text:?}"))),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Effort {
    Recall(f64),
    Beam(usize),
    Probes(usize),
    Exact,
}

impl Effort {
    /// The recall that it promises.
    pub(crate) fn recall(self) -> f64 {
        match self {
            Self::Recall(recall) => recall,
            Self::Beam(_) | Self::Probes(_) => 0.0,
            Self::Exact => 1.0,
        }
    }

    /// How it is met in an index of so many rows.
    pub(crate) fn among(self, rows: usize, method: SearchMethod) -> Self {
        let is_free = matches!(self, Self::Recall(_)) && method == SearchMethod::Auto;
        if is_free && rows <= MOST_EXACT_ROWS { Self::Exact } else { self }
    }

    /// Whether to build a graph of so many rows for only so many queries.
    pub(crate) fn repays_graph(self, res: &Resources, method: SearchMethod, rows: usize, queries: usize) -> bool {
        match self.among(rows, method) {
            Self::Beam(_) | Self::Probes(_) => true,
            Self::Recall(_) if method != SearchMethod::Auto => true,
            // To calibrate a graph, its build searches about this many rows exactly.
            effort => effort.recall() < 1.0 && queries > Tuning::of(res).calibration_rows.min(rows / 8),
        }
    }
}
