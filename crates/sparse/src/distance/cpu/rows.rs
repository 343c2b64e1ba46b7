//! A matrix and its statistics in host memory, without its index type, so that the algorithms compile once.

use std::ops::Range;

use warpline_device::Cpu;

use super::CHUNK;
use crate::distance::statistics::{SUM_HIGH, WithStatistics};
use crate::{Index, Metric, Real, Result, View};

#[derive(Clone, Copy)]
pub(super) enum Indices<'a> {
    Narrow(&'a [u32]),
    Wide(&'a [u64]),
}

impl<'a> Indices<'a> {
    pub fn new<I: Index>(cpu: &Cpu, indices: View<'a, I>) -> Result<Self> {
        if I::WIDE == 0 { indices.cast().host(cpu).map(Self::Narrow) } else { indices.cast().host(cpu).map(Self::Wide) }
    }

    #[inline]
    pub fn at(self, i: usize) -> usize {
        match self {
            Self::Narrow(indices) => indices[i] as usize,
            Self::Wide(indices) => indices[i] as usize,
        }
    }

    /// The first position in `range`, whose indices rise, that holds `index` or more.
    pub fn search(self, range: Range<usize>, index: usize) -> usize {
        range.start
            + match self {
                Self::Narrow(indices) => indices[range].partition_point(|&other| (other as usize) < index),
                Self::Wide(indices) => indices[range].partition_point(|&other| (other as usize) < index),
            }
    }
}

pub(super) struct Rows<'a, T> {
    offsets: Indices<'a>,
    pub columns: Indices<'a>,
    pub values: &'a [T],
    statistics: &'a [f64],
    ranks: &'a [u8],
    pub count: usize,
    pub width: f64,
}

impl<'a, T: Real> Rows<'a, T> {
    pub fn new<I: Index>(cpu: &Cpu, side: &'a WithStatistics<'_, T, I>) -> Result<Self> {
        let pattern = side.matrix.pattern();
        Ok(Self {
            offsets: Indices::new(cpu, pattern.offsets())?,
            columns: Indices::new(cpu, pattern.columns())?,
            values: side.matrix.values().host(cpu)?,
            statistics: side.statistics.host(cpu)?,
            ranks: side.ranks.host(cpu)?,
            count: pattern.rows(),
            width: pattern.column_count() as f64,
        })
    }

    pub fn entries(&self, row: usize) -> Range<usize> {
        self.entries_of(row..row + 1)
    }

    pub fn entries_of(&self, rows: Range<usize>) -> Range<usize> {
        self.offsets.at(rows.start)..self.offsets.at(rows.end)
    }

    /// The rows of a chunk.
    pub fn chunk(&self, chunk: usize) -> Range<usize> {
        chunk * CHUNK..self.count.min((chunk + 1) * CHUNK)
    }

    /// One statistic of every row.
    pub fn plane(&self, plane: usize) -> &'a [f64] {
        &self.statistics[plane * self.count..][..self.count]
    }

    /// The column, weight and rank of each of a row's non-zero values. The weight stands for it in the terms.
    pub fn weighted(&self, row: usize, metric: Metric) -> impl Iterator<Item = (usize, T, u8)> {
        let sum = self.plane(SUM_HIGH)[row];
        self.entries(row).filter(|&entry| self.values[entry] != T::ZERO).map(move |entry| {
            let value = self.values[entry];
            let weight = match metric {
                Metric::JensenShannon => T::from_f64(value.to_f64() / sum),
                Metric::Hellinger => T::from_f64((value.to_f64() / sum).sqrt()),
                _ => value,
            };
            (self.columns.at(entry), weight, self.ranks.get(entry).copied().unwrap_or(0))
        })
    }
}
