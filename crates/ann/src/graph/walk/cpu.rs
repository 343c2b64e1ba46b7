//! The walk on the CPU.

use std::collections::HashSet;

use rayon::prelude::*;
use warpline_device::{Cpu, Result};

use super::Walk;
use crate::keys::{Keys, NO_ID, NO_KEY, key_id, make_key};

pub(super) fn walk(cpu: &Cpu, job: &Walk, out: &mut Keys) -> Result<()> {
    let (graph, size, precision) = (job.graph, job.queries.code_bytes, job.queries.precision);
    let (codes, edges, lists) = (graph.codes.view().values.host(cpu)?, graph.edges.host(cpu)?, job.lists.host(cpu)?);
    let (offsets, entries) = (graph.entries.offsets.host(cpu)?, graph.entries.members.host(cpu)?);
    let hidden = job.hidden.map(|hidden| hidden.host(cpu)).transpose()?;
    let each = out.buffer.host_mut(cpu)?.par_chunks_mut(job.depth).zip(job.queries.values.host(cpu)?.par_chunks(size));
    cpu.install(|| {
        each.enumerate().for_each(|(at, (out, query))| {
            let list = key_id(lists[at]) as usize;
            let mut next = &entries[offsets[list] as usize..offsets[list + 1] as usize];
            if next.is_empty() {
                next = &entries[..1];
            }
            let mut seen = HashSet::from([NO_ID, hidden.map_or(NO_ID, |hidden| hidden[at])]);
            let mut beam: Vec<(u64, bool)> = Vec::new();
            loop {
                for &node in next.iter().filter(|&&node| seen.insert(node)) {
                    let code = &codes[node as usize * size..][..size];
                    let gap = |column| precision.decode(query, column) - precision.decode(code, column);
                    let distance: f32 = (0..precision.columns(size)).map(|column| gap(column).powi(2)).sum();
                    beam.push((make_key(distance.to_bits(), node), false));
                }
                beam.sort();
                beam.truncate(job.beam);
                let Some((key, followed)) = beam.iter_mut().find(|(_, followed)| !followed) else { break };
                *followed = true;
                next = &edges[key_id(*key) as usize * graph.degree..][..graph.degree];
            }
            out.iter_mut().enumerate().for_each(|(rank, key)| *key = beam.get(rank).map_or(NO_KEY, |item| item.0));
        })
    });
    Ok(())
}
