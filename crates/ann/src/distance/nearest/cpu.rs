//! Scoring and selecting on the CPU. A task streams rows past a group of queries, which stays in the cache.

use std::array::from_fn;
use std::ops::Range;

use bytemuck::cast_slice_mut;
use warpline_device::{Cpu, Resources, Result};

use super::Nearest;
use super::top_k::TopK;
use crate::common::{Simd, Tuning, for_each_with_scratch, ones, prefetch};
use crate::distance::keys::{Keys, key_rank, make_key};
use crate::distance::simd::{Lanes, Score, TILE_QUERIES, TILE_ROWS, Tile};
use crate::quantize::Encoding;

/// Fewer bytes of codes than this are not worth a thread.
const PART_BYTES: usize = 1 << 17;
/// Rows are asked of memory this many early.
const AHEAD: usize = 2 * TILE_ROWS;

pub(super) fn nearest(res: &Resources, cpu: &Cpu, job: &Nearest) -> Result<Keys> {
    let (scan, rows) = (Scan::new(res, cpu, job)?, job.codes.len());
    let earlier = job.earlier.map(|keys| keys.buffer.host(cpu)).transpose()?;
    let (key_count, groups) = (job.queries.len() * job.keep, job.queries.len().div_ceil(scan.group_len));
    let parts = (cpu.threads() / groups.max(1)).min(scan.codes.len() / PART_BYTES).min(rows / job.keep);
    let mut out = Keys::scratch(res, job.queries.len(), job.keep)?;
    if key_count == 0 {
        return Ok(out);
    }
    if let Some(probes) = job.probes {
        let (lists, votes, offsets) = (probes.lists.host(cpu)?, probes.votes.host(cpu)?, probes.offsets.host(cpu)?);
        scan.run(res, cpu, earlier.as_slice(), &mut out, |_, group| {
            let voted = (group * probes.count..(group + 1) * probes.count).filter(|&probe| votes[probe] > 0);
            let wanted = (job.own_row.unwrap_or(0) + group * scan.group_len).saturating_sub(probes.most_rows / 2);
            voted.map(|probe| lists[probe] as usize).map(move |list| {
                let (begin, end) = (offsets[list] as usize, offsets[list + 1] as usize);
                let begin = wanted.min(end.saturating_sub(probes.most_rows)).max(begin);
                let position = |id: usize| id.saturating_sub(job.first_id).min(rows);
                position(begin)..position(end.min(begin + probes.most_rows))
            })
        })?;
    } else if parts <= 1 {
        scan.run(res, cpu, earlier.as_slice(), &mut out, |_, _| Some(0..rows))?;
    } else {
        // Too few queries for the threads, so they share out the rows. No two keys are equal, so it changes nothing.
        let mut partial = Keys::scratch(res, parts * job.queries.len(), job.keep)?;
        scan.run(res, cpu, &[], &mut partial, |part, _| Some(rows * part / parts..rows * (part + 1) / parts))?;
        let found: Vec<&[u64]> = partial.buffer.host(cpu)?.chunks(key_count).chain(earlier).collect();
        scan.run(res, cpu, &found, &mut out, |_, _| None)?;
    }
    Ok(out)
}

/// A job, on the host.
struct Scan<'a> {
    simd: Simd,
    encoding: Encoding,
    score: Score,
    code_bytes: usize,
    code_words: usize,
    queries: &'a [u8],
    codes: &'a [u8],
    biases: &'a [u32],
    keep: usize,
    first_id: usize,
    own_row: Option<usize>,
    group_len: usize,
}

impl<'a> Scan<'a> {
    fn new(res: &Resources, cpu: &'a Cpu, job: &Nearest<'a>) -> Result<Self> {
        let (encoding, code_bytes) = (job.codes.encoding, job.codes.code_bytes);
        Ok(Self {
            simd: Simd::detect(),
            encoding,
            score: match encoding {
                Encoding::Sq8 => Score::ByteProduct,
                Encoding::Fp32 if !job.products => Score::Distance,
                _ => Score::Product,
            },
            code_bytes,
            code_words: code_bytes / if encoding == Encoding::Fp32 { 4 } else { 2 },
            queries: job.queries.values.host(cpu)?,
            codes: job.codes.values.host(cpu)?,
            biases: job.codes.biases.host(cpu)?,
            keep: job.keep,
            first_id: job.first_id,
            own_row: job.own_row,
            group_len: Tuning::of(res).tile_rows,
        })
    }

    /// Fills each part of `out` with every query's least keys: of those `found`, and of the rows that `spans` gives
    /// for that part and the query's group.
    fn run<I: IntoIterator<Item = Range<usize>>>(
        &self,
        res: &Resources,
        cpu: &Cpu,
        found: &[&[u64]],
        out: &mut Keys,
        spans: impl Fn(usize, usize) -> I + Sync,
    ) -> Result<()> {
        let (keep, query_count) = (self.keep, self.queries.len() / self.code_bytes);
        let parts = out.buffer.host_mut(cpu)?.chunks_mut(query_count * keep).enumerate();
        let tasks: Vec<_> = parts
            .flat_map(|(part, out)| out.chunks_mut(self.group_len * keep).enumerate().map(move |task| (part, task)))
            .collect();
        let room = self.group_len.min(query_count) * 2 * keep;
        for_each_with_scratch(res, cpu, tasks.into_iter(), room, |(part, (group, out)), room| {
            let first = group * self.group_len;
            let mut bests: Vec<_> =
                room[..2 * out.len()].chunks_mut(2 * keep).map(|room| TopK::new(room, keep)).collect();
            for keys in found {
                for (best, keys) in bests.iter_mut().zip(keys[first * keep..].chunks(keep)) {
                    keys.iter().for_each(|&key| _ = best.offer(key));
                    best.cut();
                }
            }
            self.offer_rows(first, spans(part, group), &mut bests);
            bests.into_iter().zip(out.chunks_mut(keep)).for_each(|(best, out)| best.finish(out));
        })
    }

    /// Offers each row of `spans` to the pools of the queries from `first` on.
    fn offer_rows(&self, first: usize, spans: impl IntoIterator<Item = Range<usize>>, bests: &mut [TopK]) {
        let (size, words) = (self.code_bytes, self.code_words);
        // As lanes, so that no vector straddles two cache lines.
        let mut room = vec![Lanes::default(); (TILE_ROWS * size / 2).div_ceil(TILE_QUERIES)];
        let room = cast_slice_mut(&mut room);
        let panels = self.transpose(first..first + bests.len(), room);
        let bounds_of = |bests: &[TopK]| Lanes(from_fn(|at| bests.get(at).map_or(0, |best| key_rank(best.bound()))));
        let mut bounds: Vec<Lanes> = bests.chunks(TILE_QUERIES).map(bounds_of).collect();
        let mut ranks = [Lanes::default(); TILE_ROWS];
        for span in spans {
            for start in span.clone().step_by(TILE_ROWS) {
                // A short last tile repeats its last row.
                let count = TILE_ROWS.min(span.end - start);
                let block = self.simd.words(self.encoding, &self.codes[start * size..][..count * size], room);
                prefetch(
                    self.codes.get((start + AHEAD) * size..(start + AHEAD + TILE_ROWS) * size).unwrap_or_default(),
                );
                let rows = from_fn(|row| &block[row.min(count - 1) * words..][..words]);
                let biases = from_fn(|row| self.biases[start + row.min(count - 1)]);
                for (panel, (bests, bounds)) in bests.chunks_mut(TILE_QUERIES).zip(&mut bounds).enumerate() {
                    let (queries, query_count) = (&panels[panel * words..][..words], bests.len());
                    let tile = Tile { score: self.score, queries, query_count, rows, biases };
                    let mut mask = self.simd.rank_tile(&tile, bounds, &mut ranks) & pairs_in_use(count, query_count);
                    if let Some(own_row) = self.own_row {
                        mask &= !own_pairs(self.first_id + start, own_row + first + panel * TILE_QUERIES);
                    }
                    offer_pairs(mask, &ranks, (self.first_id + start) as u32, bests, bounds);
                }
            }
        }
    }

    /// The words of `queries`, laid out for one tile after another.
    fn transpose(&self, queries: Range<usize>, room: &mut [u32]) -> Vec<Lanes> {
        let mut panels = vec![Lanes::default(); queries.len().div_ceil(TILE_QUERIES) * self.code_words];
        for (at, query) in queries.enumerate() {
            let code = &self.queries[query * self.code_bytes..][..self.code_bytes];
            let panel = &mut panels[at / TILE_QUERIES * self.code_words..];
            for (lanes, &word) in panel.iter_mut().zip(self.simd.words(self.encoding, code, room)) {
                lanes.0[at % TILE_QUERIES] = word;
            }
        }
        panels
    }
}

/// Offers the pairs in a tile's `mask`, and keeps the `bounds` up to date.
#[inline]
fn offer_pairs(mask: u64, ranks: &[Lanes; TILE_ROWS], first_id: u32, bests: &mut [TopK], bounds: &mut Lanes) {
    for pair in ones(mask) {
        let (row, query) = (pair / TILE_QUERIES, pair % TILE_QUERIES);
        if bests[query].offer(make_key(ranks[row].0[query], first_id + row as u32)) {
            bounds.0[query] = key_rank(bests[query].bound());
        }
    }
}

/// The bits of a tile's mask at which a query meets itself, if the first query is the row `own_row`.
fn own_pairs(first_row: usize, own_row: usize) -> u64 {
    let bit = |row: usize| {
        let query = (first_row + row).wrapping_sub(own_row);
        if query < TILE_QUERIES { 1 << (row * TILE_QUERIES + query) } else { 0 }
    };
    (0..TILE_ROWS).map(bit).sum()
}

/// The bits of a tile's mask for its first `rows` and `queries`.
fn pairs_in_use(rows: usize, queries: usize) -> u64 {
    const FIRST_OF_EACH_ROW: u64 = u64::MAX / ((1 << TILE_QUERIES) - 1);
    (FIRST_OF_EACH_ROW >> ((TILE_ROWS - rows) * TILE_QUERIES)) * ((1 << queries) - 1)
}
