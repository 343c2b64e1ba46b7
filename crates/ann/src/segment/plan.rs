//! Choosing how to search one segment. The choice ignores the size of the batch, so that a query's hits do too.

use warpline_device::Resources;

use super::selection::Selection;
use super::{Part, Segment};
use crate::Method;
use crate::exact::compared_values;
use crate::graph::walk::Attempt;
use crate::params::{Effort, MAX_BEAM};
use crate::tuning::Tuning;

/// The first attempt reaches this many standard deviations past where a random filter would put the k-th allowed node.
const MARGIN: f64 = 2.0;
/// Each further attempt reaches this many times as far.
const GROWTH: usize = 3;

/// What a search is after.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    /// The least work for each query.
    Batch,
    /// The shortest wait.
    Single,
}

pub(crate) struct Plan<'a> {
    pub(super) segment: &'a Segment,
    /// Absent if every row is allowed.
    pub(super) selection: Option<&'a Selection>,
    pub(super) k: usize,
    pub(super) shape: Shape,
    /// The walks to try in turn. Exact search serves a query for which all fall short.
    pub(super) attempts: Vec<Attempt>,
    pub method: Method,
}

impl Part {
    pub(crate) fn plan<'a>(
        &'a self,
        res: &Resources,
        selection: Option<&'a Selection>,
        k: usize,
        effort: Effort,
        shape: Shape,
    ) -> Plan<'a> {
        let segment = &*self.segment;
        let mut plan = Plan { segment, selection, k, shape, attempts: Vec::new(), method: Method::Exact };
        let Some(graph) = &segment.graph else { return plan };
        let values = compared_values(selection.map_or(segment.len(), Selection::len), segment.rows().dim);
        let beats_exact = |&beam: &usize| match Tuning::of(res).solo_costs {
            Some((place_cost, value_cost)) if shape == Shape::Single => {
                beam as f64 * place_cost < values as f64 * value_cost
            }
            _ => graph.beats_exact(res, values, beam),
        };
        // `care` divides the share of the nearest nodes that may be missed.
        let beam_for = |reach: usize, care: f64| match effort {
            Effort::Recall(recall) => {
                let recall = if care == 1.0 { recall } else { 1.0 - (1.0 - recall) / care };
                self.calibration.beam_for(reach, recall).filter(beats_exact)
            }
            Effort::Beam(beam) => {
                Some((beam.max(k).saturating_mul(reach)).div_ceil(k)).filter(|&beam| beam <= MAX_BEAM)
            }
            Effort::Exact => None,
        };
        let (nodes, mut care) = (graph.nodes(), 1.0);
        let mut reach = match selection.map(Selection::leads) {
            None => k,
            Some(Some(leads)) if leads.len > k => first_reach(k, leads.len as f64 / nodes as f64),
            Some(_) => return plan,
        };
        while let Some(beam) = beam_for(reach, care) {
            if plan.attempts.is_empty() {
                plan.method = Method::Graph { beam };
            }
            plan.attempts.push(Attempt { k: k.min(nodes), reach: reach.min(nodes), beam: beam.min(nodes) });
            if selection.is_none() || reach >= nodes {
                break;
            }
            // The hits of a query that fell short lie at the far end of its reach, where a walk misses most.
            (reach, care) = (reach * GROWTH, 2.0);
        }
        plan
    }
}

/// How many of the nearest nodes nearly always hold `k` allowed ones, if a random `share` is allowed.
fn first_reach(k: usize, share: f64) -> usize {
    let (k, refused) = (k as f64, 1.0 - share);
    ((k + MARGIN * (k * refused).sqrt() + refused) / share).ceil() as usize
}
