//! Validation in one launch and one wait.

use warpline_device::{Gpu, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::matrix as source;

use super::{Faults, Parts};
use crate::{Buffer, Resources, Result, thread_for_each};

kernel_params! {
    pub(crate) struct CheckPatternParams<'a> {
        offsets: In<'a, u32>,
        columns: In<'a, u32>,
        faults: Out<'a, u64>,
        rows: u64,
        entries: u64,
        column_count: u64,
    }
}

pub(crate) static CHECK_PATTERN: Kernel<CheckPatternParams<'static>> =
    Kernel::new(&source::CHECK_PATTERN, "check_pattern");

pub(super) fn find_faults(res: &Resources, gpu: &Gpu, parts: &Parts) -> Result<Faults> {
    let Parts { offsets, columns, column_count } = parts;
    let mut faults = Buffer::filled(res, 2, 0u64)?;
    let params = CheckPatternParams {
        offsets: offsets.read(gpu)?,
        columns: columns.read(gpu)?,
        faults: faults.write(gpu)?,
        rows: offsets.len() as u64 - 1,
        entries: columns.len() as u64,
        column_count: *column_count as u64,
    };
    // SAFETY: The kernel reads `rows + 1` offsets and `entries` columns, and writes the two faults atomically.
    unsafe { gpu.launch(&CHECK_PATTERN, 0, thread_for_each(offsets.len().max(columns.len())), params) }?;
    let faults = faults.to_vec(res)?;
    let position = |complement: u64| (complement != 0).then_some(!complement as usize);
    Ok(Faults { offset: position(faults[0]), column: position(faults[1]) })
}
