//! Putting lists in an order in which near ones lie together, so that beam searches taken in that order share the cache.

use warpline_device::{Resources, Result};

use crate::common::sum_pairs;
use crate::distance::rank_of;
use crate::quantize::Codes;

/// The order among this many lists makes no difference to a cache.
const UNCUT: usize = 16;
/// A cut's direction comes from a quarter of the centres, or from this many.
const MOST_SAMPLED: usize = 256;
/// The times that a cut is turned to face from one half's mean to the other's.
const TURNS: usize = 3;

/// The same centres, ordered by cutting them in halves again and again.
pub(super) fn order_lists(res: &Resources, codes: Codes) -> Result<Codes> {
    let centres = codes.view();
    if centres.len() <= UNCUT {
        return Ok(codes);
    }
    let columns = centres.encoding.columns(centres.code_bytes);
    let values = centres.decode(res, columns)?;
    let mut rows = Vec::from_iter(values.chunks(columns));
    halve(&mut rows);
    Codes::of_values(res, centres.encoding, &rows.concat(), columns)
}

fn halve(rows: &mut [&[f32]]) {
    if rows.len() <= UNCUT {
        return;
    }
    let mut sample = Vec::from_iter(rows.iter().copied().step_by(rows.len().div_ceil(MOST_SAMPLED).max(4)));
    for _ in 1..TURNS {
        let axis = between_halves(&sample);
        sort_along(&mut sample, &axis);
    }
    sort_along(rows, &between_halves(&sample));
    rows.chunks_mut(rows.len().div_ceil(2)).for_each(halve);
}

fn between_halves(rows: &[&[f32]]) -> Vec<f32> {
    let mut axis = vec![0.0; rows[0].len()];
    for (low, high) in rows.iter().zip(&rows[rows.len().div_ceil(2)..]) {
        axis.iter_mut().zip(low.iter().zip(*high)).for_each(|(sum, (low, high))| *sum += high - low);
    }
    axis
}

fn sort_along(rows: &mut [&[f32]], axis: &[f32]) {
    rows.sort_by_cached_key(|row| rank_of(sum_pairs(row, axis, |value, weight| value * weight) as f32));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_on_a_line_come_out_in_runs_of_near_ones() {
        let points = Vec::from_iter((0..512).map(|at| [(at * 197 % 512) as f32, 3.0]));
        let mut rows = Vec::from_iter(points.iter().map(|point| &point[..]));
        halve(&mut rows);
        for run in rows.chunks(UNCUT) {
            assert!(run.iter().all(|row| row[0] as usize / UNCUT == run[0][0] as usize / UNCUT), "{run:?}");
        }
    }
}
