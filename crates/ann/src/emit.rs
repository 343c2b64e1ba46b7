//! Turning sorted keys into the ids and distances that a caller sees.

use std::ops::Range;

use rayon::prelude::*;
use warpline_device::{Backend, Grid, In, Kernel, Out, Resources, Result, View, ViewMut, kernel_params};

use crate::keys::{Keys, NO_ID, NO_KEY, distance_of, key_id, key_rank, make_key};
use crate::rows::read_optional;
use crate::{Hits, Metric};

/// Room for `k` hits for each query.
pub(crate) struct Sink<'a> {
    pub ids: ViewMut<'a, u64>,
    pub distances: ViewMut<'a, f32>,
    pub k: usize,
    pub metric: Metric,
}

impl Sink<'_> {
    /// Writes the hits of `queries` from their sorted keys. With `next_copy`, a key stands for all copies of its row.
    pub(crate) fn emit(
        &mut self,
        res: &Resources,
        mut keys: Keys,
        next_copy: Option<View<u32>>,
        queries: Range<usize>,
    ) -> Result<()> {
        let (k, width, sign) = (self.k, keys.width, self.metric.sign());
        let places = queries.start * k..queries.end * k;
        let (ids, distances) = (self.ids.slice_mut(places.clone()), self.distances.slice_mut(places));
        match res.backend() {
            Backend::Cpu(cpu) => {
                let (keys, next_copy) = (keys.buffer.host(cpu)?, next_copy.map(|next| next.host(cpu)).transpose()?);
                let each = ids.host_mut(cpu)?.par_chunks_mut(k).zip(distances.host_mut(cpu)?.par_chunks_mut(k));
                cpu.install(|| {
                    each.enumerate().for_each_init(Vec::new, |pending, (query, (ids, distances))| {
                        pending.clear();
                        pending.extend(keys[query * width..][..width].iter().rev());
                        for (id, distance) in ids.iter_mut().zip(distances) {
                            (*id, *distance) = match take_nearest(pending, next_copy) {
                                Some(key) => (key_id(key).into(), sign * distance_of(key_rank(key)) + 0.0),
                                None => (Hits::MISSING, sign * f32::INFINITY),
                            };
                        }
                    })
                });
                Ok(())
            }
            Backend::Cuda(gpu) => {
                let threads = if next_copy.is_some() { queries.len() } else { queries.len() * k };
                let params = EmitParams {
                    keys: keys.buffer.write(gpu)?,
                    next_copy: read_optional(gpu, next_copy)?,
                    ids: ids.write(gpu)?,
                    distances: distances.write(gpu)?,
                    query_count: queries.len() as u64,
                    width: width as u64,
                    k: k as u64,
                    sign,
                };
                // SAFETY: Each query has `width` keys and `k` places, and `next_copy` has an entry for every row.
                unsafe { gpu.launch(&EMIT, 0, Grid::covering(threads, 64, 64), params) }
            }
        }
    }
}

/// Takes the last of the falling `pending`, and puts that row's next copy in its place in the order.
fn take_nearest(pending: &mut Vec<u64>, next_copy: Option<&[u32]>) -> Option<u64> {
    let key = pending.pop().filter(|&key| key != NO_KEY)?;
    if let Some(copy) = next_copy.map(|next| next[key_id(key) as usize]).filter(|&copy| copy != NO_ID) {
        let successor = make_key(key_rank(key), copy);
        pending.insert(pending.partition_point(|&other| other > successor), successor);
    }
    Some(key)
}

kernel_params! {
    pub(crate) struct EmitParams<'a> {
        keys: Out<'a, u64>,
        next_copy: In<'a, u32>,
        ids: Out<'a, u64>,
        distances: Out<'a, f32>,
        query_count: u64,
        width: u64,
        k: u64,
        sign: f32,
    }
}

pub(crate) static EMIT: Kernel<EmitParams<'static>> = Kernel::new(&warpline_kernels::ann::EMIT, "emit");
