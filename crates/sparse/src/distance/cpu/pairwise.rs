//! Adding up the terms of shared columns, for one query and one chunk at a time.

use std::ops::Range;

use rayon::prelude::*;
use warpline_device::Cpu;

use super::rows::Rows;
use super::{CHUNK, index};
use crate::distance::error_bound::ErrorBound;
use crate::distance::index::{RANK_SHIFT, slots_of};
use crate::distance::metric::Term;
use crate::distance::statistics::PEAKS;
use crate::{Index, Metric, PreparedDistances, Real, Result, ViewMut};

/// Fewer chunks of one query are not worth sharing among threads.
const FEWEST_CHUNKS: usize = 8;

pub(super) struct Problem<'a, T> {
    pub queries: Rows<'a, T>,
    pub rows: Rows<'a, T>,
    pub metric: Metric,
    pub error_bound: ErrorBound,
    slots: &'a [[u64; 2]],
    tags: &'a [u16],
    weights: &'a [T],
}

/// One query against one chunk of rows.
pub(super) struct Task<'a, T> {
    pub problem: &'a Problem<'a, T>,
    pub query: usize,
    pub rows: Range<usize>,
}

/// Chebyshev's cell. Bit r marks the query's entry of rank r as shared, and bit `PEAKS` + r the row's.
#[derive(Clone, Copy, Default)]
pub(super) struct Peak<T> {
    pub value: T,
    pub shared: u32,
}

pub(in crate::distance) fn pairwise<T: Real, I: Index>(
    cpu: &Cpu,
    prepared: &PreparedDistances<'_, T, I>,
    batch: Range<usize>,
    out: ViewMut<'_, T>,
) -> Result<()> {
    let problem = Problem {
        queries: Rows::new(cpu, prepared.queries())?,
        rows: Rows::new(cpu, &prepared.rows)?,
        metric: prepared.metric,
        error_bound: ErrorBound::of::<T>(prepared.metric),
        slots: prepared.index.slots.host(cpu)?,
        tags: prepared.index.tags.host(cpu)?,
        weights: prepared.index.weights.host(cpu)?,
    };
    let out = out.host_mut(cpu)?;
    cpu.install(|| problem.solve(batch.start, out));
    Ok(())
}

impl<T: Real> Problem<'_, T> {
    fn solve(&self, first_query: usize, out: &mut [T]) {
        out.par_chunks_mut(self.rows.count).enumerate().for_each(|(line, out)| {
            out.par_chunks_mut(CHUNK).enumerate().with_min_len(FEWEST_CHUNKS).for_each(|(chunk, out)| {
                Task { problem: self, query: first_query + line, rows: self.rows.chunk(chunk) }.run(out);
            });
        });
    }
}

impl<T: Real> Task<'_, T> {
    fn run(&self, out: &mut [T]) {
        let parameter = self.problem.metric.parameter();
        let cells = match self.problem.metric.term() {
            Term::Product => self.sums(|x, y| x * y),
            Term::Overlap => self.sums(|x, y| {
                // Comparisons, unlike `min` and `max`, need no care for NaN, and become single instructions.
                let (size, along) = (x.abs(), y * x.signum());
                let overlap = if along < size { along } else { size };
                if overlap > 0.0 { overlap } else { 0.0 }
            }),
            Term::Count => self.sums(|x, y| if x == y { 1.0 } else { parameter }),
            Term::Ratio => self.sums(|x, y| {
                // NaN sends a pair whose divisor overflows to be recomputed.
                let size = x.abs() + y.abs();
                if size.is_finite() { 1.0 - 0.5 * ((x - y).abs() / size) } else { f64::NAN }
            }),
            Term::Entropy => self.sums(|x, y| -0.5 * (x * (x / (x + y)).log2() + y * (y / (x + y)).log2())),
            Term::Power => {
                let raise = |x: f64| x.abs().powf(parameter);
                self.sums(|x, y| 0.5 * (raise(x) + raise(y) - raise(x - y)))
            }
            Term::Peak => return self.finish_peaks(&self.peaks(), out),
        };
        self.finish_sums(&cells, out);
    }

    fn sums(&self, term: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        self.cells(|cell: &mut f64, (x, _), (y, _)| *cell += term(x.to_f64(), y.to_f64()))
    }

    fn peaks(&self) -> Vec<Peak<T>> {
        self.cells(|cell: &mut Peak<T>, (x, query_rank), (y, rank)| {
            let difference = (x - y).abs();
            cell.value = if difference > cell.value { difference } else { cell.value };
            cell.shared |= 1 << query_rank | 1 << PEAKS << rank;
        })
    }

    /// Meets each row's cell with the weight and rank of the query's entry and of the row's, for each shared column.
    fn cells<Cell: Copy + Default>(&self, add: impl Fn(&mut Cell, (T, u8), (T, u8))) -> Vec<Cell> {
        let Problem { queries, rows, metric, slots, tags, weights, .. } = self.problem;
        let table = &slots[slots_of(self.rows.start / CHUNK, &rows.entries_of(self.rows.clone()))];
        let mut cells = vec![Cell::default(); self.rows.len()];
        for (column, x, rank) in queries.weighted(self.query, *metric) {
            let postings = index::postings(table, column);
            for (&tag, &y) in tags[postings.clone()].iter().zip(&weights[postings]) {
                add(&mut cells[usize::from(tag) % CHUNK], (x, rank), (y, (tag >> RANK_SHIFT) as u8));
            }
        }
        cells
    }
}
