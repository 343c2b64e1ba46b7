//! Validation on the CPU.

use rayon::prelude::*;
use warpline_device::Cpu;

use super::{Faults, Parts};
use crate::Result;

const CHUNK: usize = 1 << 16;

pub(super) fn find_faults(cpu: &Cpu, parts: &Parts) -> Result<Faults> {
    let (offsets, columns) = (parts.offsets.host(cpu)?, parts.columns.host(cpu)?);
    let (rows, entries, column_count) = (offsets.len() - 1, columns.len() as u32, parts.column_count as u32);
    let is_bad_offset = |i: usize| {
        let follows = if i == 0 { offsets[i] == 0 } else { offsets[i] >= offsets[i - 1] };
        let fits = if i == rows { offsets[i] == entries } else { offsets[i] <= entries };
        !(follows && fits)
    };
    // A fold has no early exit, so it vectorises.
    let has_bad_column = |chunk: &[u32]| chunk.iter().fold(false, |bad, &column| bad | (column >= column_count));
    Ok(cpu.install(|| Faults {
        offset: (0..offsets.len()).into_par_iter().with_min_len(CHUNK).position_first(is_bad_offset),
        column: (columns.par_chunks(CHUNK).position_first(has_bad_column))
            .and_then(|chunk| (chunk * CHUNK..columns.len()).find(|&i| columns[i] >= column_count)),
    }))
}
