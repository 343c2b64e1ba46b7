//! One row of a product.

use std::ops::Range;

use warpline_device::Cpu;

use crate::multiply::spgemm::Factors;
use crate::{Index, Real, Result};

pub(super) struct Operands<'a, I> {
    pub a_offsets: &'a [I],
    pub a_columns: &'a [I],
    pub b_offsets: &'a [I],
    b_columns: &'a [u32],
    pub width: usize,
}

#[inline]
pub(super) fn entries<I: Index>(offsets: &[I], row: usize) -> Range<usize> {
    offsets[row].to_usize()..offsets[row + 1].to_usize()
}

impl<'a, I: Index> Operands<'a, I> {
    pub fn new(cpu: &Cpu, factors: &'a Factors<I>) -> Result<Self> {
        Ok(Self {
            a_offsets: factors.a.offsets().host(cpu)?,
            a_columns: factors.a.columns().host(cpu)?,
            b_offsets: factors.b.offsets().host(cpu)?,
            b_columns: factors.b_columns().host(cpu)?,
            width: factors.width,
        })
    }

    pub fn rows(&self) -> usize {
        self.a_offsets.len() - 1
    }

    /// Gives each of a row's entries in turn, with the first entry and the columns of the row of B that it multiplies.
    #[inline]
    pub fn for_each_run(&self, row: usize, mut visit: impl FnMut(usize, usize, &[u32])) {
        for entry in entries(self.a_offsets, row) {
            let run = entries(self.b_offsets, self.a_columns[entry].to_usize());
            visit(entry, run.start, &self.b_columns[run]);
        }
    }
}

#[inline]
pub(super) fn add_run<T: Real>(sums: &mut [T], factor: T, columns: &[u32], values: &[T]) {
    columns.iter().zip(values).for_each(|(&column, &value)| sums[column as usize] += factor * value);
}

/// Moves the sums of `columns` to the front of `out`, and steps past them.
#[inline]
pub(super) fn drain_sums<T: Real>(sums: &mut [T], columns: &[u32], out: &mut &mut [T]) {
    let row = out.split_off_mut(..columns.len()).expect("the row was counted");
    row.iter_mut().zip(columns).for_each(|(out, &column)| *out = std::mem::take(&mut sums[column as usize]));
}
