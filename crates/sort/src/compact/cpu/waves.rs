//! Compaction on the CPU, a wave of rows at a time.
//!
//! The threads first gather each piece of a wave in scratch memory, and then copy the pieces to their places. So a row
//! is read before it can be overwritten, each is fetched from memory once, and the scratch stays in cache.

use std::ops::Range;

use rayon::prelude::*;
use warpline_device::Cpu;

use super::CHUNK_ROWS;
use super::flags::Flagger;
use super::moves::{copy_bits, gather, gather_bits, list_rows};
use crate::compact::HostStrip;
use crate::compact::rule::{Keep, Rule};
use crate::compact::strip::{BITS, Strip};
use crate::compact::table::Table;
use crate::{Buffer, Resources, Result, Scratch};

/// A piece fits in a core's second-level cache, beside its source.
const PIECE_BYTES: usize = 256 << 10;

/// A smaller piece does not pay for waking a thread.
const MIN_SHARED_PIECE_BYTES: usize = 32 << 10;

/// The scratch is one part in this many of the data, but no less than `MIN_WAVE_BYTES`.
const MIN_WAVES: usize = 128;
const MIN_WAVE_BYTES: usize = 2 << 10;

/// A strip on the CPU. Its source is its target, if it has no other.
struct Lane<'a> {
    from: Option<HostStrip<'a>>,
    to: Option<&'a mut [u8]>,
    width: usize,
}

impl<'a> Lane<'a> {
    fn new(cpu: &Cpu, strip: Strip<'a>) -> Result<Self> {
        let (from, to, width) = match strip {
            Strip::Read(source) => (Some(source), None, source.width()),
            Strip::Copy(source, target) => (Some(source), Some(target), source.width()),
            Strip::InPlace(target, width) => (None, Some(target), width),
        };
        let from = from.map(|source| source.host(cpu)).transpose()?;
        Ok(Self { from, to: to.map(|target| target.host_mut(cpu)).transpose()?, width })
    }

    fn source(&self) -> HostStrip<'_> {
        self.from.unwrap_or(HostStrip {
            bytes: self.to.as_deref().unwrap_or_default(),
            width: self.width,
            first_bit: 0,
        })
    }
}

/// The bytes that this many rows of a strip take.
fn size(width: usize, rows: usize) -> usize {
    if width == BITS { rows.div_ceil(8) } else { rows * width }
}

pub(in crate::compact) fn compact(
    res: &Resources,
    cpu: &Cpu,
    table: Table<'_>,
    rule: &Rule<'_>,
    keep: Keep,
) -> Result<usize> {
    let rows = table.rows;
    let mut lanes = table.strips.into_iter().map(|strip| Lane::new(cpu, strip)).collect::<Result<Vec<_>>>()?;
    let widths = || lanes.iter().filter(|lane| lane.to.is_some()).map(|lane| lane.width);
    let row_bytes: usize = widths().sum();
    let wave_bytes = (rows * row_bytes / MIN_WAVES).clamp(MIN_WAVE_BYTES, cpu.threads() * PIECE_BYTES);
    let pieces = (wave_bytes / MIN_SHARED_PIECE_BYTES).clamp(1, cpu.threads());
    let piece_rows = (wave_bytes / pieces / row_bytes).max(1);
    let piece_bytes = widths().map(|width| size(width, piece_rows)).sum();
    let mut scratch = Buffer::<u8>::scratch(res, pieces * piece_bytes)?;
    let scratch = scratch.host_mut(cpu)?.chunks_mut(piece_bytes);
    let mut pieces =
        Vec::from_iter(scratch.map(|scratch| Piece { scratch, flagger: Flagger::new(rule.test), count: 0 }));

    let mut pass = |wanted, mut place| {
        for first in (0..rows).step_by(pieces.len() * piece_rows) {
            let reads = Vec::from_iter(rule.reads.iter().map(|&strip| lanes[strip].source()));
            let moved = Vec::from_iter(lanes.iter().filter(|lane| lane.to.is_some()).map(Lane::source));
            pieces.par_iter_mut().enumerate().for_each(|(i, piece)| {
                let start = first + i * piece_rows;
                piece.gather(&reads, &moved, start..rows.min(start + piece_rows), piece_rows, wanted);
            });
            place = put_in_place(&mut lanes, &pieces, piece_rows, place);
        }
        place
    };
    Ok(cpu.install(|| {
        let count = pass(u8::from(keep != Keep::Others), 0);
        if keep == Keep::SelectedThenOthers {
            pass(0, count);
        }
        count
    }))
}

struct Piece<'a> {
    /// Room for a whole piece of each strip that moves, one after another.
    scratch: &'a mut [u8],
    flagger: Flagger<'a>,
    /// The rows that are in it.
    count: usize,
}

impl Piece<'_> {
    /// Gathers those of `rows` whose flag is `wanted`.
    fn gather(
        &mut self,
        reads: &[HostStrip<'_>],
        moved: &[HostStrip<'_>],
        rows: Range<usize>,
        room: usize,
        wanted: u8,
    ) {
        let mut list = [0; CHUNK_ROWS];
        self.count = 0;
        for first in rows.clone().step_by(CHUNK_ROWS) {
            let chunk = first..rows.end.min(first + CHUNK_ROWS);
            let list = list_rows(self.flagger.flags(reads, chunk.clone()), wanted, &mut list);
            let mut start = 0;
            for &strip in moved {
                let to = &mut self.scratch[start..][..size(strip.width, room)];
                start += to.len();
                match strip.width {
                    BITS => gather_bits(strip, first, list, to, self.count),
                    width => gather(strip.values(chunk.clone()), width, list, &mut to[self.count * width..]),
                }
            }
            self.count += list.len();
        }
    }
}

/// Copies the pieces to the rows from `place` on, and returns the place after them.
fn put_in_place(lanes: &mut [Lane<'_>], pieces: &[Piece<'_>], room: usize, place: usize) -> usize {
    let mut copies = Vec::from_iter(pieces.iter().map(|_| Vec::new()));
    let mut start = 0;
    for Lane { to, width, .. } in lanes {
        let Some(to) = to.as_deref_mut() else { continue };
        let parts = pieces.iter().map(|piece| (&piece.scratch[start..][..size(*width, piece.count)], piece.count));
        if *width == BITS {
            // Pieces share bytes, so one thread copies all their bits.
            let mut place = place;
            for (from, count) in parts {
                copy_bits(from, count, to, place);
                place += count;
            }
        } else {
            let mut rest = &mut to[place * *width..];
            for ((from, _), copies) in parts.zip(&mut copies) {
                copies.push((from, rest.split_off_mut(..from.len()).expect("a target has room for every row")));
            }
        }
        start += size(*width, room);
    }
    copies.into_par_iter().for_each(|copies| copies.into_iter().for_each(|(from, to)| to.copy_from_slice(from)));
    place + pieces.iter().map(|piece| piece.count).sum::<usize>()
}
