//! Launching `encode_rabitq.cu` and `rotate_queries.cu`.

use warpline_device::{Gpu, Grid, In, Kernel, Out, Result, kernel_params};

use super::{Job, Levels};
use crate::common::WARP;
use crate::quantize::{Codes, CodesView};
use crate::vectors::read_optional;

/// A warp for each of so many rows, with `bytes` of shared memory.
fn grid(rows: usize, bytes: usize) -> Grid {
    let warps = ((32 << 10) / bytes).clamp(1, 4);
    Grid::covering(rows, warps, (warps * WARP) as u32).shared(warps * bytes)
}

pub(super) fn encode(gpu: &Gpu, job: Job) -> Result<()> {
    let Job { encoding, dim, halves, centres, .. } = job;
    let columns = encoding.columns(encoding.code_bytes(dim));
    let params = EncodeRabitqParams {
        halves: halves.values.read(gpu)?,
        centres: centres.values.read(gpu)?,
        offsets: job.offsets.read(gpu)?,
        origin: read_optional(gpu, job.origin.map(|(origin, _)| origin))?,
        codes: job.codes.cast().write(gpu)?,
        terms: job.terms.write(gpu)?,
        scale: job.origin.map_or(0.0, |(_, scale)| scale),
        step: Levels::of(encoding).step,
        rows: halves.len() as u32,
        first: job.first as u32,
        lists: centres.len() as u32,
        dim: dim as u32,
        columns: columns as u32,
        bits: encoding.bits() as u32,
        half_bytes: halves.code_bytes as u32,
        centre_bytes: centres.code_bytes as u32,
        centre_encoding: centres.encoding as u32,
    };
    // SAFETY: Each row has a place for its code and its terms, and each list an offset and a centre. Rows, centres and
    // the origin have at least `dim` values.
    unsafe { gpu.launch(&ENCODE_RABITQ, 0, grid(halves.len(), 5 * columns), params) }
}

pub(super) fn rotate_queries(gpu: &Gpu, halves: CodesView, dim: usize, out: &mut Codes) -> Result<()> {
    let params = RotateQueriesParams {
        halves: halves.values.read(gpu)?,
        bytes: out.values.write(gpu)?,
        terms: out.biases.write(gpu)?,
        middle: Levels::of(out.encoding).middle,
        query_count: halves.len() as u32,
        dim: dim as u32,
        columns: out.code_bytes as u32,
        half_bytes: halves.code_bytes as u32,
    };
    // SAFETY: Each query has `dim` halves, and places for its bytes and its terms.
    unsafe { gpu.launch(&ROTATE_QUERIES, 0, grid(halves.len(), 4 * out.code_bytes), params) }
}

kernel_params! {
    pub(crate) struct EncodeRabitqParams<'a> {
        halves: In<'a, u8>,
        centres: In<'a, u8>,
        offsets: In<'a, u32>,
        origin: In<'a, f32>,
        codes: Out<'a, u32>,
        terms: Out<'a, u32>,
        scale: f64,
        step: f64,
        rows: u32,
        first: u32,
        lists: u32,
        dim: u32,
        columns: u32,
        bits: u32,
        half_bytes: u32,
        centre_bytes: u32,
        centre_encoding: u32,
    }
}

kernel_params! {
    pub(crate) struct RotateQueriesParams<'a> {
        halves: In<'a, u8>,
        bytes: Out<'a, u8>,
        terms: Out<'a, u32>,
        middle: f32,
        query_count: u32,
        dim: u32,
        columns: u32,
        half_bytes: u32,
    }
}

pub(crate) static ENCODE_RABITQ: Kernel<EncodeRabitqParams<'static>> =
    Kernel::new(&warpline_kernels::ann::ENCODE_RABITQ, "encode_rabitq");

pub(crate) static ROTATE_QUERIES: Kernel<RotateQueriesParams<'static>> =
    Kernel::new(&warpline_kernels::ann::ROTATE_QUERIES, "rotate_queries");
