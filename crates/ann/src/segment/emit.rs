//! Turning sorted keys into the ids and distances that a caller sees.

use std::ops::Range;

use rayon::prelude::*;
use warpline_device::{Backend, Grid, In, Kernel, Out, Resources, Result, View, ViewMut, kernel_params};

use super::Ids;
use crate::common::{WARP, has_bit};
use crate::distance::{Keys, NO_ID, NO_KEY, distance_of, key_id, key_rank, make_key};
use crate::vectors::read_optional;
use crate::{Hit, Hits, Metric};

/// What a key stands for when it names a node: the rows on the chain of `next` from its own, as far as `mask` has them.
#[derive(Clone, Copy)]
pub(crate) struct Chains<T> {
    pub next: T,
    pub mask: Option<T>,
}

/// The ids of a segment's rows, and of any later segment's that follow them in the keys.
#[derive(Clone, Copy)]
pub(super) struct Naming<'a> {
    pub names: &'a Ids,
    pub later: Option<&'a Ids>,
}

/// Room for `k` hits for each query.
pub(crate) struct Sink<'a> {
    pub ids: ViewMut<'a, u64>,
    pub distances: ViewMut<'a, f32>,
    pub k: usize,
    pub metric: Metric,
}

impl Sink<'_> {
    /// The room for some of the queries.
    pub(crate) fn slice(&mut self, queries: Range<usize>) -> Sink<'_> {
        let places = queries.start * self.k..queries.end * self.k;
        Sink { ids: self.ids.slice_mut(places.clone()), distances: self.distances.slice_mut(places), ..*self }
    }

    /// Writes that nothing was found.
    pub(super) fn leave_missing(mut self, res: &Resources) -> Result<()> {
        self.ids.fill(res, Hits::MISSING)?;
        self.distances.fill(res, self.metric.sign() * f32::INFINITY)
    }

    /// Writes each query's hits from its sorted keys.
    pub(crate) fn emit(
        self,
        res: &Resources,
        keys: Keys,
        names: &Ids,
        chains: Option<Chains<View<u32>>>,
    ) -> Result<()> {
        self.emit_joint(res, keys, Naming { names, later: None }, chains)
    }

    pub(super) fn emit_joint(
        self,
        res: &Resources,
        mut keys: Keys,
        naming @ Naming { names, later }: Naming,
        chains: Option<Chains<View<u32>>>,
    ) -> Result<()> {
        let Self { ids, distances, k, metric } = self;
        let (queries, width, sign) = (ids.len() / k, keys.width, metric.sign());
        assert_eq!(keys.buffer.len(), queries * width);
        match res.backend() {
            Backend::Cpu(cpu) => {
                let keys = keys.buffer.host(cpu)?;
                let chains = match chains {
                    Some(Chains { next, mask }) => {
                        Some(Chains { next: next.host(cpu)?, mask: mask.map(|mask| mask.host(cpu)).transpose()? })
                    }
                    None => None,
                };
                let each = ids.host_mut(cpu)?.par_chunks_mut(k).zip(distances.host_mut(cpu)?.par_chunks_mut(k));
                cpu.install(|| {
                    each.enumerate().for_each_init(Vec::new, |pending, (query, (ids, distances))| {
                        let mut hits = hits_of(&keys[query * width..][..width], pending, naming, chains, metric);
                        for (id, distance) in ids.iter_mut().zip(distances) {
                            (*id, *distance) =
                                hits.next().map_or((Hits::MISSING, sign * f32::INFINITY), |hit| (hit.id, hit.distance));
                        }
                    })
                });
                Ok(())
            }
            Backend::Cuda(gpu) => {
                let threads = queries * if chains.is_some() { WARP } else { k };
                let params = EmitParams {
                    keys: keys.buffer.write(gpu)?,
                    next_duplicate: read_optional(gpu, chains.map(|chains| chains.next))?,
                    mask: read_optional(gpu, chains.and_then(|chains| chains.mask))?,
                    row_ids: read_optional(gpu, names.on_device())?,
                    later_ids: read_optional(gpu, later.and_then(Ids::on_device))?,
                    ids: ids.write(gpu)?,
                    distances: distances.write(gpu)?,
                    first_id: names.number(0),
                    first_later_id: later.map_or(0, |later| later.number(0)),
                    query_count: queries as u64,
                    width: width as u64,
                    k: k as u64,
                    first_later: later.map_or(NO_ID, |_| names.len() as u32),
                    sign,
                };
                // SAFETY: Each query has `width` keys and `k` places, and the chains and ids cover every row.
                unsafe { gpu.launch(&EMIT, 0, Grid::covering(threads, 256, 256), params) }
            }
        }
    }
}

/// The hits for which one query's sorted `keys` stand, in order. `pending` is only room.
pub(super) fn hits_of<'a>(
    keys: &[u64],
    pending: &'a mut Vec<u64>,
    Naming { names, later }: Naming<'a>,
    chains: Option<Chains<&'a [u32]>>,
    metric: Metric,
) -> impl Iterator<Item = Hit> + use<'a> {
    pending.clear();
    pending.extend(keys.iter().rev());
    let take_nearest = move || {
        let key = pending.pop().filter(|&key| key != NO_KEY)?;
        if let Some(duplicate) = chains
            .and_then(|chains| chains.next.get(key_id(key) as usize).copied())
            .filter(|&duplicate| duplicate != NO_ID)
        {
            let successor = make_key(key_rank(key), duplicate);
            pending.insert(pending.partition_point(|&other| other > successor), successor);
        }
        Some(key)
    };
    let mask = chains.and_then(|chains| chains.mask);
    let id_of = move |row: usize| match later.zip(row.checked_sub(names.len())) {
        Some((later, row)) => Some(later.id(row)),
        None => mask.is_none_or(|mask| has_bit(mask, row)).then(|| names.id(row)),
    };
    std::iter::from_fn(take_nearest).filter_map(move |key| {
        Some(Hit { id: id_of(key_id(key) as usize)?, distance: metric.sign() * distance_of(key_rank(key)) + 0.0 })
    })
}

kernel_params! {
    pub(crate) struct EmitParams<'a> {
        keys: Out<'a, u64>,
        next_duplicate: In<'a, u32>,
        mask: In<'a, u32>,
        row_ids: In<'a, u64>,
        later_ids: In<'a, u64>,
        ids: Out<'a, u64>,
        distances: Out<'a, f32>,
        first_id: u64,
        first_later_id: u64,
        query_count: u64,
        width: u64,
        k: u64,
        first_later: u32,
        sign: f32,
    }
}

pub(crate) static EMIT: Kernel<EmitParams<'static>> = Kernel::new(&warpline_kernels::ann::EMIT, "emit");
