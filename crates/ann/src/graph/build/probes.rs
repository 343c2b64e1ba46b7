//! Choosing how many lists a tile of nodes searches for its neighbours.

use warpline_device::{Resources, Result};

use crate::common::Tuning;
use crate::distance::{Nearest, key_id};
use crate::graph::sample::CalibrationSample;
use crate::ivf::Partition;
use crate::quantize::Quantizer;

/// Enough lists are searched to hold this share of the sampled rows' nearest neighbours.
const COVERED_SHARE: f64 = 0.8;

/// A number within the back end's range: low where neighbours keep to a few lists, and high where they scatter.
pub(super) fn choose_probes(
    res: &Resources,
    lists: &Partition,
    quantizer: &Quantizer,
    sample: &CalibrationSample,
    node_of: &[u32],
) -> Result<usize> {
    let (centres, range) = (lists.centres.view(), Tuning::of(res).probes(lists.groups.members.len()));
    let (least, most) = (centres.len().min(*range.start()), centres.len().min(*range.end()));
    if least == most {
        return Ok(most);
    }
    let codes = quantizer.for_rows().encode(res, sample.queries())?;
    let nearest_lists = Nearest::new(codes.view(), centres, most).run(res)?.buffer.to_vec(res)?;
    let offsets = lists.groups.offsets.to_vec(res)?;
    let mut ranks = Vec::new();
    for (keys, neighbours) in nearest_lists.chunks(most).zip(sample.nearest_rows(10)) {
        ranks.extend(neighbours.map(|row| {
            let list = offsets.partition_point(|&offset| offset <= node_of[row as usize]) - 1;
            keys.iter().position(|&key| key_id(key) as usize == list).unwrap_or(most)
        }));
    }
    ranks.sort_unstable();
    Ok(ranks.get((ranks.len() as f64 * COVERED_SHARE) as usize).map_or(least, |rank| (rank + 1).clamp(least, most)))
}
