//! The rounding error bound, which says when a distance made from shared columns has lost too much to cancellation.

use super::Metric;
use crate::Real;

/// A result that is left from numbers of some size is trusted if it is above `base + per_term * terms` times that size.
///
/// Each part is a bound on the rounding error, over half the tolerance. Cells are f64 for either type of value, so with
/// f32 few pairs but copies fail the bound. The terms number at most the shorter row's entries.
#[derive(Clone, Copy)]
pub(super) struct ErrorBound {
    pub base: f64,
    pub per_term: f64,
}

impl ErrorBound {
    /// Below this, terms may have vanished in underflow.
    const SMALLEST: f64 = 1e-280;

    pub fn of<T: Real>(metric: Metric) -> Self {
        let (tolerance, unit) = [(1e-4, f64::from(f32::EPSILON)), (1e-10, f64::EPSILON)][T::WIDE];
        // A root halves the relative error, and a power below 1 magnifies it.
        let allowed = match metric {
            Metric::Euclidean | Metric::JensenShannon | Metric::Hellinger => tolerance,
            Metric::Minkowski(p) => tolerance / 2.0 * p.min(1.0),
            _ => tolerance / 2.0,
        };
        // These two take their terms from weights that were rounded to `T`.
        let weights = match metric {
            Metric::JensenShannon => 10.0 * unit,
            Metric::Hellinger => 2.0 * unit,
            _ => 0.0,
        };
        Self { base: (8.0 * f64::EPSILON + weights) / allowed, per_term: f64::EPSILON / allowed }
    }

    /// `value` if it is trusted, and otherwise NaN.
    #[inline]
    pub fn filter(self, value: f64, size: f64, terms: f64) -> f64 {
        let least = (self.base + self.per_term * terms) * size + Self::SMALLEST;
        if (value > least) & (value < f64::INFINITY) { value } else { f64::NAN }
    }
}
