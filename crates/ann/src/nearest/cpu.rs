//! Scoring and selecting on the CPU.

use rayon::prelude::*;
use warpline_device::{Cpu, Resources, Result};

use super::Nearest;
use crate::codes::Precision;
use crate::keys::{Keys, NO_KEY, make_key, rank_of};
use crate::tuning::Tuning;

pub(super) fn nearest(res: &Resources, cpu: &Cpu, job: &Nearest) -> Result<Keys> {
    let (keep, size, precision) = (job.keep, job.codes.code_bytes, job.codes.precision);
    let (queries, codes, biases) =
        (job.queries.values.host(cpu)?, job.codes.values.host(cpu)?, job.codes.biases.host(cpu)?);
    let earlier = job.earlier.map(|keys| keys.buffer.host(cpu)).transpose()?;
    let probes = match job.probes {
        Some(p) => Some((p.lists.host(cpu)?, p.votes.host(cpu)?, p.offsets.host(cpu)?, p.count)),
        None => None,
    };
    let tile_rows = Tuning::of(res).tile_rows;
    let mut out = Keys::scratch(res, job.queries.len(), keep)?;
    let each = out.buffer.host_mut(cpu)?.par_chunks_mut(keep).zip(queries.par_chunks(size)).enumerate();
    cpu.install(|| {
        each.for_each(|(at, (out, query))| {
            let rows: Vec<usize> = match probes {
                None => (0..biases.len()).collect(),
                Some((lists, votes, offsets, count)) => (at / tile_rows * count..(at / tile_rows + 1) * count)
                    .filter(|&probe| votes[probe] > 0)
                    .flat_map(|probe| {
                        offsets[lists[probe] as usize] as usize..offsets[lists[probe] as usize + 1] as usize
                    })
                    .collect(),
            };
            let mut keys = earlier.map_or(vec![NO_KEY; keep], |keys| keys[at * keep..][..keep].to_vec());
            for row in rows.into_iter().filter(|&row| Some(row) != job.own_row.map(|own| own + at)) {
                let code = &codes[row * size..][..size];
                let pairs =
                    (0..precision.columns(size)).map(|c| (precision.decode(query, c), precision.decode(code, c)));
                let rank = match precision {
                    Precision::Byte => {
                        let product: u32 = query.iter().zip(code).map(|(&q, &x)| u32::from(q) * u32::from(x)).sum();
                        0x7fff_ffffu32.wrapping_sub(product.wrapping_add(biases[row]))
                    }
                    Precision::Single if !job.products => {
                        rank_of(pairs.map(|(q, x)| (q - x) * (q - x)).sum::<f32>() - f32::from_bits(biases[row]))
                    }
                    _ => rank_of(-(pairs.map(|(q, x)| q * x).sum::<f32>() + f32::from_bits(biases[row]))),
                };
                keys.push(make_key(rank, (job.first_id + row) as u32));
            }
            keys.select_nth_unstable(keep - 1);
            keys[..keep].sort_unstable();
            out.copy_from_slice(&keys[..keep]);
        })
    });
    Ok(out)
}
