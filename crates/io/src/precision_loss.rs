//! Precision loss: did rounding to f32 blur the differences between rows? Sorting them brings the near ones together.

use rayon::prelude::*;

use crate::narrowing::REMEDY;

/// Rows that differ by less than this share of their length differ only by the noise of f64 arithmetic.
const NOISE: f64 = 1e-13;
/// Among millions of points on a map or a line, a few merge by chance. One in this many is no chance.
const MERGED_SHARE: usize = 10;
/// From here on f32 skips whole numbers, and a single merge is refused.
const COARSE: f32 = (1 << f32::MANTISSA_DIGITS) as f32;
/// A row is measured against the one this many places on, so that a few near-copies of it do not count.
const LAG: usize = 16;
/// Most rows must lie this many times further from that one than rounding moved them.
const LEAST_STEPS: f64 = 128.0;

struct Rounded<'a> {
    values: &'a [f32],
    dim: usize,
    residuals: &'a [f64],
}

/// A refusal has a row and the reason. `residuals` are those of `Narrowing`, or none if nothing was rounded.
pub(crate) fn check(values: &[f32], dim: usize, residuals: &[f64]) -> Result<(), (usize, String)> {
    if residuals.iter().all(|&residual| residual == 0.0) {
        return Ok(());
    }
    let rounded = Rounded { values, dim, residuals };
    rounded.check_gaps(&rounded.distinct_rows()?)
}

impl Rounded<'_> {
    fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.dim..][..self.dim]
    }

    fn bits(&self, row: usize) -> &[u32] {
        bytemuck::cast_slice(self.row(row))
    }

    /// How much rounding changed the difference between two rows.
    fn shift(&self, a: usize, b: usize) -> f64 {
        (self.residuals[a] - self.residuals[b]).abs()
    }

    fn noise(&self, row: usize) -> f64 {
        NOISE * self.row(row).iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt()
    }

    /// One of each set of equal rows, in sorted order, unless rounding made too many of them equal.
    fn distinct_rows(&self) -> Result<Vec<usize>, (usize, String)> {
        // The first two values settle most comparisons without a visit to the row.
        let key = |row| self.bits(row).iter().take(2).fold(0, |key, &bits| key << 32 | u64::from(bits));
        let finite = (0..self.residuals.len()).filter(|&row| self.residuals[row].is_finite());
        let mut sorted = Vec::from_iter(finite.map(|row| (key(row), row)));
        sorted.par_sort_unstable_by(|&(first, a), &(second, b)| {
            let by_residual = || self.residuals[a].total_cmp(&self.residuals[b]).then(a.cmp(&b));
            first.cmp(&second).then_with(|| self.bits(a).cmp(self.bits(b)).then_with(by_residual))
        });

        let (mut distinct, mut merged, mut example, mut is_coarse) = (Vec::new(), 0, None, false);
        for equal in sorted.chunk_by(|a, b| a.0 == b.0 && self.bits(a.1) == self.bits(b.1)) {
            let mut last = equal[0].1;
            distinct.push(last);
            for &(_, row) in &equal[1..] {
                if self.shift(last, row) > self.noise(row) {
                    is_coarse |= self.row(row).iter().any(|value| value.abs() >= COARSE);
                    example.get_or_insert((row, last));
                    (merged, last) = (merged + 1, row);
                }
            }
        }
        match example {
            Some((row, other)) if is_coarse || merged * MERGED_SHARE > distinct.len() + merged => {
                let (before, after) = (distinct.len() + merged, distinct.len());
                let cause = format!("f32 would round it to equal row {other}, and {before} different rows to {after}");
                Err((row, format!("{cause}; {REMEDY}")))
            }
            _ => Ok(distinct),
        }
    }

    fn check_gaps(&self, distinct: &[usize]) -> Result<(), (usize, String)> {
        let lag = LAG.min(distinct.len() / 2);
        let pairs = distinct.par_iter().zip(&distinct[lag..]).filter(|&(&a, &b)| {
            let (least, mut sum) = ((LEAST_STEPS * self.shift(a, b)).powi(2), 0.0);
            self.row(a).iter().zip(self.row(b)).all(|(&a, &b)| {
                sum += (f64::from(a) - f64::from(b)).powi(2);
                sum < least
            })
        });
        let imprecise: Vec<_> = pairs.map(|(&row, _)| row).collect();
        match imprecise.iter().min() {
            Some(&row) if 2 * imprecise.len() > distinct.len() - lag => {
                Err((row, format!("f32 would round it, like most rows, by much of its distance to the next; {REMEDY}")))
            }
            _ => Ok(()),
        }
    }
}
