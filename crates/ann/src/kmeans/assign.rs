//! The assignment step of k-means.

use warpline_device::{Backend, Grid, In, Kernel, Out, Resources, Result, View, kernel_params};

use super::buckets::Buckets;
use crate::distance::{Nearest, distance_of, group_key, key_id, key_rank};
use crate::quantize::{CodesView, Encoding};
use crate::vectors::read_optional;

/// Groups the codes' `ids`, or else their positions, by nearest centre.
pub(crate) fn assign(res: &Resources, codes: CodesView, centres: CodesView, ids: Option<View<u32>>) -> Result<Buckets> {
    let mut keys = Nearest::new(codes, centres, 1).run(res)?.buffer;
    match res.backend() {
        Backend::Cpu(cpu) => {
            let ids = ids.map(|ids| ids.host(cpu)).transpose()?;
            for (at, (key, &bias)) in keys.host_mut(cpu)?.iter_mut().zip(codes.biases.host(cpu)?).enumerate() {
                let distance = match codes.encoding {
                    Encoding::Sq8 => (i64::from(key_rank(*key)) - i64::from(i32::MAX) - i64::from(bias as i32)) as f32,
                    _ => distance_of(key_rank(*key)) - f32::from_bits(bias),
                };
                let order = if distance > 0.0 { distance.to_bits() >> 15 } else { 0 };
                *key = group_key(key_id(*key), order, ids.map_or(at as u32, |ids| ids[at]));
            }
        }
        Backend::Cuda(gpu) => {
            let params = AssignParams {
                keys: keys.write(gpu)?,
                biases: codes.biases.read(gpu)?,
                ids: read_optional(gpu, ids)?,
                count: codes.len() as u64,
                encoding: codes.encoding as u32,
            };
            // SAFETY: Each code has a key, a bias and, if there are ids, an id.
            unsafe { gpu.launch(&ASSIGN, 0, Grid::covering(codes.len(), 256, 256), params) }?;
        }
    }
    Buckets::sort(res, keys, centres.len())
}

kernel_params! {
    pub(crate) struct AssignParams<'a> {
        keys: Out<'a, u64>,
        biases: In<'a, u32>,
        ids: In<'a, u32>,
        count: u64,
        encoding: u32,
    }
}

pub(crate) static ASSIGN: Kernel<AssignParams<'static>> = Kernel::new(&warpline_kernels::ann::ASSIGN, "assign");
