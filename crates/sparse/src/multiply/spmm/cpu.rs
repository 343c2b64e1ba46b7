//! Rows are halved until they are little work, and so is a long row. Where the halves fall depends on the offsets alone.

use std::ops::Range;

use warpline_device::Cpu;

use super::Product;
use crate::{Index, Real, Result, ViewMut};

/// Fewer products are not worth another thread, and a row of no more entries is summed in order.
const GRAIN: usize = 1 << 15;

struct Host<'a, T, I> {
    offsets: &'a [I],
    columns: &'a [I],
    values: &'a [T],
    x: &'a [T],
    dim: usize,
    alpha: T,
    beta: T,
}

pub(super) fn multiply<T: Real, I: Index>(cpu: &Cpu, product: &Product<'_, T, I>, y: ViewMut<'_, T>) -> Result<()> {
    let &Product { alpha, a, x, beta, dim } = product;
    let (offsets, columns) = (a.pattern().offsets().host(cpu)?, a.pattern().columns().host(cpu)?);
    let host = Host { offsets, columns, values: a.values().host(cpu)?, x: x.host(cpu)?, dim, alpha, beta };
    let y = y.host_mut(cpu)?;
    cpu.install(|| host.write_rows(0..a.rows(), y));
    Ok(())
}

impl<T: Real, I: Index> Host<'_, T, I> {
    fn write_rows(&self, rows: Range<usize>, y: &mut [T]) {
        let steps = rows.len() + (self.offsets[rows.end] - self.offsets[rows.start]).to_usize();
        if rows.len() > 1 && steps.saturating_mul(self.dim) > GRAIN {
            let middle = rows.start + rows.len() / 2;
            let (low, high) = y.split_at_mut((middle - rows.start) * self.dim);
            rayon::join(|| self.write_rows(rows.start..middle, low), || self.write_rows(middle..rows.end, high));
            return;
        }
        let ends = self.offsets[rows.start..=rows.end].windows(2);
        let rows = ends.map(|ends| ends[0].to_usize()..ends[1].to_usize()).zip(y.chunks_exact_mut(self.dim));
        if self.dim == 1 {
            return rows.for_each(|(entries, y)| self.write::<1>(entries, 0, y));
        }
        // As many columns at a time as the registers hold.
        for (entries, y) in rows {
            let first = self.write_blocks::<32>(&entries, 0, y);
            let first = self.write_blocks::<8>(&entries, first, y);
            let first = self.write_blocks::<4>(&entries, first, y);
            let first = self.write_blocks::<2>(&entries, first, y);
            self.write_blocks::<1>(&entries, first, y);
        }
    }

    /// Writes whole blocks of `N` columns from `first` on, and returns the first column left.
    #[inline(always)]
    fn write_blocks<const N: usize>(&self, entries: &Range<usize>, mut first: usize, y: &mut [T]) -> usize {
        while first + N <= self.dim {
            self.write::<N>(entries.clone(), first, &mut y[first..]);
            first += N;
        }
        first
    }

    #[inline(always)]
    fn write<const N: usize>(&self, entries: Range<usize>, first: usize, y: &mut [T]) {
        for (y, sum) in y[..N].iter_mut().zip(self.sums::<N>(entries, first)) {
            *y = if self.beta == T::ZERO { self.alpha * sum } else { self.alpha * sum + self.beta * *y };
        }
    }

    /// Columns `first..first + N` of these entries times `x`.
    #[inline(always)]
    fn sums<const N: usize>(&self, entries: Range<usize>, first: usize) -> [T; N] {
        if entries.len() > GRAIN {
            return self.sums_by_halves(entries, first);
        }
        let mut sums = [T::ZERO; N];
        for (column, &value) in self.columns[entries.clone()].iter().zip(&self.values[entries]) {
            let start = column.to_usize() * self.dim + first;
            // SAFETY: `x` has a row for every column of a valid pattern, and `first + N` is at most `dim`.
            let x = unsafe { self.x.get_unchecked(start..start + N) };
            sums.iter_mut().zip(x).for_each(|(sum, &x)| *sum += value * x);
        }
        sums
    }

    #[cold]
    fn sums_by_halves<const N: usize>(&self, entries: Range<usize>, first: usize) -> [T; N] {
        let middle = entries.start + entries.len() / 2;
        let (low, high) = (entries.start..middle, middle..entries.end);
        let (low, high) = rayon::join(|| self.sums::<N>(low, first), || self.sums::<N>(high, first));
        std::array::from_fn(|i| low[i] + high[i])
    }
}
