//! The walk on the CPU.

use rayon::prelude::*;
use warpline_device::{Cpu, Result};

use super::Walk;
use crate::codes::Precision;
use crate::keys::{Keys, NO_ID, NO_KEY, key_id, key_rank, make_key};
use crate::simd::{Simd, prefetch};

/// The nodes that are scored together.
const STEP_NODES: usize = 64;
/// A beam item is a key whose id is a node above this bit.
const FOLLOWED: u64 = 1;
const MAX_SEEN: usize = 1 << 16;
/// Fewer walks than this are not worth a task.
const TASK_WALKS: usize = 4;

pub(super) fn walk(cpu: &Cpu, job: &Walk, out: &mut Keys) -> Result<()> {
    let (graph, size) = (job.graph, job.queries.code_bytes);
    let (queries, lists) = (job.queries.values.host(cpu)?, job.lists.host(cpu)?);
    let (offsets, entries) = (graph.entries.offsets.host(cpu)?, graph.entries.members.host(cpu)?);
    let hidden = job.hidden.map(|hidden| hidden.host(cpu)).transpose()?;
    let host = HostGraph {
        simd: Simd::detect(),
        precision: job.queries.precision,
        codes: graph.codes.view().values.host(cpu)?,
        edges: graph.edges.host(cpu)?,
        degree: graph.degree,
    };
    let outs = out.buffer.host_mut(cpu)?.chunks_mut(job.depth).enumerate();
    let mut walks: Vec<_> = outs.map(|(at, out)| (key_id(lists[at]) as usize, at, out)).collect();
    cpu.install(|| {
        // Walks from one list meet the same nodes, so each finds many in the cache.
        walks.par_sort_unstable_by_key(|&(list, ..)| list);
        walks.par_iter_mut().with_min_len(TASK_WALKS).for_each_init(
            || Walker::new(host, job.beam),
            |walker, (list, at, out)| {
                let starts = &entries[offsets[*list] as usize..offsets[*list + 1] as usize];
                let starts = if starts.is_empty() { &entries[..1] } else { starts };
                walker.walk(&queries[*at * size..][..size], starts, hidden.map_or(NO_ID, |hidden| hidden[*at]));
                out.fill(NO_KEY);
                for (key, &item) in out.iter_mut().zip(&walker.beam) {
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
    precision: Precision,
    codes: &'a [u8],
    edges: &'a [u32],
    degree: usize,
}

impl<'a> HostGraph<'a> {
    fn edges_of(&self, node: u32) -> &'a [u32] {
        &self.edges[node as usize * self.degree..][..self.degree]
    }
}

struct Walker<'a> {
    graph: HostGraph<'a>,
    /// Sorted, and at most `width` long.
    beam: Vec<u64>,
    width: usize,
    /// Every item before this place has been followed.
    next: usize,
    /// The last node met with each value of the low bits. Forgetting one costs only time: met again, it is either
    /// still in the beam or too far to enter it.
    seen: Vec<u32>,
}

impl<'a> Walker<'a> {
    fn new(graph: HostGraph<'a>, width: usize) -> Self {
        let seen = vec![NO_ID; (4 * (width + 8) * graph.degree).next_power_of_two().min(MAX_SEEN)];
        Self { graph, beam: Vec::with_capacity(width + 1), width, next: 0, seen }
    }

    fn walk(&mut self, query: &[u8], starts: &'a [u32], hidden: u32) {
        self.seen.fill(NO_ID);
        self.beam.clear();
        self.next = 0;
        let mut targets = starts;
        loop {
            targets.chunks(STEP_NODES).for_each(|nodes| self.meet(query, nodes, hidden));
            let Some(skipped) = self.beam[self.next..].iter().position(|item| item & FOLLOWED == 0) else { return };
            self.next += skipped;
            self.beam[self.next] |= FOLLOWED;
            targets = self.graph.edges_of(node_of(self.beam[self.next]));
        }
    }

    /// Both filters write every item and count the ones that pass, since a branch on either could not be predicted.
    fn meet(&mut self, query: &[u8], nodes: &[u32], hidden: u32) {
        let (graph, low_bits) = (self.graph, self.seen.len() - 1);
        let (mut fresh, mut count) = ([0; STEP_NODES], 0);
        for &node in nodes.iter().take_while(|&&node| node != NO_ID) {
            let last = std::mem::replace(&mut self.seen[node as usize & low_bits], node);
            fresh[count % STEP_NODES] = node;
            count += usize::from(last != node);
        }
        let (fresh, mut distances) = (&fresh[..count], [0; STEP_NODES]);
        fresh.iter().for_each(|&node| prefetch(&graph.codes[node as usize * query.len()..][..query.len()]));
        graph.simd.distances(graph.precision, query, graph.codes, fresh, &mut distances);

        let bound = self.beam.get(self.width - 1).map_or(NO_KEY, |&item| item);
        let (mut near, mut count) = ([0; STEP_NODES], 0);
        for (&node, distance) in fresh.iter().zip(distances) {
            let item = make_key(distance, node << 1);
            near[count % STEP_NODES] = item;
            count += usize::from(item < bound);
        }
        near[..count].iter().filter(|&&item| node_of(item) != hidden).for_each(|&item| self.insert(item));
    }

    fn insert(&mut self, item: u64) {
        let place = self.beam.partition_point(|&other| other < item);
        if self.beam.get(place).is_none_or(|other| other & !FOLLOWED != item) {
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
