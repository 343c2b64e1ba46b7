//! The steps of a graph build, in order.

use warpline_device::{Backend, Buffer, Resources, Result};

use super::Graph;
use super::adopt::adopt;
use super::calibration::{Calibration, Trials};
use super::copies::find_copies;
use super::entries::find_entries;
use super::link::link;
use super::lists::Lists;
use super::neighbours::find_neighbours;
use super::probes::choose_probes;
use super::prune::prune;
use super::quantiser::Quantiser;
use super::trial::Source;
use crate::codes::frame::FrameSample;
use crate::exact::Exact;
use crate::keys::NO_ID;
use crate::rows::Rows;
use crate::sample;
use crate::survey::Survey;
use crate::tuning::Tuning;
use crate::{BuildParams, Metric};

impl Graph {
    /// There is at least one row. With `given` edges between the rows, `degree` for each, it finds none of its own.
    pub(crate) fn build(
        res: &Resources,
        rows: Rows,
        survey: Survey,
        sample: &FrameSample,
        exact: &Exact,
        params: &BuildParams,
        given: Option<&[u32]>,
    ) -> Result<(Self, Calibration)> {
        let (metric, degree) = (params.metric, params.degree);
        res.report("finding copies", 0, 1)?;
        let (distinct, next_copy) = find_copies(res, rows, &survey.hashes)?;
        let (nodes, distinct_ids) = (rows.select(distinct.view()), distinct.to_vec(res)?);

        res.report("sampling", 0, 1)?;
        // Pruning does without these rows, so they stay a small share of any but a tiny set.
        let trial_len = Tuning::of(res).calibration_rows.min((nodes.len() / 8).max(64));
        let picks = sample::positions(nodes.len(), trial_len, 2);
        let trial_ids: Vec<u32> = picks.map(|at| distinct_ids[at]).collect();
        let copy_finder = (metric == Metric::Dot).then(|| Exact::new(res, Metric::L2, sample)).transpose()?;
        let trials = Trials::new(res, exact, nodes, Source::OwnRows { copy_finder: copy_finder.as_ref() }, &trial_ids)?;
        res.report("choosing codes", 0, 1)?;
        let (quantiser, codes) = Quantiser::choose(res, metric, nodes, &survey, sample, &trials.few_hits)?;
        drop(survey);

        let lists = Lists::partition(res, &quantiser.for_rows(), nodes, &distinct_ids, codes)?;
        let codes = quantiser.for_rows().encode(res, rows.select(lists.groups.members.view()))?;
        let mut node_of = vec![NO_ID; rows.len()];
        (0..).zip(lists.groups.members.to_vec(res)?).for_each(|(node, row)| node_of[row as usize] = node);
        let (edges, entries) = match given {
            Some(given) => adopt(res, given, degree, &lists, &node_of, next_copy.as_ref())?,
            None => {
                let probes = choose_probes(res, &lists, &quantiser, &trials.few_hits, &node_of)?;
                let neighbours = find_neighbours(res, codes.view(), &lists, probes, 2 * degree)?;

                res.report("linking", 0, 2)?;
                let entries = find_entries(res, &neighbours, lists.groups.offsets.view(), degree)?;
                let mut held_out = vec![0; nodes.len()];
                trial_ids.iter().for_each(|&row| held_out[node_of[row as usize] as usize] = 1);
                let kept = prune(res, neighbours, Buffer::from_host(res, &held_out)?.view(), degree)?;
                res.report("linking", 1, 2)?;
                (link(res, kept, degree)?, entries)
            }
        };

        let (centres, node_rows) = (lists.centres, lists.groups.members);
        let mut graph =
            Self { metric, quantiser, codes, nibbles: None, node_rows, next_copy, edges, degree, centres, entries };
        if let Backend::Cuda(gpu) = res.backend() {
            graph.try_nibbles(res, gpu, rows, &trials.few_hits, &node_of)?;
        }
        let calibration = Calibration::measure(res, &graph, rows, &trials, &node_of)?;
        Ok((graph, calibration))
    }
}
