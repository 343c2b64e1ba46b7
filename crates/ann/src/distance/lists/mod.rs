//! Scanning lists of codes for a whole batch: each list is multiplied with all the queries that look in it.
//!
//! `kernels/ann/distance/lists/schedule.cuh` defines the strips, pairs and jobs.

mod cpu;
pub(crate) mod cuda;
mod schedule;
#[cfg(test)]
mod tests;

use warpline_device::View;

pub(crate) use self::schedule::{COUNTER_STRIDE, JOB_QUERIES, JOB_STRIPS, JOB_WORDS, LIST_COUNTERS, Schedule};
use super::ToCentres;
use crate::quantize::CodesView;

/// A list's work and its results come in strips of this many rows.
pub(crate) const STRIP_ROWS: usize = 128;
/// The most keys that a scan keeps for a query.
pub(crate) const MOST_KEPT: usize = 2560;

/// Where a list begins and ends.
pub(crate) type Span = [u32; 2];

pub(crate) fn strips_of([begin, end]: Span) -> usize {
    ((end - begin) as usize).div_ceil(STRIP_ROWS)
}

/// Their ids and their names both count from `first`, which is past those of the other codes.
#[derive(Clone, Copy)]
pub(crate) struct LaterCodes<'a> {
    pub codes: CodesView<'a>,
    pub names: View<'a, u32>,
    pub first: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct ListScan<'a> {
    /// SQ8 or fp16. If they are shorter than the `codes`, the rest of those is not compared.
    pub queries: CodesView<'a>,
    pub codes: CodesView<'a>,
    /// Present for RaBitQ codes. The `queries` are then rotated ones, and all codes of a list have one centre.
    pub to_centres: Option<ToCentres<'a>>,
    /// Each list's [`Span`] among the `members`, or else among the codes.
    pub spans: View<'a, u32>,
    pub members: Option<View<'a, u32>>,
    /// The id that each code gets in the keys, if not its own.
    pub names: Option<View<'a, u32>>,
    /// Further codes like the `codes`, on a GPU. They need `members` and `names`.
    pub later: Option<LaterCodes<'a>>,
    /// Whether a score includes the query's own bias. A GPU keeps only the top 22 bits of its rank.
    pub is_centred: bool,
    /// From 1 to [`MOST_KEPT`].
    pub keep: usize,
}
