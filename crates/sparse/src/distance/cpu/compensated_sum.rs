//! Compensated summation, whose accuracy does not depend on the number of terms.

#[derive(Clone, Copy, Default)]
pub(super) struct CompensatedSum {
    high: f64,
    low: f64,
}

impl CompensatedSum {
    /// Adds by Knuth's two-sum.
    pub fn of(terms: impl Iterator<Item = f64>) -> Self {
        terms.fold(Self::default(), |Self { high, low }, term| {
            let sum = high + term;
            let taken = sum - high;
            Self { high: sum, low: low + ((high - (sum - taken)) + (term - taken)) }
        })
    }

    pub fn value(self) -> f64 {
        if self.high.is_finite() { self.high + self.low } else { self.high }
    }

    /// What [`CompensatedSum::value`] rounded away.
    pub fn rest(self) -> f64 {
        self.low - (self.value() - self.high)
    }
}
