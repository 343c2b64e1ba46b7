//! Sorting members into numbered groups.

use rayon::prelude::*;
use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, View, ViewMut, kernel_params};
use warpline_sort::{SortParams, sort_keys};

use crate::common::Scratch;
use crate::distance::key_id;

pub(crate) struct Buckets {
    /// Where each group starts among the members, and where the last ends.
    pub offsets: Buffer<u32>,
    pub members: Buffer<u32>,
}

impl Buckets {
    /// Sorts `group_key`s into `count` groups. The members of any further group come after the last offset.
    pub(crate) fn sort(res: &Resources, mut keys: Buffer<u64>, count: usize) -> Result<Self> {
        sort_keys(res, keys.view_mut(), &SortParams::new())?;
        let (mut offsets, mut members) = (Buffer::scratch(res, count + 1)?, Buffer::scratch(res, keys.len())?);
        split_keys(res, keys.view(), members.view_mut(), offsets.view_mut())?;
        Ok(Self { offsets, members })
    }

    pub(crate) fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Drops the members of further groups. Waits for the device.
    pub(crate) fn trim(self, res: &Resources) -> Result<Self> {
        let end = self.offsets.slice(self.offsets.len() - 1..self.offsets.len()).to_vec(res)?[0];
        Ok(Self { members: self.members.slice(0..end as usize).to_buffer(res)?, ..self })
    }
}

/// The bits of a key's rank that lie below its group. Fewer than 2^16 groups leave 16, as `group_key` has it.
pub(super) fn order_bits(groups: usize) -> u32 {
    (groups as u32).leading_zeros().min(16)
}

/// Writes each key's id to `ids`, and to `offsets`, which may be empty, where each group starts.
pub(crate) fn split_keys(res: &Resources, keys: View<u64>, ids: ViewMut<u32>, offsets: ViewMut<u32>) -> Result<()> {
    assert_eq!(keys.len(), ids.len());
    let group_shift = 32 + order_bits(offsets.len().saturating_sub(1));
    match res.backend() {
        Backend::Cpu(cpu) => {
            let (keys, ids) = (keys.host(cpu)?, ids.host_mut(cpu)?);
            cpu.install(|| ids.par_iter_mut().zip(keys).for_each(|(id, &key)| *id = key_id(key)));
            for (group, offset) in (0..).zip(offsets.host_mut(cpu)?) {
                *offset = keys.partition_point(|key| key >> group_shift < group) as u32;
            }
            Ok(())
        }
        Backend::Cuda(gpu) => {
            let grid = Grid::covering(keys.len().max(offsets.len()), 256, 256);
            let params = SplitKeysParams {
                count: keys.len() as u64,
                offset_count: offsets.len() as u64,
                keys: keys.read(gpu)?,
                members: ids.write(gpu)?,
                offsets: offsets.write(gpu)?,
                group_shift,
            };
            // SAFETY: The keys and the members number `count`, and the offsets `offset_count`.
            unsafe { gpu.launch(&SPLIT_KEYS, 0, grid, params) }
        }
    }
}

kernel_params! {
    pub(crate) struct SplitKeysParams<'a> {
        keys: In<'a, u64>,
        members: Out<'a, u32>,
        offsets: Out<'a, u32>,
        count: u64,
        offset_count: u64,
        group_shift: u32,
    }
}

pub(crate) static SPLIT_KEYS: Kernel<SplitKeysParams<'static>> =
    Kernel::new(&warpline_kernels::ann::SPLIT_KEYS, "split_keys");
