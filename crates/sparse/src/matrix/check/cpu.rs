//! Validation on the CPU.

use std::ops::Range;

use rayon::prelude::*;
use warpline_device::Cpu;

use super::{Array, Report};
use crate::{Index, Result};

const CHUNK: usize = 1 << 16;

pub(super) fn validate<I: Index>(cpu: &Cpu, array: Array<'_, I>) -> Result<Report> {
    Ok(match array {
        Array::Offsets { offsets, columns } => {
            let (offsets, columns) = (offsets.host(cpu)?, columns.host(cpu)?);
            in_chunks(cpu, offsets.len(), &|chunk| validate_offsets(offsets, columns, chunk))
        }
        Array::Indices { indices, bound, .. } => {
            let indices = indices.host(cpu)?;
            in_chunks(cpu, indices.len(), &|chunk| validate_indices(indices, I::from_usize(bound), chunk))
        }
    })
}

fn in_chunks(cpu: &Cpu, len: usize, validate: &(dyn Fn(Range<usize>) -> Report + Sync)) -> Report {
    let join = |first: Report, second: Report| Report {
        fault: first.fault.or(second.fault),
        descents: first.descents + second.descents,
        longest: first.longest.max(second.longest),
    };
    let chunks = (0..len).into_par_iter().step_by(CHUNK).map(|first| validate(first..len.min(first + CHUNK)));
    cpu.install(|| chunks.reduce(|| Report { fault: None, descents: 0, longest: 0 }, join))
}

fn validate_offsets<I: Index>(offsets: &[I], columns: &[I], chunk: Range<usize>) -> Report {
    let mut found = Report { fault: None, descents: 0, longest: 0 };
    for i in chunk {
        let (start, end) = (if i == 0 { 0 } else { offsets[i - 1].to_usize() }, offsets[i].to_usize());
        let follows = if i == 0 { end == 0 } else { end >= start };
        let fits = if i + 1 == offsets.len() { end == columns.len() } else { end <= columns.len() };
        if !(follows && fits) {
            return Report { fault: Some(i), ..found };
        }
        found.descents += usize::from(0 < start && start < end && columns[start] <= columns[start - 1]);
        found.longest = found.longest.max(end - start);
    }
    found
}

fn validate_indices<I: Index>(indices: &[I], bound: I, mut chunk: Range<usize>) -> Report {
    let overlapping = &indices[chunk.start.saturating_sub(1)..chunk.end];
    let descents = overlapping.iter().zip(&overlapping[1..]).map(|(before, index)| u32::from(index <= before));
    // A fold has no early exit, so it vectorises.
    let has_fault = indices[chunk.clone()].iter().fold(false, |bad, &index| bad | (index >= bound));
    let fault = if has_fault { chunk.find(|&i| indices[i] >= bound) } else { None };
    Report { fault, descents: descents.sum::<u32>() as usize, longest: 0 }
}
