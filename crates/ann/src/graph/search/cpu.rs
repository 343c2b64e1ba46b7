//! Beam search on the CPU.

use rayon::prelude::*;
use warpline_device::{Cpu, Resources, Result};

use super::post_filter::post_filter;
use super::{BeamSearch, Found, Start};
use crate::common::{Simd, ones, prefetch};
use crate::distance::{Estimator, Keys, NO_ID, NO_KEY, key_id, key_rank, make_key, rerank};
use crate::graph::sample::HIDDEN;
use crate::ivf::Rotated;
use crate::quantize::{Encoding, stretch_table};

/// The nodes that are scored together, as on a GPU.
const STEP_NODES: usize = crate::common::WARP;
/// A beam item is a key whose id is a node above this bit.
const EXPANDED: u64 = 1;
const MAX_VISITED: usize = 1 << 16;
/// Fewer beam searches than this are not worth a task.
const TASK_QUERIES: usize = 4;

/// The keys come in the beam's order.
pub(crate) fn search(res: &Resources, cpu: &Cpu, job: &BeamSearch, start: &Start) -> Result<Found> {
    let mut beams = Keys::scratch(res, job.queries.len(), job.attempt.beam)?;
    beam_search(cpu, job, start, &mut beams)?;
    let (rows, fell_short) = post_filter(res, cpu, job, beams, start.most)?;
    Ok((rerank(res, job.graph.metric, job.rows, job.queries, &rows)?, fell_short))
}

/// Fills `out` with the keys of the nodes of each query's last beam.
fn beam_search<'a>(cpu: &Cpu, job: &BeamSearch<'a>, start: &Start<'a>, out: &mut Keys) -> Result<()> {
    let (graph, beam) = (job.graph, job.attempt.beam);
    let seeds = job.seeds.map(|seeds| seeds.host(cpu)).transpose()?;
    let (queries, lists) = (start.codes.values.host(cpu)?, start.lists.buffer.host(cpu)?);
    let (offsets, entries) = (graph.entries.offsets.host(cpu)?, graph.entries.members.host(cpu)?);
    let hidden = start.hidden.map(|hidden| hidden.host(cpu)).transpose()?;
    let codes = graph.ivf.searched_codes();
    let stretched = (codes.encoding == Encoding::Sq4).then(|| {
        let table = stretch_table(graph.ivf.quantizer.stretch());
        Vec::from_iter(queries.iter().map(|&byte| table[usize::from(byte)]))
    });
    let host = HostGraph {
        simd: Simd::detect(),
        encoding: codes.encoding,
        codes: codes.values.host(cpu)?,
        code_bytes: codes.code_bytes,
        queries: stretched.as_deref().unwrap_or(queries),
        query_bytes: start.codes.code_bytes,
        edges: graph.edges.host(cpu)?,
        degree: graph.degree,
    };
    let estimate = |rotated: &'a Rotated| Estimator::new(cpu, start.codes, codes, rotated.to_centres());
    let estimator = start.rotated.map(estimate).transpose()?;
    let outs = out.buffer.host_mut(cpu)?.chunks_mut(out.width).enumerate();
    let mut jobs: Vec<_> =
        outs.zip(lists.chunks(start.lists.width)).map(|((at, out), lists)| (lists, at, out)).collect();
    let entries_of = |&key: &u64| match &entries
        [offsets[key_id(key) as usize] as usize..offsets[key_id(key) as usize + 1] as usize]
    {
        [] => &entries[..1],
        own => own,
    };
    cpu.install(|| {
        // Searches from one list visit the same nodes, so each finds many in the cache.
        jobs.par_sort_unstable_by_key(|(lists, ..)| key_id(lists[0]));
        jobs.par_iter_mut().with_min_len(TASK_QUERIES).for_each_init(
            || BeamSearcher::new(host, estimator.clone(), beam),
            |searcher, (lists, at, out)| {
                let starts = seeds.map(|seeds| &seeds[*at..=*at]).into_iter().chain(lists.iter().map(entries_of));
                searcher.beam_search(*at, starts, hidden.map_or(&[], |hidden| &hidden[*at * HIDDEN..][..HIDDEN]));
                out.fill(NO_KEY);
                for (key, &item) in out.iter_mut().zip(&searcher.beam) {
                    *key = make_key(key_rank(item), node_of(item));
                }
            },
        );
    });
    Ok(())
}

#[derive(Clone, Copy)]
struct HostGraph<'a> {
    simd: Simd,
    encoding: Encoding,
    codes: &'a [u8],
    code_bytes: usize,
    queries: &'a [u8],
    query_bytes: usize,
    edges: &'a [u32],
    degree: usize,
}

impl<'a> HostGraph<'a> {
    fn edges_of(&self, node: u32) -> &'a [u32] {
        &self.edges[node as usize * self.degree..][..self.degree]
    }
}

struct BeamSearcher<'a> {
    graph: HostGraph<'a>,
    /// Present for RaBitQ codes.
    estimator: Option<Estimator<'a>>,
    /// Sorted, and at most `width` long.
    beam: Vec<u64>,
    width: usize,
    /// Every item before this place has been expanded.
    next: usize,
    /// The last node visited with each value of the low bits. Forgetting one costs only time: visited again, it is either
    /// still in the beam or too far to enter it.
    visited: Vec<u32>,
    distances: [u32; STEP_NODES],
}

/// The nodes of one step that were not visited before.
struct Step {
    nodes: [u32; STEP_NODES],
    len: usize,
}

impl<'a> BeamSearcher<'a> {
    fn new(graph: HostGraph<'a>, estimator: Option<Estimator<'a>>, width: usize) -> Self {
        let visited = vec![NO_ID; (2 * (width + 8) * graph.degree).next_power_of_two().min(MAX_VISITED)];
        Self { graph, estimator, beam: Vec::with_capacity(width + 1), width, next: 0, visited, distances: [0; _] }
    }

    /// Each step is chosen before the last one's nodes are visited, as in `warp_search.cu`, so that both find as much.
    /// Its codes come from memory meanwhile.
    fn beam_search(&mut self, query: usize, mut starts: impl Iterator<Item = &'a [u32]>, hidden: &[u32]) {
        self.visited.fill(NO_ID);
        self.beam.clear();
        self.next = 0;
        let (mut steps, mut last) = ([].chunks(STEP_NODES), None);
        loop {
            let step = steps.next().or_else(|| {
                steps = starts.next().or_else(|| self.expand())?.chunks(STEP_NODES);
                steps.next()
            });
            match std::mem::replace(&mut last, step.map(|nodes| self.fetch(nodes))) {
                Some(Step { nodes, len }) => self.visit(query, &nodes[..len], hidden),
                None if step.is_none() => return,
                None => {}
            }
        }
    }

    /// Marks the nearest node that has not been expanded, and returns its edges.
    fn expand(&mut self) -> Option<&'a [u32]> {
        self.next += self.beam[self.next..].iter().position(|item| item & EXPANDED == 0)?;
        self.beam[self.next] |= EXPANDED;
        Some(self.graph.edges_of(node_of(self.beam[self.next])))
    }

    /// Marks the nodes as visited, and asks for the codes of those that were not.
    fn fetch(&mut self, nodes: &[u32]) -> Step {
        let (graph, visited, mut step) = (self.graph, &mut self.visited[..], Step { nodes: [0; _], len: 0 });
        for at in ones(graph.simd.absent(visited, nodes)) {
            let node = nodes[at];
            prefetch(&graph.codes[node as usize * graph.code_bytes..][..graph.code_bytes]);
            visited[node as usize & (visited.len() - 1)] = node;
            self.estimator.iter().for_each(|estimator| estimator.prefetch_terms(node));
            step.nodes[step.len] = node;
            step.len += 1;
        }
        step
    }

    fn visit(&mut self, query: usize, nodes: &[u32], hidden: &[u32]) {
        let graph = self.graph;
        if let Some(estimator) = &mut self.estimator {
            estimator.ranks(query, nodes, &mut self.distances);
        } else {
            let query = &graph.queries[query * graph.query_bytes..][..graph.query_bytes];
            graph.simd.distances(graph.encoding, query, graph.codes, nodes, &mut self.distances);
        }

        // A mask, since a branch for each node could not be predicted.
        let bound = self.beam.get(self.width - 1).map_or(u32::MAX, |&item| key_rank(item));
        let near =
            self.distances[..nodes.len()].iter().rfold(0, |mask, &distance| mask << 1 | u64::from(distance <= bound));
        for at in ones(near) {
            if !hidden.contains(&nodes[at]) {
                self.insert(make_key(self.distances[at], nodes[at] << 1));
            }
        }
    }

    fn insert(&mut self, item: u64) {
        let place = self.beam.partition_point(|&other| other < item);
        if self.beam.get(place).is_none_or(|other| other & !EXPANDED != item) {
            prefetch(self.graph.edges_of(node_of(item)));
            self.beam.insert(place, item);
            self.beam.truncate(self.width);
            self.next = self.next.min(place);
        }
    }
}

fn node_of(item: u64) -> u32 {
    key_id(item) >> 1
}
