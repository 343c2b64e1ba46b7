//! Validation in one pass and one wait.

use rayon::prelude::*;
use warpline_device::{Backend, Cpu, Gpu, Grid, In, Kernel, Out, kernel_params};
use warpline_kernels::sort::offsets as source;

use super::{Lengths, Offsets, SIZE_CLASSES};
use crate::{Buffer, Error, Resources, Result};

const THREADS: u32 = 256;
const BLOCKS_PER_MULTIPROCESSOR: usize = 8;

kernel_params! {
    pub(super) struct CheckOffsetsParams<'a> {
        offsets: In<'a, u8>,
        found: Out<'a, u64>,
        segments: u64,
        greatest: u64,
        width: u32,
    }
}

pub(super) static CHECK_OFFSETS: Kernel<CheckOffsetsParams<'static>> =
    Kernel::new(&source::CHECK_OFFSETS, "check_offsets");

/// The lowest position of an offset that decreases or is too great, and the offsets with their statistics filled in.
type Statistics<'a> = (Option<usize>, Offsets<'a>);

pub(super) fn check<'a>(res: &Resources, offsets: Offsets<'a>) -> Result<Offsets<'a>> {
    let _span = tracing::debug_span!("check_offsets", segments = offsets.segments()).entered();
    // Read without its sign, a negative offset is greater than the greatest.
    let (position, measured) = statistics(res, offsets, offsets.array.element_type.greatest_integer())?;
    let Some(position) = position else { return Ok(measured) };
    let problem = match offsets.array.value_at(res, position)? {
        negative @ ..0 => format!("it is {negative}, but offsets must not be negative"),
        offset => {
            format!("{offset} follows {}, but offsets must not decrease", offsets.array.value_at(res, position - 1)?)
        }
    };
    Err(Error::invalid_data("offsets", position, problem))
}

pub(super) fn past_the_end(res: &Resources, offsets: Offsets<'_>, len: usize) -> Result<Error> {
    let position = statistics(res, offsets, len as u64)?.0.unwrap_or(offsets.segments());
    let problem = format!("it is {}, but the column has only {len} rows", offsets.array.value_at(res, position)?);
    Ok(Error::invalid_data("offsets", position, problem))
}

fn statistics<'a>(res: &Resources, offsets: Offsets<'a>, greatest: u64) -> Result<Statistics<'a>> {
    match res.backend() {
        Backend::Cpu(cpu) => statistics_on_cpu(cpu, offsets, greatest as usize),
        Backend::Cuda(gpu) => statistics_on_gpu(res, gpu, offsets, greatest),
    }
}

fn statistics_on_cpu<'a>(cpu: &Cpu, offsets: Offsets<'a>, greatest: usize) -> Result<Statistics<'a>> {
    let (host, segments) = (offsets.array.host(cpu)?, offsets.segments());
    let is_bad = |&i: &usize| host.get(i) > greatest || host.get(i) < host.get(i.saturating_sub(1));
    let (fault, longest) = cpu.install(|| {
        let longest = (0..segments).into_par_iter().map(|segment| host.segment(segment).len()).max();
        ((0..segments + 1).into_par_iter().find_first(is_bad), longest.unwrap_or(0))
    });
    let lengths = Lengths { longest, class_counts: None };
    Ok((fault, Offsets { first: host.get(0), last: host.get(segments), lengths, ..offsets }))
}

fn statistics_on_gpu<'a>(res: &Resources, gpu: &Gpu, offsets: Offsets<'a>, greatest: u64) -> Result<Statistics<'a>> {
    let mut found = Buffer::filled(res, 4 + SIZE_CLASSES, 0u64)?;
    let ((bytes, width), segments) = (offsets.array.read(gpu)?, offsets.segments());
    let params =
        CheckOffsetsParams { offsets: bytes, found: found.write(gpu)?, segments: segments as u64, greatest, width };
    // A block counts in 32 bits.
    let blocks = (BLOCKS_PER_MULTIPROCESSOR * gpu.multiprocessors()).max(segments.div_ceil(1 << 31));
    let grid = Grid::new(blocks.min(segments / THREADS as usize + 1), THREADS);
    // SAFETY: The kernel reads `segments + 1` offsets of that width. `found` is zeroed, with a word for each result.
    unsafe { gpu.launch(&CHECK_OFFSETS, 0, grid, params) }?;
    let found = found.to_vec(res)?;
    let [fault, longest, first, last] = [0, 1, 2, 3].map(|i| found[i] as usize);
    let class_counts = Some(std::array::from_fn(|class| found[4 + class] as usize));
    Ok(((fault != 0).then_some(!fault), Offsets { first, last, lengths: Lengths { longest, class_counts }, ..offsets }))
}
