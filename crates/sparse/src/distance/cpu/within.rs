//! Counting, writing and joining the hits of a tile, a slice at a time on each thread.

use rayon::prelude::*;
use warpline_device::Cpu;

use crate::distance::within::{Radius, SLICE, Tile};
use crate::{Index, Real, Result, UnionFind, View, ViewMut};

/// Part of one query's line.
struct Slice<'a, T> {
    query: usize,
    first_row: usize,
    cells: &'a [T],
    radius: Radius<T>,
}

impl<T: Real> Slice<'_, T> {
    /// This has no branch, so it vectorises, and it spares most slices the search for their hits.
    fn count(&self) -> usize {
        let is_within = |&cell: &T| u32::from(self.radius.holds(cell));
        let own = self.cells.get(self.query.wrapping_sub(self.first_row)).filter(|_| self.radius.skip_self);
        (self.cells.iter().map(is_within).sum::<u32>() - own.map_or(0, is_within)) as usize
    }

    fn hits(&self) -> impl Iterator<Item = (usize, T)> {
        let is_hit =
            |&(row, cell): &(usize, T)| self.radius.holds(cell) && !(self.radius.skip_self && row == self.query);
        (self.first_row..).zip(self.cells.iter().copied()).filter(is_hit)
    }
}

fn slices<'a, T: Real>(
    cpu: &Cpu,
    tile: &Tile<'a, T>,
) -> Result<impl IndexedParallelIterator<Item = Slice<'a, T>> + use<'a, T>> {
    let (&Tile { rows, first_query, radius, .. }, per_line) = (tile, tile.slices_per_line());
    let cells = tile.cells.host(cpu)?;
    Ok((0..tile.slices()).into_par_iter().map(move |slice| {
        let (line, first_row) = (slice / per_line, slice % per_line * SLICE);
        let cells = &cells[line * rows..][first_row..rows.min(first_row + SLICE)];
        Slice { query: first_query + line, first_row, cells, radius }
    }))
}

pub(in crate::distance) fn count<T: Real>(cpu: &Cpu, tile: &Tile<'_, T>, counts: ViewMut<'_, u64>) -> Result<()> {
    let each = slices(cpu, tile)?.zip(counts.host_mut(cpu)?);
    cpu.install(|| each.for_each(|(slice, count)| *count = slice.count() as u64));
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
    let outputs: Vec<_> =
        counts.map_while(|count| columns.split_off_mut(..count).zip(values.split_off_mut(..count))).collect();
    let each = slices(cpu, tile)?.zip(outputs);
    cpu.install(|| {
        each.for_each(|(slice, (columns, values))| {
            for ((column, value), (row, cell)) in columns.iter_mut().zip(values).zip(slice.hits()) {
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
    let (each, query_rows, sets) = (slices(cpu, tile)?, query_rows.host(cpu)?, sets.host(cpu)?);
    cpu.install(|| {
        each.for_each(|slice| {
            let mut member = query_rows[slice.query - tile.first_query];
            slice.hits().take(slice.count()).for_each(|(row, _)| member = sets.join(member, row as u32));
        });
    });
    Ok(())
}
