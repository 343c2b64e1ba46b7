//! A few thousand rows take one launch. Others take one that counts every digit, and one for all the passes.

mod counting;
mod digits;
mod sweep;
mod tuning;

use warpline_device::{Gpu, In, Out};

use super::job::Job;
use crate::{Resources, Result, View, ViewMut};
pub(super) use {counting::SORT_BY_COUNTING, digits::COUNT_DIGITS, tuning::RADIX_SWEEP};

const MOST_COMPARISONS_PER_MULTIPROCESSOR: usize = 1 << 21;

pub(super) fn sort(res: &Resources, gpu: &Gpu, job: Job) -> Result<()> {
    if job.len() <= (MOST_COMPARISONS_PER_MULTIPROCESSOR * gpu.multiprocessors()).isqrt() {
        return counting::sort(res, gpu, job);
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
