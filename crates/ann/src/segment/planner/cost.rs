//! The cost model, in nanoseconds for each query. Its constants are in `common/tuning.rs`.

use warpline_device::Resources;

use super::{Goal, Plan};
use crate::common::Tuning;
use crate::flat::compared_values;
use crate::graph::Graph;
use crate::quantize::Encoding;

/// Below this size, time goes on other things than a code's values.
const LEAST_CODE_BYTES: usize = 128;
/// A beam search expands about this many more nodes than its beam holds.
const APPROACH_STEPS: usize = 8;

impl Plan<'_> {
    /// In a large batch: that of exact search, and that of the first beam search, if there is one.
    pub(crate) fn costs(&self, res: &Resources, graph: &Graph) -> (f64, Option<f64>) {
        // Rows too close for SQ8 are usually too close for exact search's proof as well, which then redoes its work.
        let (tuning, is_sq8) = (Tuning::of(res), graph.ivf.codes.view().encoding == Encoding::Sq8);
        let exact =
            tuning.selection_cost + self.values() * if is_sq8 { tuning.exact_cost } else { tuning.full_precision_cost };
        (exact, self.attempts.first().map(|attempt| beam_search_cost(res, graph, attempt.beam)))
    }

    pub(super) fn beats_exact(&self, res: &Resources, graph: &Graph, beam: usize) -> bool {
        let (tuning, cost) = (Tuning::of(res), beam_search_cost(res, graph, beam));
        match self.request.goal {
            Goal::Throughput => cost < self.costs(res, graph).0,
            Goal::Latency => {
                tuning.single_place_cost.map_or(cost, |cost| beam as f64 * cost)
                    < self.values() * tuning.single_exact_cost
            }
        }
    }

    fn values(&self) -> f64 {
        compared_values(self.allowed_rows(), self.metric().columns(self.core().rows().dim)) as f64
    }
}

fn beam_search_cost(res: &Resources, graph: &Graph, beam: usize) -> f64 {
    let code_bytes = graph.ivf.searched_codes().code_bytes.max(LEAST_CODE_BYTES);
    ((beam + APPROACH_STEPS) * graph.degree * code_bytes) as f64 * Tuning::of(res).beam_search_cost
}
