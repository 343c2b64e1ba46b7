//! Scanning lists on the CPU. A task copies one list and its queries together, and scores them as one small set.

use std::sync::Mutex;

use rayon::prelude::*;
use warpline_device::{Buffer, Cpu, Resources, Result};

use super::ListScan;
use crate::common::{Scratch, lock};
use crate::distance::{Estimator, NO_KEY, Nearest, key_id, key_rank, make_key};
use crate::quantize::CodesView;

impl ListScan<'_> {
    /// Writes the keys of each query's `keep` best codes, sorted and padded. `queries` has those that scan each list.
    pub(crate) fn run_on_cpu(&self, res: &Resources, cpu: &Cpu, queries: &[Vec<u32>], out: &mut [u64]) -> Result<()> {
        let [members, names] = [self.members, self.names].map(|ids| ids.map(|ids| ids.host(cpu)).transpose());
        let (members, names) = (members?, names?);
        out.fill(NO_KEY);
        let bests = Vec::from_iter(out.chunks_mut(self.keep).map(Mutex::new));
        let estimator = self.to_centres.map(|to| Estimator::new(cpu, self.queries, self.codes, to)).transpose()?;
        let scan = |(span, queries): (&[u32], &Vec<u32>)| {
            let ids = Vec::from_iter((span[0]..span[1]).map(|at| members.map_or(at, |members| members[at as usize])));
            let named = |key: u64| {
                let id = ids[key_id(key) as usize];
                make_key(key_rank(key), names.map_or(id, |names| names[id as usize]))
            };
            let mut merged = Vec::new();
            let mut offer = |query: u32, keys: &[u64]| {
                let mut best = lock(&bests[query as usize]);
                let last = best[self.keep - 1];
                merged.clear();
                let near = keys.iter().filter(|&&key| key_rank(key) <= key_rank(last));
                merged.extend(near.map(|&key| named(key)).filter(|&key| key < last));
                if !merged.is_empty() {
                    merged.extend_from_slice(&best);
                    merged.sort();
                    best.copy_from_slice(&merged[..self.keep]);
                }
            };
            if let Some(mut estimator) = estimator.clone() {
                let (mut ranks, mut keys) = (vec![0; ids.len()], vec![0; ids.len()]);
                for &query in queries {
                    estimator.ranks(query as usize, &ids, &mut ranks);
                    (0..).zip(keys.iter_mut().zip(&ranks)).for_each(|(at, (key, &rank))| *key = make_key(rank, at));
                    offer(query, &keys);
                }
                return Ok(());
            }
            let (codes, own) =
                (self.gather(res, cpu, self.codes, &ids)?, self.gather(res, cpu, self.queries, queries)?);
            let [own, codes] = [&own, &codes].map(|(values, biases)| CodesView {
                values: values.view(),
                biases: biases.view(),
                ..self.queries
            });
            let found = Nearest::new(own, codes, self.keep.min(ids.len())).run(res)?;
            let each = queries.iter().zip(found.buffer.host(cpu)?.chunks(found.width));
            each.for_each(|(&query, keys)| offer(query, keys));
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
