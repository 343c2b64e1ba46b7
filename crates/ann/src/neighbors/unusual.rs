//! Finding the rows whose neighbours are far nearer or farther than most rows' are, as in a tight cluster or at an outlier.
//!
//! They are harder to serve, and often too few to move the mean that an audit measures.

use warpline_device::{Resources, Result};

use crate::ElementType;
use crate::distance::{Keys, distance_of, key_rank};
use crate::recall::Signature;
use crate::vectors::Rows;

/// An unusual row's last distance is off the median by this factor, and it is among the one in this many at its end.
const FACTOR: f32 = 3.0;
const TAIL: usize = 16;

/// The least and the greatest distance of a usual row's last hit.
pub(super) struct Usual(f32, f32);

impl Usual {
    /// From the signatures of a sample of the rows, of which there is at least one.
    pub(super) fn of(signatures: &[Signature]) -> Self {
        let mut distances = Vec::from_iter(signatures.iter().map(|signature| signature.distance()));
        distances.sort_unstable_by(f32::total_cmp);
        let (last, tail) = (distances.len() - 1, distances.len() / TAIL);
        let median = distances[last / 2];
        Self(distances[tail].min(median / FACTOR), distances[last - tail].max(median * FACTOR))
    }

    /// The queries whose sorted `keys` end elsewhere, but for those whose hits all equal them. Waits for the device.
    pub(super) fn others(&self, res: &Resources, keys: &Keys, resolution: f32) -> Result<Vec<u32>> {
        let places = Vec::from_iter((keys.width as u32 - 1..keys.buffer.len() as u32).step_by(keys.width));
        let lasts = Rows::new(ElementType::U8, keys.buffer.view().cast(), size_of::<u64>()).gather_raw(res, &places)?;
        let distances = lasts.to_vec(res)?.into_iter().map(|key| distance_of(key_rank(key)));
        let is_unusual = |distance: f32| distance > resolution && !(self.0..=self.1).contains(&distance);
        Ok((0..).zip(distances).filter(|&(_, distance)| is_unusual(distance)).map(|(query, _)| query).collect())
    }
}
