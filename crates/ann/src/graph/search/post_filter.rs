//! Post-filtering on the CPU: picking the allowed rows to re-rank out of finished beams.

use rayon::prelude::*;
use warpline_device::{Buffer, Cpu, Resources, Result};

use super::{Attempt, BeamSearch, Found};
use crate::common::{Scratch, has_bit};
use crate::distance::{Keys, NO_ID, NO_KEY, key_id, key_rank};

/// Fewer beams than this are not worth a task.
const TASK_BEAMS: usize = 64;

/// Each query's first allowed rows: as many as are re-ranked and then, up to `most`, those whose codes tie with the last.
pub(super) fn post_filter(res: &Resources, cpu: &Cpu, job: &BeamSearch, mut beams: Keys, most: usize) -> Result<Found> {
    let (Attempt { k, reach, beam }, queries, depth) = (job.attempt, job.queries.len(), job.depth());
    let (node_rows, mask) = (job.graph.ivf.node_rows.host(cpu)?, job.mask.map(|mask| mask.host(cpu)).transpose()?);
    let allowed_row = |&key: &u64| {
        let row = (key_id(key) != NO_ID).then(|| node_rows[key_id(key) as usize]);
        row.filter(|&row| mask.is_none_or(|mask| has_bit(mask, row as usize)))
    };
    let take_in_place = |nodes: &mut [u64]| {
        if mask.is_some() && nodes[..reach].iter().filter_map(allowed_row).nth(k - 1).is_none() {
            return 0;
        }
        let (mut taken, mut cut) = (0, u32::MAX);
        for at in 0..beam {
            if taken == most || key_rank(nodes[at]) > cut {
                break;
            }
            let Some(row) = allowed_row(&nodes[at]) else { continue };
            cut = if taken + 1 == depth { key_rank(nodes[at]) } else { cut };
            (nodes[taken], taken) = (row.into(), taken + 1);
        }
        taken
    };
    let beams = beams.buffer.host_mut(cpu)?;
    let counts: Vec<usize> =
        cpu.install(|| beams.par_chunks_mut(beam).with_min_len(TASK_BEAMS).map(take_in_place).collect());
    let mut out = Keys::scratch(res, queries, counts.iter().fold(depth, |width, &count| width.max(count)))?;
    for ((out, rows), &count) in out.buffer.host_mut(cpu)?.chunks_mut(out.width).zip(beams.chunks(beam)).zip(&counts) {
        out[..count].copy_from_slice(&rows[..count]);
        out[count..].fill(NO_KEY);
    }
    let mut fell_short = mask.map(|_| Buffer::scratch(res, queries)).transpose()?;
    if let Some(flags) = &mut fell_short {
        flags.host_mut(cpu)?.iter_mut().zip(counts).for_each(|(flag, count)| *flag = u8::from(count == 0));
    }
    Ok((out, fell_short))
}
