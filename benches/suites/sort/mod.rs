//! `warpline-sort`, but for compaction. Outputs are allocated beforehand, as they are for CUB.

mod moves;
mod radix;
mod scan;
mod segmented;
mod top_k;
mod wide;

use warpline_benches::{Bench, Case, Outcome};
use warpline_sort::{Buffer, Plain, Resources, Result, View, ViewMut};

pub fn run(bench: &Bench) {
    [radix::run, wide::run, segmented::run, top_k::run, scan::run, moves::run].into_iter().for_each(|run| run(bench));
}

/// Times `run` from a copy of `host` to as many elements, and returns those.
fn time_map<T: Plain, U: Plain>(
    res: &Resources,
    case: &mut Case,
    host: &[T],
    run: impl Fn(View<T>, ViewMut<U>) -> Result<()>,
) -> Outcome<Vec<U>> {
    let (input, mut out) = (Buffer::from_host(res, host)?, Buffer::filled(res, host.len(), U::zeroed())?);
    case.bytes(host.len() * (size_of::<T>() + size_of::<U>())).time(|| run(input.view(), out.view_mut()))?;
    Ok(out.to_vec(res)?)
}
