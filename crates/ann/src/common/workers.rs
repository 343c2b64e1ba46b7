//! Sharing tasks among CPU threads that each need scratch memory.

use std::sync::Mutex;

use rayon::prelude::*;
use warpline_device::{Buffer, Cpu, Plain, Resources, Result};

use super::{Scratch, lock};

/// Runs `work` on every task, lending it `scratch_len` values, at least one. They start as zeros, and each thread's
/// are passed on as they were left.
pub(crate) fn for_each_with_scratch<T, S: Plain>(
    res: &Resources,
    cpu: &Cpu,
    tasks: impl ExactSizeIterator<Item = T> + Send,
    scratch_len: usize,
    work: impl Fn(T, &mut [S]) + Sync,
) -> Result<()> {
    // Whole cache lines, so that no two threads write to the same one.
    let stride = scratch_len.next_multiple_of(128);
    let mut scratch = Buffer::<S>::scratch(res, cpu.threads().min(tasks.len()) * stride)?;
    let (each, tasks) = (scratch.host_mut(cpu)?.par_chunks_mut(stride), Mutex::new(tasks));
    let next_task = || lock(&tasks).next();
    cpu.install(|| {
        each.for_each(|scratch| {
            scratch.fill(S::zeroed());
            std::iter::from_fn(next_task).for_each(|task| work(task, &mut scratch[..scratch_len]));
        })
    });
    Ok(())
}
