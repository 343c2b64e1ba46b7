//! Choosing the entries to keep.

use rayon::prelude::*;
use warpline_device::{Backend, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::matrix as source;
use warpline_sort::{Bool, select};

use super::{CHUNK, indices::sequence};
use crate::{Buffer, Index, Real, Resources, Result, Scratch, View, thread_for_each};

kernel_params! {
    pub(crate) struct MarkNonzeroParams<'a> {
        values: In<'a, u8>,
        marks: Out<'a, u8>,
        n: u64,
        wide: u32,
    }
}

kernel_params! {
    pub(crate) struct MarkNewPlacesParams<'a> {
        rows: In<'a, u8>,
        columns: In<'a, u8>,
        marks: Out<'a, u8>,
        n: u64,
        wide: u32,
    }
}

pub(super) static MARK_NONZERO: Kernel<MarkNonzeroParams<'static>> = Kernel::new(&source::MARK_NONZERO, "mark_nonzero");
pub(super) static MARK_NEW_PLACES: Kernel<MarkNewPlacesParams<'static>> =
    Kernel::new(&source::MARK_NEW_PLACES, "mark_new_places");

/// The positions of the values that are not zero, NaN among them. `P` must hold every position. Waits once.
pub(super) fn nonzero_positions<T: Real, P: Index>(res: &Resources, values: View<'_, T>) -> Result<Buffer<P>> {
    let mut marks = Buffer::scratch(res, values.len())?;
    match res.backend() {
        Backend::Cpu(cpu) => {
            let each = marks.host_mut(cpu)?.par_iter_mut().zip(values.host(cpu)?).with_min_len(CHUNK);
            cpu.install(|| each.for_each(|(mark, &value)| *mark = u8::from(value != T::ZERO)));
        }
        Backend::Cuda(gpu) => {
            let (n, wide) = (values.len() as u64, T::WIDE as u32);
            let params = MarkNonzeroParams { values: values.cast().read(gpu)?, marks: marks.write(gpu)?, n, wide };
            // SAFETY: There are `n` values of the stated width, and a mark for each.
            unsafe { gpu.launch(&MARK_NONZERO, 0, thread_for_each(values.len()), params) }?;
        }
    }
    marked_positions(res, &marks)
}

/// Where each run of entries with one row and column starts, and then where the last one ends. Waits once.
pub(super) fn run_starts<I: Index>(res: &Resources, rows: View<'_, I>, columns: View<'_, I>) -> Result<Buffer<I>> {
    let entries = rows.len().min(columns.len());
    let mut marks = Buffer::scratch(res, entries + 1)?;
    match res.backend() {
        Backend::Cpu(cpu) => {
            let (rows, columns) = (rows.host(cpu)?, columns.host(cpu)?);
            let is_new = |i| i == 0 || i == entries || (columns[i] != columns[i - 1]) | (rows[i] != rows[i - 1]);
            let each = marks.host_mut(cpu)?.par_iter_mut().enumerate().with_min_len(CHUNK);
            cpu.install(|| each.for_each(|(i, mark)| *mark = u8::from(is_new(i))));
        }
        Backend::Cuda(gpu) => {
            let params = MarkNewPlacesParams {
                rows: rows.cast().read(gpu)?,
                columns: columns.cast().read(gpu)?,
                marks: marks.write(gpu)?,
                n: entries as u64,
                wide: I::WIDE as u32,
            };
            // SAFETY: There are `n` rows and columns of the stated width, and one more mark.
            unsafe { gpu.launch(&MARK_NEW_PLACES, 0, thread_for_each(entries + 1), params) }?;
        }
    }
    marked_positions(res, &marks)
}

fn marked_positions<P: Index>(res: &Resources, marks: &Buffer<u8>) -> Result<Buffer<P>> {
    select(res, &sequence::<P>(res, marks.len())?, marks.view().cast::<Bool>())
}
