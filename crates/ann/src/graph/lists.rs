//! Partitioning the nodes into lists of near ones, by k-means on their codes.

use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, View, kernel_params};

use super::groups::Groups;
use super::line_up::line_up;
use super::means::means;
use crate::codes::encode::Recipe;
use crate::codes::{Codes, CodesView, Precision};
use crate::keys::{distance_of, group_key, key_id, key_rank};
use crate::nearest::Nearest;
use crate::rows::{Rows, read_optional};
use crate::sample;
use crate::tuning::Tuning;

/// A group key holds a list, or the number after the last, in 16 bits.
const MAX_LISTS: usize = 65_535;

pub(crate) struct Lists {
    pub centres: Codes,
    /// The rows of each list, the most central first.
    pub groups: Groups,
}

impl Lists {
    /// `nodes` selects the rows `ids`, and `recipe` made their `codes`.
    pub(crate) fn partition(res: &Resources, recipe: &Recipe, nodes: Rows, ids: &[u32], codes: Codes) -> Result<Self> {
        let tuning = Tuning::of(res);
        let encode_sample = |count: usize, seed: u64| {
            let picks: Vec<u32> = sample::positions(ids.len(), count, seed).map(|at| ids[at]).collect();
            recipe.encode(res, nodes.select(Buffer::from_host(res, &picks)?.view()))
        };
        let count = ids.len().div_ceil(tuning.list_rows(ids.len())).min(MAX_LISTS);
        let (mut centres, training) = (encode_sample(count, 4)?, encode_sample(count * tuning.training_rows, 5)?);
        for round in 0..tuning.training_rounds {
            res.report("partitioning", round, tuning.training_rounds)?;
            let groups = assign(res, training.view(), centres.view(), None)?;
            centres = means(res, training.view(), &groups, round)?;
        }
        let centres = line_up(res, centres)?;
        Ok(Self { groups: assign(res, codes.view(), centres.view(), nodes.ids)?, centres })
    }
}

/// Groups the codes' `ids`, or else their positions, by nearest centre.
fn assign(res: &Resources, codes: CodesView, centres: CodesView, ids: Option<View<u32>>) -> Result<Groups> {
    let mut keys = Nearest::new(codes, centres, 1).run(res)?.buffer;
    match res.backend() {
        Backend::Cpu(cpu) => {
            let ids = ids.map(|ids| ids.host(cpu)).transpose()?;
            for (at, (key, &bias)) in keys.host_mut(cpu)?.iter_mut().zip(codes.biases.host(cpu)?).enumerate() {
                let distance = match codes.precision {
                    Precision::Byte => {
                        (i64::from(key_rank(*key)) - i64::from(i32::MAX) - i64::from(bias as i32)) as f32
                    }
                    _ => distance_of(key_rank(*key)) - f32::from_bits(bias),
                };
                let order = if distance > 0.0 { distance.to_bits() >> 15 } else { 0 };
                *key = group_key(key_id(*key), order, ids.map_or(at as u32, |ids| ids[at]));
            }
        }
        Backend::Cuda(gpu) => {
            let params = PlaceParams {
                keys: keys.write(gpu)?,
                biases: codes.biases.read(gpu)?,
                ids: read_optional(gpu, ids)?,
                count: codes.len() as u64,
                precision: codes.precision as u32,
            };
            // SAFETY: Each code has a key, a bias and, if there are ids, an id.
            unsafe { gpu.launch(&PLACE, 0, Grid::covering(codes.len(), 256, 256), params) }?;
        }
    }
    Groups::sort(res, keys, centres.len())
}

kernel_params! {
    pub(crate) struct PlaceParams<'a> {
        keys: Out<'a, u64>,
        biases: In<'a, u32>,
        ids: In<'a, u32>,
        count: u64,
        precision: u32,
    }
}

pub(crate) static PLACE: Kernel<PlaceParams<'static>> = Kernel::new(&warpline_kernels::ann::PLACE, "place");
