//! The sort of many tiles, in which each pass reads and writes the rows once.

use warpline_device::{Gpu, In, Out, kernel_params};

use super::tuning::{COUNT_DIGITS, RADIX_SWEEP, Shape};
use super::{read_or_null, write_or_null};
use crate::radix::job::{DIGITS, Job, Ranks};
use crate::{Buffer, Resources, Result, View, ViewMut};

/// Each tile has 1 KiB of look-back words, which this keeps under a tenth of the data.
const FEWEST_TILE_BYTES: usize = 12 << 10;
/// A look-back word counts to 2^30.
const MOST_GROUP_ROWS: usize = (1 << 30) - 1;
/// The words of a cache line, which keep a much-used counter apart from the rest.
const LINE: usize = 16;

kernel_params! {
    pub(crate) struct CountDigitsParams<'a> {
        keys: In<'a, u8>,
        counts: Out<'a, u64>,
        len: u64,
        order: u32,
        key_bits: u32,
        copies: u32,
    }
}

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
        items: u32,
        tiles: u32,
        full_tiles: u32,
        group_shift: u32,
        order: u32,
        key_bits: u32,
        value_width: u32,
        keeps_keys: u32,
    }
}

/// How the rows are cut into tiles.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    shape: Shape,
    /// The rows of each thread: fewer than the shape's where that spreads them over more multiprocessors.
    items: usize,
    /// A group has 2 to this power of tiles.
    group_shift: u32,
}

impl Plan {
    pub fn new(gpu: &Gpu, job: &Job) -> Self {
        let shape = Shape::of_sweep(job.ranks.width, job.value_width());
        let fewest = FEWEST_TILE_BYTES.div_ceil((job.ranks.width + job.value_width()) * shape.threads);
        let spread = job.len().div_ceil(gpu.multiprocessors() * shape.threads);
        // With an even number, digits that are all equally common would start in the same few banks.
        let items = (spread.max(fewest) | 1).min(shape.items);
        Self { shape, items, group_shift: (MOST_GROUP_ROWS / shape.tile()).ilog2() }
    }
}

pub(super) fn sort(res: &Resources, gpu: &Gpu, job: Job, plan: Plan) -> Result<()> {
    let (len, value_width, Plan { shape, items, group_shift }) = (job.len(), job.value_width(), plan);
    let Job { ranks, keys, keys_out, values } = job;
    let tiles = len.div_ceil(items * shape.threads);
    let has_full_tiles = items == shape.items && value_width.is_multiple_of(4);

    // The state holds each pass's digit counts, two counters, each group's carries for each step, and the tiles' words.
    let ticket_at = ranks.width * DIGITS;
    let (finished_at, carries_at) = (ticket_at + LINE, ticket_at + 2 * LINE);
    let look_back_at = carries_at + (tiles >> group_shift) * ranks.width * DIGITS;
    let mut state = Buffer::filled(res, look_back_at + tiles * DIGITS / 2, 0u64)?;

    // One pass goes straight to the output, and a last pass writes no keys that are not wanted.
    let scratch = |is_used, width| Buffer::<u8>::scratch(res, if is_used { len * width } else { 0 });
    let (keeps_keys, uses_spare) = (keys_out.is_some(), keys.is_none() || ranks.passes() > 1);
    let mut unwanted_keys = scratch(!keeps_keys && ranks.passes() > 2, ranks.width)?;
    let (mut keys_spare, mut values_spare) = (scratch(uses_spare, ranks.width)?, scratch(uses_spare, value_width)?);
    let keys_out = keys_out.unwrap_or_else(|| unwanted_keys.view_mut());

    count_digits(gpu, keys.unwrap_or(keys_out.view()), ranks, state.view_mut())?;
    let params = RadixSweepParams {
        keys: read_or_null(gpu, keys)?,
        values: read_or_null(gpu, values.as_ref().and_then(|values| values.input))?,
        keys_out: keys_out.write(gpu)?,
        values_out: write_or_null(gpu, values.map(|values| values.out))?,
        keys_spare: keys_spare.write(gpu)?,
        values_spare: values_spare.write(gpu)?,
        state: state.write(gpu)?,
        len: len as u64,
        ticket_at: ticket_at as u32,
        finished_at: finished_at as u32,
        carries_at: carries_at as u32,
        look_back_at: look_back_at as u32,
        items: items as u32,
        tiles: tiles as u32,
        full_tiles: if has_full_tiles { (len / shape.tile()) as u32 } else { 0 },
        group_shift,
        order: ranks.order.code(),
        key_bits: ranks.bits,
        value_width: value_width as u32,
        keeps_keys: keeps_keys.into(),
    };
    let grid = shape.grid(tiles.min(shape.blocks_per_multiprocessor * gpu.multiprocessors()));
    // SAFETY: Every array that so many passes use has `len` aligned rows. The state is laid out as the parameters say,
    // and holds the digit counts of these keys, so each scatter is a permutation of the rows.
    unsafe { gpu.launch(&RADIX_SWEEP, shape.variant, grid, params) }
}

fn count_digits(gpu: &Gpu, keys: View<'_, u8>, ranks: Ranks, counts: ViewMut<'_, u64>) -> Result<()> {
    let (len, shape) = (keys.len() / ranks.width, Shape::of_count(ranks.width));
    // A block counts in 32 bits.
    let most_blocks = (shape.blocks_per_multiprocessor * gpu.multiprocessors()).max(len.div_ceil(1 << 31));
    let blocks = len.div_ceil(shape.tile()).min(most_blocks);
    // More copies of the counters pay only if each has several keys to count.
    let copy_bytes = ranks.width * DIGITS * size_of::<u32>();
    let room = shape.shared_bytes.min(gpu.max_shared_bytes()) / copy_bytes;
    let copies = 1 << (len / blocks / (16 * DIGITS)).clamp(1, room).ilog2();
    let params = CountDigitsParams {
        keys: keys.read(gpu)?,
        counts: counts.write(gpu)?,
        len: len as u64,
        order: ranks.order.code(),
        key_bits: ranks.bits,
        copies: copies as u32,
    };
    let grid = shape.grid(blocks).shared(copies * copy_bytes);
    // SAFETY: There are `len` keys of the variant's width, and for each of its bytes a row of counts and of counters.
    unsafe { gpu.launch(&COUNT_DIGITS, shape.variant, grid, params) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DataType, Device, SortOptions};

    /// Only a billion rows make a second group otherwise. On the CPU there are no groups, and this is a plain sort.
    #[test]
    fn counts_carry_from_one_group_of_tiles_to_the_next() -> Result<()> {
        let res = Resources::new(&Device::from_env()?)?;
        let mut rng = fastrand::Rng::with_seed(1);
        let mut expected = Vec::from_iter((0..20_000).map(|_| rng.u32(..1 << 24)));
        let mut keys = Buffer::from_host(&res, &expected)?;
        let ranks = Ranks::new(DataType::U32, &SortOptions::new())?;
        let job = Job { ranks, keys: None, keys_out: Some(keys.view_mut().cast()), values: None };
        if let Ok(gpu) = res.gpu() {
            let plan = Plan { items: 7, group_shift: 1, ..Plan::new(gpu, &job) };
            sort(&res, gpu, job, plan)?;
        } else {
            job.run(&res)?;
        }
        expected.sort_unstable();
        assert!(keys.to_vec(&res)? == expected);
        Ok(())
    }
}
