//! Flags for stream compaction, which choose the entries to keep.

use rayon::prelude::*;
use warpline_device::{Backend, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::matrix as source;
use warpline_sort::{Bool, select};

use super::{CHUNK, indices::sequence};
use crate::{Buffer, Index, Real, Resources, Result, Scratch, View, thread_for_each};

kernel_params! {
    pub(crate) struct FlagNonzeroParams<'a> {
        values: In<'a, u8>,
        flags: Out<'a, u8>,
        n: u64,
        wide: u32,
    }
}

kernel_params! {
    pub(crate) struct FlagHeadsParams<'a> {
        rows: In<'a, u8>,
        columns: In<'a, u8>,
        flags: Out<'a, u8>,
        n: u64,
        wide: u32,
    }
}

pub(super) static FLAG_NONZERO: Kernel<FlagNonzeroParams<'static>> = Kernel::new(&source::FLAG_NONZERO, "flag_nonzero");
pub(super) static FLAG_HEADS: Kernel<FlagHeadsParams<'static>> = Kernel::new(&source::FLAG_HEADS, "flag_heads");

/// The positions of the values that are not zero, NaN among them. `P` must hold every position. Waits once.
pub(super) fn nonzero_positions<T: Real, P: Index>(res: &Resources, values: View<'_, T>) -> Result<Buffer<P>> {
    let mut flags = Buffer::scratch(res, values.len())?;
    match res.backend() {
        Backend::Cpu(cpu) => {
            let each = flags.host_mut(cpu)?.par_iter_mut().zip(values.host(cpu)?).with_min_len(CHUNK);
            cpu.install(|| each.for_each(|(flag, &value)| *flag = u8::from(value != T::ZERO)));
        }
        Backend::Cuda(gpu) => {
            let (n, wide) = (values.len() as u64, T::WIDE as u32);
            let params = FlagNonzeroParams { values: values.cast().read(gpu)?, flags: flags.write(gpu)?, n, wide };
            // SAFETY: There are `n` values of the stated width, and a mark for each.
            unsafe { gpu.launch(&FLAG_NONZERO, 0, thread_for_each(values.len()), params) }?;
        }
    }
    flagged_positions(res, &flags)
}

/// Where each run of entries with one row and column starts, and then where the last one ends. Waits once.
pub(super) fn run_starts<I: Index>(res: &Resources, rows: View<'_, I>, columns: View<'_, I>) -> Result<Buffer<I>> {
    let entries = rows.len().min(columns.len());
    let mut flags = Buffer::scratch(res, entries + 1)?;
    match res.backend() {
        Backend::Cpu(cpu) => {
            let (rows, columns) = (rows.host(cpu)?, columns.host(cpu)?);
            let is_new = |i| i == 0 || i == entries || (columns[i] != columns[i - 1]) | (rows[i] != rows[i - 1]);
            let each = flags.host_mut(cpu)?.par_iter_mut().enumerate().with_min_len(CHUNK);
            cpu.install(|| each.for_each(|(i, flag)| *flag = u8::from(is_new(i))));
        }
        Backend::Cuda(gpu) => {
            let params = FlagHeadsParams {
                rows: rows.cast().read(gpu)?,
                columns: columns.cast().read(gpu)?,
                flags: flags.write(gpu)?,
                n: entries as u64,
                wide: I::WIDE as u32,
            };
            // SAFETY: There are `n` rows and columns of the stated width, and one more mark.
            unsafe { gpu.launch(&FLAG_HEADS, 0, thread_for_each(entries + 1), params) }?;
        }
    }
    flagged_positions(res, &flags)
}

fn flagged_positions<P: Index>(res: &Resources, flags: &Buffer<u8>) -> Result<Buffer<P>> {
    select(res, &sequence::<P>(res, flags.len())?, flags.view().cast::<Bool>())
}
