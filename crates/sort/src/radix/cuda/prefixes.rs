//! Sorting keys of 64 bits by a prefix, since a few top digits tell most keys apart.
//!
//! A sample shows how many low digits the sweep can skip and yet leave short runs of rows that share the others. Each
//! run is then sorted by itself: a short one by counting, and a long one by a block's radix sort. The GPU decides all
//! of it, so nothing waits.
//!
//! A sample that misleads changes no result. Its rows depend only on the length, so keys that are made to hide a huge
//! run from it leave that run to one block, which is still linear but, by an estimate, hundreds of times slower.

use warpline_device::{Gpu, Grid, Kernel};
use warpline_kernels::sort::radix as source;

use super::onesweep::RadixSweepParams;
use crate::radix::job::{DIGITS, Job};

/// Counting in longer runs than this takes about as long as another pass.
const LONGEST_MEAN_RUN: usize = 24;
const ROWS_PER_SAMPLED_PAIR: usize = 4;
/// As in `sample_prefixes.cu`.
const SAMPLE_THREADS: usize = 128;
/// As in `sort_short_runs.cu`.
const SHORT_RUNS_THREADS: u32 = 512;
const LONGEST_SHORT_RUN: usize = 256;
const SHORT_RUNS_TILE: usize = 8 * SHORT_RUNS_THREADS as usize - LONGEST_SHORT_RUN;
/// The words of `Prefixes` in `prefixes.cuh`.
const HEADER_WORDS: usize = 8;

pub(crate) static SAMPLE_PREFIXES: Kernel<RadixSweepParams<'static>> =
    Kernel::new(&source::SAMPLE_PREFIXES, "sample_prefixes");
pub(crate) static SORT_SHORT_RUNS: Kernel<RadixSweepParams<'static>> =
    Kernel::new(&source::SORT_SHORT_RUNS, "sort_short_runs");
pub(crate) static SORT_LONG_RUNS: Kernel<RadixSweepParams<'static>> =
    Kernel::new(&source::SORT_LONG_RUNS, "sort_long_runs");

#[derive(Clone, Copy)]
pub(super) struct Prefixes {
    len: usize,
    /// Each of the two samples has a block's worth of keys so many times.
    pub sample_parts: usize,
    /// If more pairs than this share a prefix, it is too short.
    pub most_pairs: u32,
}

impl Prefixes {
    /// `None` for keys so short that skipping digits could save little, or so many that 32 bits cannot number them.
    pub fn new(job: &Job) -> Option<Self> {
        let len = job.len();
        let sample_parts = (len / ROWS_PER_SAMPLED_PAIR).isqrt().div_ceil(SAMPLE_THREADS);
        let most_pairs = (LONGEST_MEAN_RUN * (sample_parts * SAMPLE_THREADS).pow(2) / len) as u32;
        (job.ranks.passes() > 4 && u32::try_from(len).is_ok()).then_some(Self { len, sample_parts, most_pairs })
    }

    /// With room to list as many long runs as there can be.
    pub fn state_words(self) -> usize {
        HEADER_WORDS + self.len / LONGEST_SHORT_RUN
    }

    pub fn sample_grid(self) -> Grid {
        Grid::new(self.sample_parts.pow(2), SAMPLE_THREADS as u32)
    }

    /// Blocks stride over the tiles, so that a sort which skipped no digits starts few of them.
    pub fn short_runs_grid(self, gpu: &Gpu) -> Grid {
        Grid::new(self.len.div_ceil(SHORT_RUNS_TILE).min(24 * gpu.multiprocessors()), SHORT_RUNS_THREADS)
    }

    pub fn long_runs_grid(self, gpu: &Gpu) -> Grid {
        Grid::new((self.len / LONGEST_SHORT_RUN).min(4 * gpu.multiprocessors()), DIGITS as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::super::onesweep::{Plan, sort};
    use super::*;
    use crate::radix::job::{Ranks, Values};
    use crate::{Buffer, Device, ElementType, Resources, Result, SortParams};

    /// A sample would refuse such long runs of so few rows. On the CPU this is a plain sort.
    #[test]
    fn runs_sort_stably_at_the_edges_of_their_lengths_and_of_tiles() -> Result<()> {
        let res = Resources::new(&Device::from_env()?)?;
        let (mut rng, longest, tile) = (fastrand::Rng::with_seed(1), LONGEST_SHORT_RUN, SHORT_RUNS_TILE);
        // The longest short run starts in the last row of a tile, and the shortest long one in that of the next.
        let mut lengths = vec![tile - 1, longest, 1, 31, 32, 33, 2048, tile - longest - 2145, longest + 1, 2049];
        lengths.extend((0..60).map(|_| rng.usize(1..70)).chain([longest]));
        for skipped_bits in [40, 48] {
            let runs = lengths.iter().zip(0u64..).flat_map(|(&len, run)| std::iter::repeat_n(run, len));
            let low_bits = 0x8103_0001_0003 % (1 << skipped_bits);
            let mut host = Vec::from_iter(runs.map(|run| run << skipped_bits | rng.u64(..) & low_bits));
            rng.shuffle(&mut host);
            let mut expected = Vec::from_iter(host.iter().copied().zip(0u32..));
            let mut keys = Buffer::from_host(&res, &host)?;
            let mut rows = Buffer::from_host(&res, &Vec::from_iter(0..host.len() as u32))?;
            let values = Some(Values { width: 4, input: None, out: rows.view_mut().cast() });
            let ranks = Ranks::new(ElementType::U64, &SortParams::new())?;
            let job = Job { ranks, keys: None, keys_out: Some(keys.view_mut().cast()), values };
            if let Ok(gpu) = res.gpu() {
                let mut plan = Plan::new(gpu, &job);
                plan.prefixes = Some(Prefixes { len: host.len(), sample_parts: 1, most_pairs: 128 * 128 - 1 });
                sort(&res, gpu, job, plan)?;
            } else {
                job.run(&res)?;
            }
            expected.sort_unstable();
            assert!(keys.to_vec(&res)?.into_iter().zip(rows.to_vec(&res)?).eq(expected));
        }
        Ok(())
    }
}
