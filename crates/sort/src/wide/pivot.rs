//! A word for each key, which orders it within its group as far as one word can.
//!
//! The key is compared with its group's pivot. From the highest bits down, its word then holds:
//!
//! | Bits | Field |
//! |---|---|
//! | 1 | Whether the key is null |
//! | 7 | The length of the prefix that it shares with the pivot, up to 63; its complement unless the key is the lesser |
//! | 20, only after 63 | The whole length, likewise |
//! | 48, or else 32 | The 6 or 4 bytes after that prefix, padded with zeros |
//! | 8, or else 4 | How many bytes follow the prefix, counting at most one more than the word holds |
//!
//! A short length leaves the key's bytes high in the word, where a radix sort needs the fewest passes.
//! `sort/wide/pivot.cuh` is the twin of this layout.

use rayon::prelude::*;
use warpline_device::{Backend, Cpu, Gpu, In, Kernel, Out, kernel_params};
use warpline_kernels::sort::wide as source;

use super::keys::{HostKeys, KeysParams};
use crate::parallel::partition_point;
use crate::{AnyColumn, Bool, Buffer, Offsets, Resources, Result, Scratch, View, tiling::thread_for_each};

const LONGEST_PREFIX: usize = (1 << 19) - 1;
const LONG_PREFIX: usize = (1 << 6) - 1;

kernel_params! {
    pub(super) struct PivotWordsParams<'a> {
        keys: KeysParams<'a>,
        rows: In<'a, u32>,
        depths: In<'a, u64>,
        groups: In<'a, u8>,
        words: Out<'a, u64>,
        starts: Out<'a, u8>,
        len: u64,
        group_count: u64,
        group_width: u32,
        nulls_high: u32,
    }
}

pub(super) static PIVOT_WORDS: Kernel<PivotWordsParams<'static>> = Kernel::new(&source::PIVOT_WORDS, "pivot_words");

/// Rows of `keys` in groups, which fit them. The keys of a group share their first `depth` bytes.
#[derive(Clone, Copy)]
pub(super) struct Groups<'a> {
    pub keys: AnyColumn<'a>,
    pub rows: View<'a, u32>,
    pub depths: View<'a, u64>,
    pub offsets: Offsets<'a>,
    pub nulls_high: bool,
}

impl Groups<'_> {
    /// Each row's word, and whether it starts a group. A row outside all groups starts one, and has the word 0.
    pub fn words(self, res: &Resources) -> Result<(Buffer<u64>, Buffer<Bool>)> {
        let (mut words, mut starts) = (Buffer::scratch(res, self.rows.len())?, Buffer::scratch(res, self.rows.len())?);
        match res.backend() {
            Backend::Cpu(cpu) => self.on_cpu(cpu, words.host_mut(cpu)?, starts.host_mut(cpu)?),
            Backend::Cuda(gpu) => self.on_gpu(gpu, &mut words, &mut starts),
        }?;
        Ok((words, starts))
    }

    fn on_cpu(self, cpu: &Cpu, words: &mut [u64], starts: &mut [Bool]) -> Result<()> {
        const CHUNK: usize = 1 << 12;
        let (keys, rows, depths) = (HostKeys::new(cpu, self.keys)?, self.rows.host(cpu)?, self.depths.host(cpu)?);
        let (offsets, count, covered) = (self.offsets.array.host(cpu)?, self.offsets.segments(), self.offsets.rows());
        let nulls_high = self.nulls_high;
        let fill = |(chunk, (words, starts)): (usize, (&mut [u64], &mut [Bool]))| {
            let mut next = partition_point(count, |group| offsets.get(group + 1) <= chunk * CHUNK);
            let mut group = None;
            for (i, (word, start)) in (chunk * CHUNK..).zip(words.iter_mut().zip(starts)) {
                (*word, *start) = (0, true.into());
                if !covered.contains(&i) {
                    continue;
                }
                while offsets.get(next + 1) <= i {
                    (next, group) = (next + 1, None);
                }
                let (first, pivot) = group.get_or_insert_with(|| {
                    let own = offsets.segment(next);
                    (own.start, keys.get(rows[own.start + pivot_of(own.len(), depths[i])] as usize))
                });
                let (row, depth) = (rows[i] as usize, depths[i] as usize);
                let is_valid = keys.validity.get(row);
                let own = if is_valid { word_of(&keys.get(row).bytes()[depth..], &pivot.bytes()[depth..]) } else { 0 };
                (*word, *start) = (u64::from(is_valid != nulls_high) << 63 | own, (i == *first).into());
            }
        };
        cpu.install(|| words.par_chunks_mut(CHUNK).zip(starts.par_chunks_mut(CHUNK)).enumerate().for_each(fill));
        Ok(())
    }

    fn on_gpu(self, gpu: &Gpu, words: &mut Buffer<u64>, starts: &mut Buffer<Bool>) -> Result<()> {
        let (len, (groups, group_width)) = (self.rows.len(), self.offsets.array.read(gpu)?);
        let params = PivotWordsParams {
            keys: KeysParams::new(gpu, self.keys)?,
            rows: self.rows.read(gpu)?,
            depths: self.depths.read(gpu)?,
            groups,
            words: words.write(gpu)?,
            starts: starts.view_mut().cast().write(gpu)?,
            len: len as u64,
            group_count: self.offsets.segments() as u64,
            group_width,
            nulls_high: self.nulls_high.into(),
        };
        // SAFETY: The four arrays have `len` elements, the groups fit them, and each row is one of the keys. A key is
        // read only below its length.
        unsafe { gpu.launch(&PIVOT_WORDS, 0, thread_for_each(len), params) }
    }
}

/// A position in a group that no pattern of the rows makes a poor choice round after round.
fn pivot_of(len: usize, depth: u64) -> usize {
    let fraction = (depth + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    ((fraction * len as u64) >> 32) as usize
}

#[inline]
fn word_of(key: &[u8], pivot: &[u8]) -> u64 {
    let shared = shared_prefix(&key[..key.len().min(LONGEST_PREFIX)], pivot);
    let is_less = shared < LONGEST_PREFIX && key.get(shared) < pivot.get(shared);
    let length = |most: usize| if is_less { shared.min(most) } else { 2 * most + 1 - shared.min(most) } as u64;
    let rest = &key[shared..];
    let next = |bytes| (0..bytes).fold(0, |next, i| next << 8 | u64::from(rest.get(i).copied().unwrap_or(0)));
    let body = if shared < LONG_PREFIX {
        next(6) << 8 | rest.len().min(7) as u64
    } else {
        length(LONGEST_PREFIX) << 36 | next(4) << 4 | rest.len().min(5) as u64
    };
    length(LONG_PREFIX) << 56 | body
}

#[inline]
fn shared_prefix(a: &[u8], b: &[u8]) -> usize {
    let whole = 8 * a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0).take_while(|(a, b)| a == b).count();
    whole + a[whole..].iter().zip(&b[whole..]).take_while(|(a, b)| a == b).count()
}

/// How many bytes the keys with this word are known to share, unless the word holds their end.
#[inline]
pub(super) fn bytes_settled(word: u64) -> Option<u64> {
    let length = |shift: u32, most: usize| {
        let mask = 2 * most as u64 + 1;
        (word >> shift & mask).min(!word >> shift & mask)
    };
    let short = length(56, LONG_PREFIX);
    let (shared, held) = if short < LONG_PREFIX as u64 { (short, 6) } else { (length(36, LONGEST_PREFIX), 4) };
    (word % 8 > held).then_some(shared + held)
}
