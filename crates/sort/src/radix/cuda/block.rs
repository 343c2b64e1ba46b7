//! The sort in one block, which takes no scratch memory.

use warpline_device::{Gpu, In, Out, kernel_params};

use super::tuning::{RADIX_BLOCK, Shape};
use super::{read_or_null, write_or_null};
use crate::{Result, radix::job::Job};

kernel_params! {
    pub(crate) struct RadixBlockParams<'a> {
        keys: In<'a, u8>,
        values: In<'a, u8>,
        keys_out: Out<'a, u8>,
        values_out: Out<'a, u8>,
        len: u32,
        order: u32,
        key_bits: u32,
        value_width: u32,
    }
}

/// There must be from one row to a tile of them.
pub(super) fn sort(gpu: &Gpu, job: Job, shape: Shape) -> Result<()> {
    let params = RadixBlockParams {
        len: job.len() as u32,
        order: job.ranks.order.code(),
        key_bits: job.ranks.bits,
        value_width: job.value_width() as u32,
        keys: read_or_null(gpu, job.keys)?,
        values: read_or_null(gpu, job.values.as_ref().and_then(|values| values.input))?,
        keys_out: write_or_null(gpu, job.keys_out)?,
        values_out: write_or_null(gpu, job.values.map(|values| values.out))?,
    };
    // SAFETY: Every array of a job has `len` aligned rows, and the kernel reads a null one as the job means it.
    unsafe { gpu.launch(&RADIX_BLOCK, shape.variant, shape.grid(1), params) }
}
