//! LSD radix sort on a GPU. A few thousand rows take one launch; more take one to count, and one for all passes.
//! Keys of 64 bits take only as many passes as leave short runs, which are then sorted one by one.

mod histogram;
mod onesweep;
mod prefixes;
mod rank_sort;
mod tuning;

use warpline_device::Gpu;

use super::job::Job;
use crate::{Resources, Result};
pub(super) use prefixes::{SAMPLE_PREFIXES, SORT_LONG_RUNS, SORT_SHORT_RUNS};
pub(super) use {histogram::DIGIT_HISTOGRAM, rank_sort::RANK_SORT, tuning::RADIX_SWEEP};

const MOST_COMPARISONS_PER_MULTIPROCESSOR: usize = 1 << 21;

pub(super) fn sort(res: &Resources, gpu: &Gpu, job: Job) -> Result<()> {
    if job.len() <= (MOST_COMPARISONS_PER_MULTIPROCESSOR * gpu.multiprocessors()).isqrt() {
        return rank_sort::sort(res, gpu, job);
    }
    let plan = onesweep::Plan::new(gpu, &job);
    onesweep::sort(res, gpu, job, plan)
}
