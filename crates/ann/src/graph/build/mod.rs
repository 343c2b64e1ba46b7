//! The steps of a graph build, in order.

mod edges;
mod encoding;
pub(crate) mod entries;
mod import;
mod knn;
pub(crate) mod link;
mod probes;
pub(crate) mod prune;
pub(crate) mod reverse;
mod table;
pub(crate) mod votes;

use warpline_device::{Buffer, Resources, Result};

use self::edges::find_edges;
use self::encoding::choose_quantizer;
use self::import::import_edges;
use self::knn::KnnSearch;
use self::probes::Scatter;
use self::votes::Voting;
use super::Graph;
use super::duplicates::find_duplicates;
use super::sample::CalibrationSamples;
use crate::distance::NO_ID;
use crate::flat::Exact;
use crate::ivf::{Ivf, Partition};
use crate::quantize::TrainingSample;
use crate::vectors::{Rows, Statistics};
use crate::{BuildParams, Metric};

/// A graph, and what calibrating it takes.
pub(crate) struct Built {
    pub graph: Graph,
    /// Rows that were held out of the pruning.
    pub samples: CalibrationSamples,
    /// The node of each row that is the first of its node.
    pub node_of: Vec<u32>,
}

impl Graph {
    /// There is at least one row. With `given` edges between the rows, `degree` for each, it finds none of its own.
    pub(crate) fn build(
        res: &Resources,
        rows: Rows,
        statistics: Statistics,
        sample: &TrainingSample,
        exact: &Exact,
        params: &BuildParams,
        given: Option<&[u32]>,
    ) -> Result<Built> {
        let metric = params.metric;
        res.report("finding copies", 0, 1)?;
        let (distinct, next_duplicate) = find_duplicates(res, rows, &statistics.hashes)?;
        let (nodes, distinct_ids) = (rows.select(distinct.view()), distinct.to_vec(res)?);

        res.report("sampling", 0, 1)?;
        let (samples, held_out_ids) = CalibrationSamples::of_own_rows(res, exact, nodes, &distinct_ids, sample)?;
        res.report("choosing codes", 0, 1)?;
        let quantizer = choose_quantizer(res, params, nodes, &statistics, sample, &samples.few_hits)?;
        drop(statistics);

        let lists = Partition::new(res, &quantizer.for_rows(), nodes, &distinct_ids)?;
        let nodes = rows.select(lists.groups.members.view());
        drop((distinct, distinct_ids));
        let mut node_of = vec![NO_ID; rows.len()];
        (0..).zip(lists.groups.members.to_vec(res)?).for_each(|(node, row)| node_of[row as usize] = node);
        let (edges, entries) = match given {
            Some(given) => import_edges(res, given, params.degree, &lists, &node_of, next_duplicate.as_ref())?,
            None => {
                let scatter =
                    Scatter { lists: &lists, quantizer: &quantizer, sample: &samples.few_hits, node_of: &node_of };
                let (probes, degree) = scatter.probes_and_degree(res, params, nodes)?;
                let mut held_out = vec![0; nodes.len()];
                held_out_ids.iter().for_each(|&row| held_out[node_of[row as usize] as usize] = 1);
                let search =
                    KnnSearch { encoder: quantizer.for_rows(), nodes, voting: Voting::new(res, &lists, probes) };
                find_edges(res, &search, Buffer::from_host(res, &held_out)?.view(), degree)?
            }
        };

        let degree = edges.len() / nodes.len();
        let codes = quantizer.encode_lists(res, nodes, lists.centres.view(), lists.groups.offsets.view())?;
        let product_dim = (metric == Metric::Dot).then_some(rows.dim);
        let ivf = Ivf::new(res, quantizer, lists.centres, codes, lists.groups.members, &entries, product_dim)?;
        let mut graph = Self { metric, ivf, next_duplicate, edges, degree, entries };
        graph.tune_codes(res, rows, &samples.few_hits, &node_of, params.code_room)?;
        Ok(Built { graph, samples, node_of })
    }

    /// The last steps of a build, for a graph that has been given RaBitQ codes in place of those that it was built with.
    pub(crate) fn retune(
        mut self,
        res: &Resources,
        rows: Rows,
        sample: &TrainingSample,
        exact: &Exact,
    ) -> Result<Built> {
        res.report("sampling", 0, 1)?;
        let (mut ids, node_of) = (self.ivf.node_rows.to_vec(res)?, self.node_of_each_row(res, rows.len())?);
        ids.sort_unstable();
        let (samples, _) = CalibrationSamples::of_own_rows(
            res,
            exact,
            rows.select(Buffer::from_host(res, &ids)?.view()),
            &ids,
            sample,
        )?;
        self.tune_codes(res, rows, &samples.few_hits, &node_of, 0)?;
        Ok(Built { graph: self, samples, node_of })
    }
}
