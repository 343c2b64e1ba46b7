//! The rows before the first segment and after the last.

use warpline_device::{Gpu, Kernel, Out, kernel_params};
use warpline_kernels::sort::segmented as source;

use crate::{Resources, Result, Task, tiling::thread_for_each};

kernel_params! {
    pub(super) struct NumberRowsParams<'a> {
        order: Out<'a, u8>,
        len: u64,
        skip_from: u64,
        skipped: u64,
        width: u32,
    }
}

pub(super) static NUMBER_ROWS: Kernel<NumberRowsParams<'static>> = Kernel::new(&source::NUMBER_ROWS, "number_rows");

/// Writes them to the outputs of a sort that is not in place.
pub(super) fn keep_in_location(res: &Resources, gpu: &Gpu, task: &mut Task<'_>) -> Result<()> {
    let (len, covered) = (task.len(), task.offsets.rows());
    let columns =
        [(task.keys, &mut task.keys_out, task.key_type.width()), (task.values, &mut task.values_out, task.value_bytes)];
    for (from, to, width) in columns {
        let Some((from, to)) = from.zip(to.as_mut()) else { continue };
        for bytes in [0..covered.start * width, covered.end * width..len * width] {
            to.slice_mut(bytes.clone()).copy_from(res, from.slice(bytes))?;
        }
    }
    let (Some(order), None) = (&mut task.values_out, &task.keys_out) else { return Ok(()) };
    let params = NumberRowsParams {
        order: order.reborrow().write(gpu)?,
        len: len as u64,
        skip_from: covered.start as u64,
        skipped: covered.len() as u64,
        width: task.value_bytes as u32,
    };
    // SAFETY: The order holds `len` positions of that width, and each thread has its own.
    unsafe { gpu.launch(&NUMBER_ROWS, 0, thread_for_each(len - covered.len()), params) }
}
