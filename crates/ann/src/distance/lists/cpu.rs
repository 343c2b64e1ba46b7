//! Scanning lists on the CPU. A task copies one list and its queries together, and scores them as one small set.

use std::sync::Mutex;

use rayon::prelude::*;
use warpline_device::{Buffer, Cpu, Resources, Result};

use super::ListScan;
use crate::common::{Scratch, lock};
use crate::distance::{NO_KEY, Nearest, key_id, key_rank, make_key};
use crate::quantize::CodesView;

impl ListScan<'_> {
    /// Writes the keys of each query's `keep` best codes, sorted and padded. `queries` has those that scan each list.
    pub(crate) fn run_on_cpu(&self, res: &Resources, cpu: &Cpu, queries: &[Vec<u32>], out: &mut [u64]) -> Result<()> {
        let [members, names] = [self.members, self.names].map(|ids| ids.map(|ids| ids.host(cpu)).transpose());
        let (members, names) = (members?, names?);
        out.fill(NO_KEY);
        let bests = Vec::from_iter(out.chunks_mut(self.keep).map(Mutex::new));
        let scan = |(span, queries): (&[u32], &Vec<u32>)| {
            let ids = Vec::from_iter((span[0]..span[1]).map(|at| members.map_or(at, |members| members[at as usize])));
            let (codes, own) =
                (self.gather(res, cpu, self.codes, &ids)?, self.gather(res, cpu, self.queries, queries)?);
            let [own, codes] = [&own, &codes].map(|(values, biases)| CodesView {
                values: values.view(),
                biases: biases.view(),
                ..self.queries
            });
            let found = Nearest::new(own, codes, self.keep.min(ids.len())).run(res)?;
            let named = |&key: &u64| {
                let id = ids[key_id(key) as usize];
                make_key(key_rank(key), names.map_or(id, |names| names[id as usize]))
            };
            let mut merged = Vec::new();
            for (&query, keys) in queries.iter().zip(found.buffer.host(cpu)?.chunks(found.width)) {
                let mut best = lock(&bests[query as usize]);
                merged.clear();
                merged.extend(keys.iter().map(named).filter(|&key| key < best[self.keep - 1]));
                if !merged.is_empty() {
                    merged.extend_from_slice(&best);
                    merged.sort();
                    best.copy_from_slice(&merged[..self.keep]);
                }
            }
            Ok(())
        };
        let lists = self.spans.host(cpu)?.par_chunks(2).zip(queries);
        cpu.install(|| lists.filter(|(span, queries)| span[0] < span[1] && !queries.is_empty()).try_for_each(scan))
    }

    /// The values, as far as they are compared, and the biases of the codes `ids`.
    fn gather(&self, res: &Resources, cpu: &Cpu, from: CodesView, ids: &[u32]) -> Result<(Buffer<u8>, Buffer<u32>)> {
        let (size, all_values, all_biases) = (self.queries.code_bytes, from.values.host(cpu)?, from.biases.host(cpu)?);
        let (mut values, mut biases) = (Buffer::scratch(res, ids.len() * size)?, Buffer::scratch(res, ids.len())?);
        for ((code, bias), &id) in values.host_mut(cpu)?.chunks_mut(size).zip(biases.host_mut(cpu)?).zip(ids) {
            code.copy_from_slice(&all_values[id as usize * from.code_bytes..][..size]);
            *bias = all_biases[id as usize];
        }
        Ok((values, biases))
    }
}
