//! The offsets of results, and of rows.

use rayon::prelude::*;
use warpline_device::{Backend, Gpu, In, Kernel, Out, kernel_params};
use warpline_kernels::sort::top_k as source;

use crate::{Buffer, Offsets, Resources, Result, Scratch, exclusive_sum, tiling::thread_for_each};

kernel_params! {
    pub(super) struct TopKLengthsParams<'a> {
        offsets: In<'a, u8>,
        out: Out<'a, u64>,
        segments: u64,
        k: u64,
        offset_width: u32,
    }
}

pub(super) static TOP_K_LENGTHS: Kernel<TopKLengthsParams<'static>> =
    Kernel::new(&source::TOP_K_LENGTHS, "top_k_lengths");

/// The offsets of these segments, once each is cut to at most `k`.
pub(super) fn of_results(res: &Resources, offsets: Offsets<'_>, k: usize) -> Result<Buffer<u64>> {
    let segments = offsets.segments();
    let lengths = match res.backend() {
        Backend::Cpu(cpu) => {
            let (mut lengths, offsets) = (Buffer::filled(res, segments + 1, 0)?, offsets.array.host(cpu)?);
            let each = lengths.host_mut(cpu)?[..segments].par_iter_mut().enumerate();
            cpu.install(|| each.for_each(|(segment, len)| *len = offsets.segment(segment).len().min(k) as u64));
            lengths
        }
        Backend::Cuda(gpu) => launch(res, gpu, offsets.array.read(gpu)?, segments, k)?,
    };
    exclusive_sum(res, lengths.view())
}

/// Calls `body` with the offsets of `count` rows of `len`, and does not wait.
pub(super) fn with_rows<R>(
    res: &Resources,
    gpu: &Gpu,
    (count, len): (usize, usize),
    body: impl FnOnce(Offsets<'_>) -> Result<R>,
) -> Result<R> {
    let offsets = launch(res, gpu, (In::null(), 0), count, len)?;
    // SAFETY: They are the multiples of `len`, up to `count * len`.
    body(unsafe { Offsets::new_unchecked(offsets.view(), 0..count * len, len) })
}

fn launch(res: &Resources, gpu: &Gpu, offsets: (In<'_, u8>, u32), segments: usize, k: usize) -> Result<Buffer<u64>> {
    let ((offsets, offset_width), mut out) = (offsets, Buffer::scratch(res, segments + 1)?);
    let params =
        TopKLengthsParams { offsets, out: out.write(gpu)?, segments: segments as u64, k: k as u64, offset_width };
    // SAFETY: `out`, and the offsets if there are any, hold `segments + 1` numbers.
    unsafe { gpu.launch(&TOP_K_LENGTHS, 0, thread_for_each(segments + 1), params) }?;
    Ok(out)
}
