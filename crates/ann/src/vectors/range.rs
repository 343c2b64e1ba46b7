//! Refusing a search whose distances f32 cannot hold, since its hits would all tie at 0 or at infinity.

use warpline_device::{Error, Result};

use super::statistics::squared_length;
use crate::Metric;

/// Squared lengths. Two vectors within the first are at a finite distance, and those above the second keep their digits.
pub(super) const LONGEST: f64 = 8e37;
pub(crate) const SHORTEST: f64 = 1e-36;

/// The first vector of each sort, if there is one.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Extremes {
    pub too_long: Option<usize>,
    pub too_short: Option<usize>,
    pub zero: Option<usize>,
}

impl Extremes {
    /// Of one query, or `None` if it is not finite.
    pub(crate) fn of_query(query: &[f32]) -> Option<Self> {
        // As bits, because that vectorises. Nearly every query is settled by this alone.
        let greatest = f32::from_bits(query.iter().fold(0, |greatest, value| value.abs().to_bits().max(greatest)));
        let square = if (1e-17..1e16).contains(&greatest) { 1.0 } else { squared_length(query) };
        square.is_finite().then(|| Self {
            too_long: (square > LONGEST).then_some(0),
            too_short: (square > 0.0 && square < SHORTEST).then_some(0),
            zero: (square == 0.0).then_some(0),
        })
    }

    pub(crate) fn check_long(self, metric: Metric, what: &'static str) -> Result<()> {
        let Some(row) = self.too_long.filter(|_| metric != Metric::Cosine) else { return Ok(()) };
        let problem =
            format!("the row is longer than 9e18, so its {metric} distances overflow f32; scale the vectors down");
        Err(Error::invalid_data(what, row, problem))
    }

    /// These are of the queries. A few short `rows` among ordinary ones matter only to a query that is as short.
    pub(crate) fn check_against(self, metric: Metric, rows: Self, are_most_short: bool) -> Result<()> {
        self.check_long(metric, "queries")?;
        rows.check_long(metric, "vectors")?;
        if metric == Metric::L2 && are_most_short {
            let problem = "differ by less than 1e-18, so their l2 distances underflow f32; scale the vectors up";
            return Err(Error::invalid("vectors", problem));
        }
        let short = match metric {
            Metric::L2 if self.too_short.or(self.zero).is_some() => rows.too_short.map(|row| ("vectors", row)),
            Metric::Dot if are_most_short => rows.too_short.map(|row| ("vectors", row)),
            Metric::Dot => self.too_short.map(|row| ("queries", row)),
            _ => None,
        };
        let Some((what, row)) = short else { return Ok(()) };
        let problem =
            format!("the row is shorter than 1e-18, so its {metric} distances underflow f32; scale the vectors up");
        Err(Error::invalid_data(what, row, problem))
    }
}
