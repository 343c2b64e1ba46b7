//! Row statistics: what a metric needs to know of each row alone.
//!
//! A row's statistics are a few f64 numbers, stored as planes with one for each row.
//!
//! | Metric | [`OWN`] | The other planes |
//! |---|---|---|
//! | Euclidean, Manhattan, Minkowski | The sum of the magnitudes' powers | |
//! | Canberra, and those that count | The number of non-zero values | |
//! | Cosine, correlation | 1 over the centred norm, or 0 | [`MEAN`], [`OFFSET`] |
//! | Jensen-Shannon, Hellinger | 1, or 0 for an empty row | [`SUM_HIGH`], [`SUM_LOW`] |
//! | KL | The number of non-zero values | The same |
//! | Chebyshev | The greatest magnitude | The next greatest, in order |

use warpline_device::Backend;

use super::{Metric, cpu, cuda};
use crate::matrix::Canonical;
use crate::{Buffer, Csr, Error, Index, Real, Resources, Result, Scratch, ViewMut};

pub(super) const OWN: usize = 0;
/// The mean over all columns, or 0 for cosine.
pub(super) const MEAN: usize = 1;
/// The norm of the constant row of that mean, over the centred norm, with the mean's sign.
pub(super) const OFFSET: usize = 2;
/// The row's sum in two parts, or 1 for an empty row.
pub(super) const SUM_HIGH: usize = 1;
pub(super) const SUM_LOW: usize = 2;
/// Chebyshev's planes.
pub(super) const PEAKS: usize = 16;
/// The rank of the last peak, and of every smaller entry.
pub(super) const LAST_RANK: usize = PEAKS - 1;

/// A canonical matrix and its rows' statistics.
pub(super) struct WithStatistics<'a, T: Real, I: Index> {
    pub matrix: Canonical<'a, T, I>,
    pub statistics: Buffer<f64>,
    /// For Chebyshev, each entry's rank by magnitude in its row. Otherwise empty.
    pub ranks: Buffer<u8>,
}

impl<'a, T: Real, I: Index> WithStatistics<'a, T, I> {
    /// The zeroed word `fault` receives the complement of the lowest row that the metric cannot take, if there is one.
    pub fn new(res: &Resources, matrix: &'a Csr<T, I>, metric: Metric, fault: ViewMut<'_, u64>) -> Result<Self> {
        let matrix = matrix.as_canonical(res)?;
        let (planes, ranks) = if metric == Metric::Chebyshev { (PEAKS, matrix.entries()) } else { (3, 0) };
        let statistics = Buffer::scratch(res, planes * matrix.rows())?;
        let mut side = Self { statistics, ranks: Buffer::filled(res, ranks, LAST_RANK as u8)?, matrix };
        match res.backend() {
            Backend::Cpu(cpu) => cpu::row_statistics(cpu, &mut side, metric, fault),
            Backend::Cuda(gpu) => cuda::prepare::row_statistics(gpu, &mut side, metric, fault),
        }?;
        Ok(side)
    }

    /// Turns the word that [`WithStatistics::new`] wrote into its error. `what` names the matrix.
    pub fn check(&self, res: &Resources, what: &'static str, metric: Metric, fault: u64) -> Result<()> {
        if fault == 0 {
            return Ok(());
        }
        let (row, pattern) = (!fault as usize, self.matrix.pattern());
        let ends = pattern.offsets().slice(row..row + 2).to_vec(res)?;
        let entries = ends[0].to_usize()..ends[1].to_usize();
        let values = self.matrix.values().slice(entries.clone()).to_vec(res)?;
        if values.iter().any(|value| !value.to_f64().is_finite()) {
            return Err(Error::not_finite(what, row));
        }
        let problem = match values.iter().position(|&value| metric.compares_distributions() && value < T::ZERO) {
            Some(at) => {
                let (value, column) = (values[at], pattern.columns().slice(entries).to_vec(res)?[at]);
                format!("row {row} holds {value} in column {column}, but {metric} takes no negative value")
            }
            None => format!("{metric} cannot scale row {row} within the range of f64; rescale the row"),
        };
        Err(Error::invalid_data(what, row, problem))
    }
}
