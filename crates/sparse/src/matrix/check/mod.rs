//! Validation of offsets and indices, with one wait.

mod cpu;
pub(super) mod cuda;

use warpline_device::Backend;

use crate::{Error, Index, Resources, Result, View};

/// What a pass over one array finds.
struct Report {
    /// The lowest bad position.
    fault: Option<usize>,
    /// The entries whose index is not above the one before: all of them, or for offsets, those that start a row.
    descents: usize,
    /// For offsets, the greatest step.
    longest: usize,
}

/// An array to check.
#[derive(Clone, Copy)]
enum Array<'a, I: Index> {
    Offsets { offsets: View<'a, I>, columns: View<'a, I> },
    Indices { what: &'static str, indices: View<'a, I>, bound: usize },
}

/// Returns whether the pattern is canonical, and the length of its longest row. `offsets` must not be empty.
pub(super) fn compressed<I: Index>(
    res: &Resources,
    offsets: View<'_, I>,
    columns: View<'_, I>,
    column_count: usize,
) -> Result<(bool, usize)> {
    let indices = Array::Indices { what: "columns", indices: columns, bound: column_count };
    let [starts, all] = check(res, [Array::Offsets { offsets, columns }, indices])?;
    Ok((starts.descents == all.descents, starts.longest))
}

pub(super) fn coordinates<I: Index>(res: &Resources, indices: [View<'_, I>; 2], shape: [usize; 2]) -> Result<()> {
    let array = |what, axis: usize| Array::Indices { what, indices: indices[axis], bound: shape[axis] };
    check(res, [array("rows", 0), array("columns", 1)]).map(drop)
}

fn check<I: Index>(res: &Resources, arrays: [Array<'_, I>; 2]) -> Result<[Report; 2]> {
    let reports = match res.backend() {
        Backend::Cpu(cpu) => [cpu::validate(cpu, arrays[0])?, cpu::validate(cpu, arrays[1])?],
        Backend::Cuda(gpu) => cuda::validate(res, gpu, arrays)?,
    };
    match arrays.iter().zip(&reports).find_map(|(array, found)| Some((array, found.fault?))) {
        Some((array, position)) => Err(array.error(res, position)?),
        None => Ok(reports),
    }
}

impl<I: Index> Array<'_, I> {
    fn error(self, res: &Resources, position: usize) -> Result<Error> {
        let (what, problem) = match self {
            Self::Offsets { offsets, columns } => {
                let nearby = offsets.slice(position.saturating_sub(1)..=position).to_vec(res)?;
                let (last, entries) = (nearby[nearby.len() - 1], columns.len());
                let problem = match nearby[..] {
                    [first] if first.to_usize() != 0 => format!("the first offset is {first}, but must be 0"),
                    [before, _] if last < before => format!("{last} follows {before}, but offsets must not decrease"),
                    _ => format!("it is {last}, but the offsets must end at the {entries} entries"),
                };
                ("offsets", problem)
            }
            Self::Indices { what, indices, bound } => {
                let index = indices.slice(position..=position).to_vec(res)?[0];
                (what, format!("it is {index}, but must be below the number of {what}, {bound}"))
            }
        };
        Ok(Error::invalid_data(what, position, problem))
    }
}
