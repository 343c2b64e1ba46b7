//! Radius search: the rows within a distance, as pairs or joined into groups.

mod distinct;
mod groups;
mod pairs;

pub use groups::group_rows;
pub use pairs::rows_within;

use super::Metric;
use crate::{Error, Real, Result, View};

/// The cells of a line that one warp or thread takes.
pub(super) const SLICE: usize = 2048;

/// Which rows [`rows_within`] finds, and which [`group_rows`] joins.
#[derive(Clone, Copy, Debug)]
pub struct WithinParams {
    metric: Metric,
    distance: f64,
    skip_self: bool,
    tile_bytes: Option<usize>,
}

impl WithinParams {
    /// The rows at `distance` or less. For `dot`, those whose product is `distance` or more.
    ///
    /// `distance` is first rounded to the matrix's type, so 0.1 takes in an f32 distance that prints as 0.1.
    pub fn new(metric: Metric, distance: f64) -> Self {
        Self { metric, distance, skip_self: false, tile_bytes: None }
    }

    /// Query `i` never finds row `i`, though it finds that row's copies. This is for a matrix against itself.
    #[must_use]
    pub fn skip_self(self) -> Self {
        Self { skip_self: true, ..self }
    }

    /// As [`NearestParams::tile_bytes`](crate::NearestParams::tile_bytes).
    #[must_use]
    pub fn tile_bytes(self, bytes: usize) -> Self {
        Self { tile_bytes: Some(bytes), ..self }
    }

    fn radius<T: Real>(&self) -> Result<Radius<T>> {
        let Self { metric, distance, skip_self, .. } = *self;
        let (low, high) = match metric {
            _ if distance.is_nan() => return Err(Error::invalid("distance", "is NaN, but must be a number")),
            Metric::Dot => (distance, f64::INFINITY),
            _ if distance >= 0.0 => (0.0, distance),
            _ => return Err(Error::invalid("distance", format!("is {distance}, but {metric} is never below 0"))),
        };
        Ok(Radius { low: T::from_f64(low), high: T::from_f64(high), skip_self })
    }
}

/// The cells that are hits.
#[derive(Clone, Copy)]
pub(super) struct Radius<T> {
    pub low: T,
    pub high: T,
    pub skip_self: bool,
}

impl<T: Real> Radius<T> {
    #[inline]
    pub fn holds(&self, cell: T) -> bool {
        (cell >= self.low) & (cell <= self.high)
    }
}

/// A line of `rows` distances for each query from `first_query` on. `rows` is not 0.
pub(super) struct Tile<'a, T: Real> {
    pub cells: View<'a, T>,
    pub rows: usize,
    pub first_query: usize,
    pub radius: Radius<T>,
}

impl<T: Real> Tile<'_, T> {
    pub fn slices_per_line(&self) -> usize {
        self.rows.div_ceil(SLICE)
    }

    pub fn slices(&self) -> usize {
        self.cells.len() / self.rows * self.slices_per_line()
    }
}
