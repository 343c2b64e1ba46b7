//! The rows that are worth asking about, where many are copies.

use std::collections::HashSet;

use bytemuck::cast_slice;

use crate::{Buffer, Csr, Index, Real, Resources, Result};

/// Queries whose hits join the same groups as those of all the rows.
///
/// A copy has its first's hits. It is among them itself, or else the metric is symmetric and each hit's first finds it.
/// So its own query can be left out, and with it the pairs of copies, which are the slowest to measure.
pub(super) struct Distinct<T: Real, I: Index> {
    /// `None` if too few rows are copies to repay a second matrix, so that every row is a query.
    pub queries: Option<Csr<T, I>>,
    /// Each query's row.
    pub rows: Buffer<u32>,
}

impl<T: Real, I: Index> Distinct<T, I> {
    /// It compares the rows on the host, which is little beside measuring every pair. A `u32` must hold their number.
    pub fn new(res: &Resources, matrix: &Csr<T, I>) -> Result<Self> {
        let (pattern, count) = (matrix.pattern(), matrix.rows());
        let (offsets, columns) = (pattern.offsets().to_vec(res)?, pattern.columns().to_vec(res)?);
        let values = matrix.values().to_vec(res)?;
        let entries = |row: u32| offsets[row as usize].to_usize()..offsets[row as usize + 1].to_usize();
        let bytes = |row| [cast_slice::<I, u8>(&columns[entries(row)]), cast_slice::<T, u8>(&values[entries(row)])];
        let mut seen = HashSet::with_capacity(count);
        let firsts: Vec<_> = (0..count as u32).filter(|&row| seen.insert(bytes(row))).collect();
        if count - firsts.len() <= count / 8 {
            return Ok(Self { queries: None, rows: Buffer::from_host(res, &Vec::from_iter(0..count as u32))? });
        }
        let (mut kept_offsets, mut kept_columns, mut kept_values) = (vec![I::from_usize(0)], Vec::new(), Vec::new());
        for &row in &firsts {
            kept_columns.extend_from_slice(&columns[entries(row)]);
            kept_values.extend_from_slice(&values[entries(row)]);
            kept_offsets.push(I::from_usize(kept_columns.len()));
        }
        let queries = Csr::from_host(res, &kept_offsets, &kept_columns, &kept_values, matrix.column_count())?;
        Ok(Self { queries: Some(queries), rows: Buffer::from_host(res, &firsts)? })
    }
}
