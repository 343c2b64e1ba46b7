//! Picking the allowed rows out of finished beams, on the CPU.

use warpline_device::{Buffer, Cpu, Resources, Result, View};

use super::{Attempt, Walk};
use crate::Scratch;
use crate::keys::{Keys, NO_ID, NO_KEY, key_id};
use crate::sets::has_bit;

/// Each query's first allowed rows, as many as are re-ranked, and its flag for having fallen short.
pub(super) fn sift(
    res: &Resources,
    cpu: &Cpu,
    job: &Walk,
    beams: &Keys,
    mask: View<u32>,
) -> Result<(Keys, Buffer<u8>)> {
    let (Attempt { k, reach, beam }, queries, depth) = (job.attempt, job.queries.len(), job.depth());
    let (mut out, mut fell_short) = (Keys::scratch(res, queries, depth)?, Buffer::scratch(res, queries)?);
    let (node_rows, mask) = (job.graph.node_rows.host(cpu)?, mask.host(cpu)?);
    let allowed_row = |&key: &u64| {
        let row = (key_id(key) != NO_ID).then(|| node_rows[key_id(key) as usize]);
        row.filter(|&row| has_bit(mask, row as usize))
    };
    let outs = out.buffer.host_mut(cpu)?.chunks_mut(depth).zip(fell_short.host_mut(cpu)?);
    for ((out, flag), nodes) in outs.zip(beams.buffer.host(cpu)?.chunks(beam)) {
        let is_short = nodes[..reach].iter().filter_map(allowed_row).nth(k - 1).is_none();
        let mut taken = nodes.iter().filter_map(allowed_row).take(if is_short { 0 } else { depth });
        out.fill_with(|| taken.next().map_or(NO_KEY, u64::from));
        *flag = is_short.into();
    }
    Ok((out, fell_short))
}
