//! Onesweep: the radix sort of many tiles, in which each pass reads and writes the rows once.

use warpline_device::{Gpu, Grid, In, Kernel, Out, kernel_params};

use super::histogram;
use super::prefixes::{Prefixes, SAMPLE_PREFIXES, SORT_LONG_RUNS, SORT_SHORT_RUNS};
use super::tuning::{RADIX_SWEEP, Shape};
use crate::radix::job::{DIGITS, Job};
use crate::{Buffer, Resources, Result, Scratch, ViewMut, optional};

/// A look-back word counts to 2^30.
const MOST_GROUP_ROWS: usize = (1 << 30) - 1;
/// The words of a cache line, which keep a much-used counter apart from the rest.
const LINE: usize = 16;

kernel_params! {
    pub(crate) struct RadixSweepParams<'a> {
        keys: In<'a, u8>,
        values: In<'a, u8>,
        keys_out: Out<'a, u8>,
        values_out: Out<'a, u8>,
        keys_spare: Out<'a, u8>,
        values_spare: Out<'a, u8>,
        state: Out<'a, u64>,
        len: u64,
        ticket_at: u32,
        finished_at: u32,
        carries_at: u32,
        look_back_at: u32,
        tiles: u32,
        full_tiles: u32,
        group_shift: u32,
        order: u32,
        key_bits: u32,
        value_width: u32,
        count_width: u32,
        keeps_keys: u32,
        /// 0 if the sweep must sort the whole keys.
        prefixes_at: u32,
        sample_parts: u32,
        most_pairs: u32,
    }
}

/// How the rows are cut into tiles.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    shape: Shape,
    blocks: usize,
    full_tiles: usize,
    /// A group has 2 to this power of tiles.
    group_shift: u32,
    /// The bytes of a digit's count, which are most of a small sort's state.
    count_width: usize,
    pub prefixes: Option<Prefixes>,
}

impl Plan {
    pub fn new(gpu: &Gpu, job: &Job) -> Self {
        let shape = Shape::new(gpu, job);
        let blocks = shape.blocks_per_multiprocessor * gpu.multiprocessors();
        let most = if job.value_width().is_multiple_of(4) { job.len() / shape.full_tile } else { 0 };
        // A last round of full tiles that would leave most blocks idle is shared among them as short ones.
        let full_tiles = if 2 * (most % blocks) < blocks { most - most % blocks } else { most };
        let count_width = if u32::try_from(job.len()).is_ok() { 4 } else { 8 };
        let group_shift = (MOST_GROUP_ROWS / shape.full_tile).ilog2();
        Self { shape, blocks, full_tiles, group_shift, count_width, prefixes: Prefixes::new(job) }
    }
}

pub(super) fn sort(res: &Resources, gpu: &Gpu, job: Job, plan: Plan) -> Result<()> {
    let (len, value_width) = (job.len(), job.value_width());
    let Plan { shape, blocks, full_tiles, group_shift, count_width, prefixes } = plan;
    let Job { ranks, keys, keys_out, values } = job;
    let tiles = full_tiles + (len - full_tiles * shape.full_tile).div_ceil(shape.short_tile);

    // The state holds each pass's digit counts, two counters, each group's carries for each step, the tiles' words,
    // and what the sort by prefixes needs.
    let ticket_at = ranks.width * DIGITS * count_width / size_of::<u64>();
    let (finished_at, carries_at) = (ticket_at + LINE, ticket_at + 2 * LINE);
    let look_back_at = carries_at + (tiles >> group_shift) * ranks.width * DIGITS;
    let prefixes_at = look_back_at + tiles * DIGITS / 2;
    let mut state = Buffer::filled(res, prefixes_at + prefixes.map_or(0, Prefixes::state_words), 0u64)?;

    // One pass goes straight to the output, and a last pass writes no keys that are not wanted.
    let scratch = |is_used, width| Buffer::<u8>::scratch(res, if is_used { len * width } else { 0 });
    let (keeps_keys, uses_spare) = (keys_out.is_some(), keys.is_none() || ranks.passes() > 1);
    let mut unwanted_keys = scratch(!keeps_keys && ranks.passes() > 2, ranks.width)?;
    let (mut keys_spare, mut values_spare) = (scratch(uses_spare, ranks.width)?, scratch(uses_spare, value_width)?);
    let mut keys_out = keys_out.unwrap_or_else(|| unwanted_keys.view_mut());
    let (values, mut values_out) = values.map_or((None, None), |values| (values.input, Some(values.out)));

    histogram::count(gpu, keys.unwrap_or(keys_out.view()), ranks, state.view_mut(), count_width)?;
    let mut launch = |kernel: &'static Kernel<RadixSweepParams<'static>>, variant, grid| {
        let params = RadixSweepParams {
            keys: optional::read(keys, gpu)?,
            values: optional::read(values, gpu)?,
            keys_out: keys_out.reborrow().write(gpu)?,
            values_out: optional::write(values_out.as_mut().map(ViewMut::reborrow), gpu)?,
            keys_spare: keys_spare.write(gpu)?,
            values_spare: values_spare.write(gpu)?,
            state: state.write(gpu)?,
            len: len as u64,
            ticket_at: ticket_at as u32,
            finished_at: finished_at as u32,
            carries_at: carries_at as u32,
            look_back_at: look_back_at as u32,
            tiles: tiles as u32,
            full_tiles: full_tiles as u32,
            group_shift,
            order: ranks.order.code(),
            key_bits: ranks.bits,
            value_width: value_width as u32,
            count_width: count_width as u32,
            keeps_keys: keeps_keys.into(),
            prefixes_at: prefixes.map_or(0, |_| prefixes_at as u32),
            sample_parts: prefixes.map_or(0, |prefixes| prefixes.sample_parts as u32),
            most_pairs: prefixes.map_or(0, |prefixes| prefixes.most_pairs),
        };
        // SAFETY: Every array that so many passes use has `len` aligned rows. The state is laid out as the parameters
        // say, and holds the digit counts of these keys, so each scatter is a permutation of the rows. The kernels for
        // prefixes run only on keys of 64 bits, in the order below, and move a row only within its run.
        unsafe { gpu.launch(kernel, variant, grid, params) }
    };
    let sweep = Grid::new(tiles.min(blocks), shape.threads as u32).shared(shape.shared_bytes);
    let Some(prefixes) = prefixes else { return launch(&RADIX_SWEEP, shape.variant, sweep) };
    launch(&SAMPLE_PREFIXES, 0, prefixes.sample_grid())?;
    launch(&RADIX_SWEEP, shape.variant, sweep)?;
    launch(&SORT_SHORT_RUNS, 0, prefixes.short_runs_grid(gpu))?;
    launch(&SORT_LONG_RUNS, 0, prefixes.long_runs_grid(gpu))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::radix::job::Ranks;
    use crate::{Device, ElementType, SortParams};

    /// Only a billion rows make a second group otherwise, and four billion wide counts. On the CPU this is a plain sort.
    #[test]
    fn counts_carry_from_one_group_of_tiles_to_the_next() -> Result<()> {
        let res = Resources::new(&Device::from_env()?)?;
        let mut rng = fastrand::Rng::with_seed(1);
        let mut expected = Vec::from_iter((0..40_000).map(|_| rng.u32(..1 << 24)));
        let mut keys = Buffer::from_host(&res, &expected)?;
        let ranks = Ranks::new(ElementType::U32, &SortParams::new())?;
        let job = Job { ranks, keys: None, keys_out: Some(keys.view_mut().cast()), values: None };
        if let Ok(gpu) = res.gpu() {
            let plan = Plan { full_tiles: 1, group_shift: 1, count_width: 8, ..Plan::new(gpu, &job) };
            sort(&res, gpu, job, plan)?;
        } else {
            job.run(&res)?;
        }
        expected.sort_unstable();
        assert!(keys.to_vec(&res)? == expected);
        Ok(())
    }
}
