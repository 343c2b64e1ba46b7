//! Collecting the signatures of an even sample of a batch, whose keys are on the device.

use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, ViewMut, kernel_params};

use super::Signature;
use crate::distance::{Keys, key_rank};

/// Enough to see the least shift that matters.
pub(crate) const MOST_SIGNATURES: usize = 512;
/// The words of the flag.
const HEAD: usize = size_of::<u64>() / size_of::<u32>();

/// The signatures of one batch in several segments. They come to the host in one wait, with the check of its queries.
pub(crate) struct Signatures {
    /// A flag for odd queries, and then for each segment, the ranks of each sampled query's first and last keys.
    words: Buffer<u32>,
    queries: usize,
}

impl Signatures {
    /// There is at least one query.
    pub(crate) fn new(res: &Resources, queries: usize, segments: usize) -> Result<Self> {
        let len = HEAD + segments * 2 * queries.min(MOST_SIGNATURES);
        Ok(Self { words: Buffer::zero_copy(res, &vec![0; len])?, queries })
    }

    /// A zero, for the screening of the queries to change.
    pub(crate) fn flag(&mut self) -> ViewMut<'_, u64> {
        self.words.slice_mut(..HEAD).cast()
    }

    /// Takes a segment's sorted `keys` of the queries from `first` on. The sample does not depend on how the batch is cut.
    pub(crate) fn take(&mut self, res: &Resources, segment: usize, first: usize, keys: &Keys) -> Result<()> {
        let (picks, width) = (self.queries.min(MOST_SIGNATURES), keys.width);
        let ranks = self.words.slice_mut(HEAD + segment * 2 * picks..HEAD + (segment + 1) * 2 * picks);
        match res.backend() {
            Backend::Cpu(cpu) => {
                let keys = keys.buffer.host(cpu)?;
                for (pick, ranks) in ranks.host_mut(cpu)?.chunks_mut(2).enumerate() {
                    let place = picked(pick, picks, self.queries).checked_sub(first);
                    if let Some(keys) = place.and_then(|place| keys.chunks(width).nth(place)) {
                        ranks.copy_from_slice(&[keys[0], keys[width - 1]].map(key_rank));
                    }
                }
                Ok(())
            }
            Backend::Cuda(gpu) => {
                let params = SignaturesParams {
                    keys: keys.buffer.read(gpu)?,
                    ranks: ranks.write(gpu)?,
                    queries: self.queries as u64,
                    first: first as u64,
                    count: (keys.buffer.len() / width) as u64,
                    width: width as u64,
                    picks: picks as u64,
                };
                // SAFETY: There are `width` keys for each of `count` queries, and two ranks for each pick.
                unsafe { gpu.launch(&SIGNATURES, 0, Grid::covering(picks, 128, 128), params) }
            }
        }
    }

    /// Whether the flag is set, and each segment's signatures. Waits for the device.
    pub(crate) fn read(&self, res: &Resources) -> Result<(bool, Vec<Vec<Signature>>)> {
        let words = self.words.to_vec(res)?;
        let signatures = |ranks: &[u32]| ranks.as_chunks().0.iter().copied().map(Signature::of_ranks).collect();
        let each = words[HEAD..].chunks(2 * self.queries.min(MOST_SIGNATURES)).map(signatures);
        Ok((words[..HEAD] != [0; HEAD], each.collect()))
    }
}

/// One query from each of `picks` equal stretches, at uneven places, since kinds of query may alternate.
pub(crate) fn picked(pick: usize, picks: usize, queries: usize) -> usize {
    let (begin, end) = (pick * queries / picks, (pick + 1) * queries / picks);
    begin + ((pick * 2_654_435_761) >> 13) % (end - begin)
}

kernel_params! {
    pub(crate) struct SignaturesParams<'a> {
        keys: In<'a, u64>,
        ranks: Out<'a, u32>,
        queries: u64,
        first: u64,
        count: u64,
        width: u64,
        picks: u64,
    }
}

pub(crate) static SIGNATURES: Kernel<SignaturesParams<'static>> =
    Kernel::new(&warpline_kernels::ann::SIGNATURES, "signatures");

#[cfg(test)]
mod tests {
    use warpline_device::Device;

    use super::*;
    use crate::distance::make_key;

    #[test]
    fn the_same_queries_are_marked_however_the_batch_is_cut() -> Result<()> {
        let res = Resources::new(&Device::from_env()?)?;
        for (queries, slice, width) in [(1, 1, 1), (129, 50, 3), (512, 512, 2), (513, 512, 2), (3000, 777, 10)] {
            let mut signatures = Signatures::new(&res, queries, 2)?;
            for first in (0..queries).step_by(slice) {
                let ranks = first * width..queries.min(first + slice) * width;
                let keys = Vec::from_iter(ranks.map(|rank| make_key(rank as u32, 0)));
                signatures.take(&res, 1, first, &Keys { buffer: Buffer::from_host(&res, &keys)?, width })?;
            }
            let picks = queries.min(MOST_SIGNATURES);
            let firsts = (0..picks).map(|pick| picked(pick, picks, queries) * width);
            let expected = firsts.flat_map(|first| [first as u32, (first + width - 1) as u32]);
            assert_eq!(signatures.words.slice(HEAD + 2 * picks..).to_vec(&res)?, Vec::from_iter(expected));
        }
        Ok(())
    }
}
