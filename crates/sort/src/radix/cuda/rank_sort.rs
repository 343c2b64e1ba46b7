//! Rank sort of a few thousand rows, in one launch: each goes to the count of those before it.

use warpline_device::{Gpu, Grid, In, Kernel, Out, kernel_params};
use warpline_kernels::sort::radix as source;

use crate::tiling::BY_KEY;
use crate::{Buffer, Resources, Result, ViewMut, optional, radix::job::Job};

/// As in `rank_sort.cu`.
const THREADS: u32 = 512;
const ROWS_PER_BLOCK: usize = 32;

kernel_params! {
    pub(crate) struct RankSortParams<'a> {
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

pub(crate) static RANK_SORT: Kernel<RankSortParams<'static>> =
    Kernel::new(&source::RANK_SORT, "rank_sort").with_variants(BY_KEY);

/// There must be at least one row.
pub(super) fn sort(res: &Resources, gpu: &Gpu, job: Job) -> Result<()> {
    let (len, value_width) = (job.len(), job.value_width());
    let Job { ranks, keys, keys_out, values } = job;
    let (values, values_out) = values.map_or((None, None), |values| (values.input, Some(values.out)));
    // Blocks read the rows while others write them, so a sort in place starts from a copy.
    let copy = |out: &Option<ViewMut<u8>>| {
        out.as_ref().filter(|_| keys.is_none()).map(|out| out.view().to_buffer(res)).transpose()
    };
    let (keys_copy, values_copy) = (copy(&keys_out)?, copy(&values_out)?);
    let params = RankSortParams {
        keys: optional::read(keys.or(keys_copy.as_ref().map(Buffer::view)), gpu)?,
        values: optional::read(values.or(values_copy.as_ref().map(Buffer::view)), gpu)?,
        keys_out: optional::write(keys_out, gpu)?,
        values_out: optional::write(values_out, gpu)?,
        len: len as u32,
        order: ranks.order.code(),
        key_bits: ranks.bits,
        value_width: value_width as u32,
    };
    let grid = Grid::covering(len, ROWS_PER_BLOCK, THREADS);
    // SAFETY: Every array of a job has `len` aligned rows, and no output is an input. The counts are a permutation.
    unsafe { gpu.launch(&RANK_SORT, ranks.width.ilog2() as usize, grid, params) }
}
