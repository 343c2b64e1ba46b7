//! Counting, writing and joining the hits of a tile, a piece at a time on each thread.

use rayon::prelude::*;
use warpline_device::Cpu;

use crate::distance::within::{PIECE, Reach, Tile};
use crate::{Index, Real, Result, UnionFind, View, ViewMut};

/// Part of one query's line.
struct Piece<'a, T> {
    query: usize,
    first_row: usize,
    cells: &'a [T],
    reach: Reach<T>,
}

impl<T: Real> Piece<'_, T> {
    /// This has no branch, so it vectorises, and it spares most pieces the search for their hits.
    fn count(&self) -> usize {
        let reaches = |&cell: &T| u32::from(self.reach.holds(cell));
        let own = self.cells.get(self.query.wrapping_sub(self.first_row)).filter(|_| self.reach.skip_self);
        (self.cells.iter().map(reaches).sum::<u32>() - own.map_or(0, reaches)) as usize
    }

    fn hits(&self) -> impl Iterator<Item = (usize, T)> {
        let is_hit = |&(row, cell): &(usize, T)| self.reach.holds(cell) && !(self.reach.skip_self && row == self.query);
        (self.first_row..).zip(self.cells.iter().copied()).filter(is_hit)
    }
}

fn pieces<'a, T: Real>(
    cpu: &Cpu,
    tile: &Tile<'a, T>,
) -> Result<impl IndexedParallelIterator<Item = Piece<'a, T>> + use<'a, T>> {
    let (&Tile { rows, first_query, reach, .. }, per_line) = (tile, tile.pieces_per_line());
    let cells = tile.cells.host(cpu)?;
    Ok((0..tile.pieces()).into_par_iter().map(move |piece| {
        let (line, first_row) = (piece / per_line, piece % per_line * PIECE);
        let cells = &cells[line * rows..][first_row..rows.min(first_row + PIECE)];
        Piece { query: first_query + line, first_row, cells, reach }
    }))
}

pub(in crate::distance) fn count<T: Real>(cpu: &Cpu, tile: &Tile<'_, T>, counts: ViewMut<'_, u64>) -> Result<()> {
    let each = pieces(cpu, tile)?.zip(counts.host_mut(cpu)?);
    cpu.install(|| each.for_each(|(piece, count)| *count = piece.count() as u64));
    Ok(())
}

pub(in crate::distance) fn write<T: Real, I: Index>(
    cpu: &Cpu,
    tile: &Tile<'_, T>,
    starts: View<'_, u64>,
    columns: ViewMut<'_, I>,
    values: ViewMut<'_, T>,
) -> Result<()> {
    let (mut columns, mut values) = (columns.host_mut(cpu)?, values.host_mut(cpu)?);
    let counts = starts.host(cpu)?.windows(2).map(|ends| (ends[1] - ends[0]) as usize);
    let places: Vec<_> =
        counts.map_while(|count| columns.split_off_mut(..count).zip(values.split_off_mut(..count))).collect();
    let each = pieces(cpu, tile)?.zip(places);
    cpu.install(|| {
        each.for_each(|(piece, (columns, values))| {
            for ((column, value), (row, cell)) in columns.iter_mut().zip(values).zip(piece.hits()) {
                (*column, *value) = (I::from_usize(row), cell);
            }
        });
    });
    Ok(())
}

pub(in crate::distance) fn join<T: Real>(
    cpu: &Cpu,
    tile: &Tile<'_, T>,
    query_rows: View<'_, u32>,
    sets: &mut UnionFind,
) -> Result<()> {
    let (each, query_rows, sets) = (pieces(cpu, tile)?, query_rows.host(cpu)?, sets.host(cpu)?);
    cpu.install(|| {
        each.for_each(|piece| {
            let mut member = query_rows[piece.query - tile.first_query];
            piece.hits().take(piece.count()).for_each(|(row, _)| member = sets.join(member, row as u32));
        });
    });
    Ok(())
}
