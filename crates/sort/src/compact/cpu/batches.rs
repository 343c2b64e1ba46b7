//! Compaction on the CPU, a batch of rows at a time.
//!
//! The threads first gather each tile of a batch in scratch memory, and then copy the tiles to their positions. So a
//! row is read before it can be overwritten, each is fetched from memory once, and the scratch stays in cache.

use std::ops::Range;

use rayon::prelude::*;
use warpline_device::Cpu;

use super::CHUNK_ROWS;
use super::flags::RuleEvaluator;
use super::moves::{copy_bits, gather, gather_bits, list_rows};
use crate::compact::HostArray;
use crate::compact::array::{Array, BITS};
use crate::compact::rule::{Keep, Rule};
use crate::compact::table::Table;
use crate::{Buffer, Resources, Result, Scratch};

/// A tile fits in a core's second-level cache, beside its source.
const TILE_BYTES: usize = 256 << 10;

/// A smaller tile does not pay for waking a thread.
const MIN_SHARED_TILE_BYTES: usize = 32 << 10;

/// The scratch is one part in this many of the data, but no less than `MIN_BATCH_BYTES`.
const MIN_BATCHES: usize = 128;
const MIN_BATCH_BYTES: usize = 2 << 10;

/// An array on the CPU. Its source is its target, if it has no other.
struct Transfer<'a> {
    from: Option<HostArray<'a>>,
    to: Option<&'a mut [u8]>,
    width: usize,
}

impl<'a> Transfer<'a> {
    fn new(cpu: &Cpu, array: Array<'a>) -> Result<Self> {
        let (from, to, width) = match array {
            Array::Read(source) => (Some(source), None, source.width()),
            Array::Copy(source, target) => (Some(source), Some(target), source.width()),
            Array::InPosition(target, width) => (None, Some(target), width),
        };
        let from = from.map(|source| source.host(cpu)).transpose()?;
        Ok(Self { from, to: to.map(|target| target.host_mut(cpu)).transpose()?, width })
    }

    fn source(&self) -> HostArray<'_> {
        self.from.unwrap_or(HostArray {
            bytes: self.to.as_deref().unwrap_or_default(),
            width: self.width,
            first_bit: 0,
        })
    }
}

/// The bytes that this many rows of an array take.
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
    let mut transfers = table.arrays.into_iter().map(|array| Transfer::new(cpu, array)).collect::<Result<Vec<_>>>()?;
    let widths = || transfers.iter().filter(|transfer| transfer.to.is_some()).map(|transfer| transfer.width);
    let row_bytes: usize = widths().sum();
    let batch_bytes = (rows * row_bytes / MIN_BATCHES).clamp(MIN_BATCH_BYTES, cpu.threads() * TILE_BYTES);
    let tiles = (batch_bytes / MIN_SHARED_TILE_BYTES).clamp(1, cpu.threads());
    let tile_rows = (batch_bytes / tiles / row_bytes).max(1);
    let tile_bytes = widths().map(|width| size(width, tile_rows)).sum();
    let mut scratch = Buffer::<u8>::scratch(res, tiles * tile_bytes)?;
    let scratch = scratch.host_mut(cpu)?.chunks_mut(tile_bytes);
    let mut tiles =
        Vec::from_iter(scratch.map(|scratch| Tile { scratch, evaluator: RuleEvaluator::new(rule.test), count: 0 }));

    let mut pass = |wanted, mut position| {
        for first in (0..rows).step_by(tiles.len() * tile_rows) {
            let reads = Vec::from_iter(rule.reads.iter().map(|&array| transfers[array].source()));
            let moved = Vec::from_iter(transfers.iter().filter(|transfer| transfer.to.is_some()).map(Transfer::source));
            tiles.par_iter_mut().enumerate().for_each(|(i, tile)| {
                let start = first + i * tile_rows;
                tile.gather(&reads, &moved, start..rows.min(start + tile_rows), tile_rows, wanted);
            });
            position = copy_out(&mut transfers, &tiles, tile_rows, position);
        }
        position
    };
    Ok(cpu.install(|| {
        let count = pass(u8::from(keep != Keep::Others), 0);
        if keep == Keep::SelectedThenOthers {
            pass(0, count);
        }
        count
    }))
}

struct Tile<'a> {
    /// Room for a whole tile of each array that moves, one after another.
    scratch: &'a mut [u8],
    evaluator: RuleEvaluator<'a>,
    /// The rows that are in it.
    count: usize,
}

impl Tile<'_> {
    /// Gathers those of `rows` whose flag is `wanted`.
    fn gather(
        &mut self,
        reads: &[HostArray<'_>],
        moved: &[HostArray<'_>],
        rows: Range<usize>,
        room: usize,
        wanted: u8,
    ) {
        let mut list = [0; CHUNK_ROWS];
        self.count = 0;
        for first in rows.clone().step_by(CHUNK_ROWS) {
            let chunk = first..rows.end.min(first + CHUNK_ROWS);
            let list = list_rows(self.evaluator.flags(reads, chunk.clone()), wanted, &mut list);
            let mut start = 0;
            for &array in moved {
                let to = &mut self.scratch[start..][..size(array.width, room)];
                start += to.len();
                match array.width {
                    BITS => gather_bits(array, first, list, to, self.count),
                    width => gather(array.values(chunk.clone()), width, list, &mut to[self.count * width..]),
                }
            }
            self.count += list.len();
        }
    }
}

/// Copies the tiles to the rows from `position` on, and returns the position after them.
fn copy_out(transfers: &mut [Transfer<'_>], tiles: &[Tile<'_>], room: usize, position: usize) -> usize {
    let mut copies = Vec::from_iter(tiles.iter().map(|_| Vec::new()));
    let mut start = 0;
    for Transfer { to, width, .. } in transfers {
        let Some(to) = to.as_deref_mut() else { continue };
        let parts = tiles.iter().map(|tile| (&tile.scratch[start..][..size(*width, tile.count)], tile.count));
        if *width == BITS {
            // Tiles share bytes, so one thread copies all their bits.
            let mut position = position;
            for (from, count) in parts {
                copy_bits(from, count, to, position);
                position += count;
            }
        } else {
            let mut rest = &mut to[position * *width..];
            for ((from, _), copies) in parts.zip(&mut copies) {
                copies.push((from, rest.split_off_mut(..from.len()).expect("a target has room for every row")));
            }
        }
        start += size(*width, room);
    }
    copies.into_par_iter().for_each(|copies| copies.into_iter().for_each(|(from, to)| to.copy_from_slice(from)));
    position + tiles.iter().map(|tile| tile.count).sum::<usize>()
}
