//! Gustavson's method: each thread gathers one row at a time in arrays with a place for every column.

mod column_set;
mod row;
mod workers;

use warpline_device::Cpu;

use self::column_set::ColumnSet;
use self::row::Operands;
use self::workers::Workers;
use super::Factors;
use super::pattern::{Product, RawPattern};
use crate::{Buffer, Index, Real, Resources, Result, Scratch, View, ViewMut};

pub(super) fn find_pattern<I: Index>(res: &Resources, cpu: &Cpu, factors: &Factors<I>) -> Result<RawPattern> {
    let operands = Operands::new(cpu, factors)?;
    let workers = Workers::new(res, cpu, &operands);
    let mut memory = workers.zeroed(ColumnSet::words(factors.width))?;
    let mut sets = column_sets(&workers, &mut memory, factors.width)?;
    let mut raw = count(&workers, &operands, &mut sets)?;
    let offsets = raw.offsets.host(cpu)?;
    let batches = workers.split(raw.columns.host_mut(cpu)?, offsets);
    workers.run(&mut sets, batches, |set, rows, mut columns| {
        for row in rows {
            operands.for_each_run(row, |_, _, run| set.insert(run));
            set.drain_into(&mut columns);
        }
    });
    Ok(raw)
}

pub(super) fn product<T: Real, I: Index>(
    res: &Resources,
    cpu: &Cpu,
    factors: &Factors<I>,
    [a, b]: [View<'_, T>; 2],
) -> Result<(RawPattern, Buffer<T>)> {
    let (operands, a, b) = (Operands::new(cpu, factors)?, a.host(cpu)?, b.host(cpu)?);
    let workers = Workers::new(res, cpu, &operands);
    let (mut memory, mut sums) = (workers.zeroed(ColumnSet::words(factors.width))?, workers.zeroed(factors.width)?);
    let mut sets = column_sets(&workers, &mut memory, factors.width)?;
    let mut raw = count(&workers, &operands, &mut sets)?;
    let mut values = Buffer::scratch(res, raw.columns.len())?;
    let offsets = raw.offsets.host(cpu)?;
    let columns = workers.split(raw.columns.host_mut(cpu)?, offsets);
    let batches = columns.zip(workers.split(values.host_mut(cpu)?, offsets));
    let mut states: Vec<_> = sets.into_iter().zip(workers.slices(&mut sums)?).collect();
    workers.run(&mut states, batches, |(set, sums), rows, (mut columns, mut values)| {
        for row in rows {
            operands.for_each_run(row, |entry, first, run| {
                set.insert(run);
                row::add_run(sums, a[entry], run, &b[first..]);
            });
            row::drain_sums(sums, set.drain_into(&mut columns), &mut values);
        }
    });
    Ok((raw, values))
}

pub(super) fn values<T: Real, I: Index>(
    res: &Resources,
    cpu: &Cpu,
    factors: &Factors<I>,
    [a, b]: [View<'_, T>; 2],
    product: &Product<I>,
    out: ViewMut<'_, T>,
) -> Result<()> {
    let (operands, a, b) = (Operands::new(cpu, factors)?, a.host(cpu)?, b.host(cpu)?);
    let (offsets, columns) = (product.pattern.offsets().host(cpu)?, product.columns().host(cpu)?);
    let workers = Workers::new(res, cpu, &operands);
    let mut sums = workers.zeroed(factors.width)?;
    workers.run(
        &mut workers.slices(&mut sums)?,
        workers.split(out.host_mut(cpu)?, offsets),
        |sums, rows, mut values| {
            for row in rows {
                operands.for_each_run(row, |entry, first, run| row::add_run(sums, a[entry], run, &b[first..]));
                row::drain_sums(sums, &columns[row::entries(offsets, row)], &mut values);
            }
        },
    );
    Ok(())
}

fn count<I: Index>(
    workers: &Workers<'_>,
    operands: &Operands<'_, I>,
    sets: &mut [ColumnSet<'_>],
) -> Result<RawPattern> {
    let Workers { res, cpu, .. } = *workers;
    let mut lengths = Buffer::filled(res, operands.rows() + 1, 0)?;
    let batches = workers.split_by(lengths.host_mut(cpu)?, |row| row);
    workers.run(sets, batches, |set, rows, lengths| {
        for (row, length) in rows.zip(lengths) {
            operands.for_each_run(row, |_, _, run| set.count(run));
            *length = set.clear() as u64;
        }
    });
    RawPattern::with_lengths::<I>(res, lengths)
}

fn column_sets<'a>(workers: &Workers<'_>, memory: &'a mut [Buffer<u64>], width: usize) -> Result<Vec<ColumnSet<'a>>> {
    Ok(workers.slices(memory)?.into_iter().map(|memory| ColumnSet::new(memory, width)).collect())
}
