//! Rows that fit in one block take one launch. Others take one that counts every digit, and one for all the passes.

mod block;
mod sweep;
mod tuning;

use warpline_device::{Gpu, In, Out};

use super::job::Job;
use crate::{Resources, Result, View, ViewMut};
pub(super) use tuning::{COUNT_DIGITS, RADIX_BLOCK, RADIX_SWEEP};

pub(super) fn sort(res: &Resources, gpu: &Gpu, job: Job) -> Result<()> {
    let block = tuning::Shape::of_block(job.ranks.width);
    if job.len() <= block.tile() {
        return block::sort(gpu, job, block);
    }
    let plan = sweep::Plan::new(gpu, &job);
    sweep::sort(res, gpu, job, plan)
}

fn read_or_null<'a>(gpu: &Gpu, bytes: Option<View<'a, u8>>) -> Result<In<'a, u8>> {
    bytes.map_or(Ok(In::null()), |bytes| bytes.read(gpu))
}

fn write_or_null<'a>(gpu: &Gpu, bytes: Option<ViewMut<'a, u8>>) -> Result<Out<'a, u8>> {
    bytes.map_or(Ok(Out::null()), |bytes| bytes.write(gpu))
}
