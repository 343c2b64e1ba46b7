//! Planning and launching `nearest.cu`.

use warpline_device::{Buffer, Gpu, Grid, In, Kernel, Out, Resources, Result, kernel_params};

use super::Nearest;
use crate::common::{Scratch, scratch_bytes};
use crate::distance::keys::{Keys, NO_ID};
use crate::vectors::read_optional;

// The kernel's shape.
const THREADS: u32 = 128;
/// On one multiprocessor, for want of registers.
const MOST_BLOCKS: usize = 3;
const TILE_QUERIES: usize = 128;
const TILE_ROWS: usize = 64;
const CHUNK_BYTES: usize = 128;
const STAGES: usize = 3;
/// Its static shared memory, and what the driver reserves for each block.
const FIXED_SHARED_BYTES: usize = 27 * 1024;

/// With a large `keep` or little memory, fewer blocks run, so that their keys stay near this many.
const SCRATCH_KEYS: usize = 1 << 25;

pub(super) fn nearest(res: &Resources, gpu: &Gpu, job: &Nearest) -> Result<Keys> {
    let (queries, rows, keep) = (job.queries.len(), job.codes.len(), job.keep);
    if queries == 0 {
        return Keys::scratch(res, 0, keep);
    }
    let only_best = keep == 1 && job.own_row.is_none() && job.probes.is_none();
    let shared_bytes = job.codes.code_bytes.div_ceil(CHUNK_BYTES).min(STAGES) * TILE_QUERIES * CHUNK_BYTES;
    let fitting = gpu.shared_bytes_per_multiprocessor() / (FIXED_SHARED_BYTES + shared_bytes);
    let resident = gpu.multiprocessors() * fitting.clamp(1, MOST_BLOCKS);

    let scratch_keys = SCRATCH_KEYS.min(scratch_bytes(res) / size_of::<u64>());

    // Few queries fill the GPU only if the rows are split, and each split costs `keep` keys to merge. That is still
    // quicker than a long split, whose shortlists one warp cuts back again and again.
    let tiles = queries.div_ceil(TILE_QUERIES);
    let worthwhile = if job.probes.is_some() { 1 } else { rows / (4 * TILE_ROWS).max(2 * keep) };
    let splits = (resident / tiles).min(worthwhile).min(scratch_keys / (queries * keep)).max(1);
    let split_rows = rows.div_ceil(splits).next_multiple_of(TILE_ROWS);
    let splits = rows.div_ceil(split_rows);

    let capacity = if only_best { 0 } else { 2 * keep + 2 * TILE_ROWS };
    let block_keys = queries.min(TILE_QUERIES) * capacity;
    let blocks = (tiles * splits).min(resident).min((scratch_keys / block_keys.max(1)).max(1));
    let mut shortlists = Buffer::scratch(res, blocks * block_keys)?;
    let mut ticket = (blocks < tiles * splits).then(|| Buffer::filled(res, 1, 0u32)).transpose()?;
    let mut out = Keys::scratch(res, queries, splits * keep)?;
    let params = NearestParams {
        queries: job.queries.values.read(gpu)?,
        codes: job.codes.values.read(gpu)?,
        biases: job.codes.biases.read(gpu)?,
        earlier: read_optional(gpu, job.earlier.map(|keys| keys.buffer.view()))?,
        probes: read_optional(gpu, job.probes.map(|probes| probes.lists))?,
        votes: read_optional(gpu, job.probes.map(|probes| probes.votes))?,
        list_offsets: read_optional(gpu, job.probes.map(|probes| probes.offsets))?,
        shortlists: shortlists.write(gpu)?,
        ticket: ticket.as_mut().map_or(Ok(Out::null()), |ticket| ticket.write(gpu))?,
        out: out.buffer.write(gpu)?,
        query_count: queries as u32,
        rows: rows as u32,
        words: (job.codes.code_bytes / 16) as u32,
        keep: keep as u32,
        capacity: capacity.min(u32::MAX as usize) as u32,
        splits: splits as u32,
        split_rows: split_rows as u32,
        jobs: (tiles * splits) as u32,
        probe_count: job.probes.map_or(0, |probes| probes.count as u32),
        most_list_rows: job.probes.map_or(0, |probes| probes.most_rows as u32),
        first_id: job.first_id as u32,
        own_row: job.own_row.map_or(NO_ID, |row| row as u32),
        products: job.products.into(),
    };
    assert!(job.probes.is_none_or(|probes| probes.lists.len() == tiles * probes.count));
    assert!(job.earlier.is_none_or(|keys| keys.buffer.len() == queries * keep));
    let variant = 2 * job.codes.encoding as usize + usize::from(only_best);
    // SAFETY: Both sets of codes have `words` words each, and a list's offsets lie among the codes. Each block has a
    // shortlist for each of its queries, which a cut leaves room for a tile. `out` has `keep` keys for each split.
    unsafe { gpu.launch(&NEAREST, variant, Grid::new(blocks, THREADS).shared(shared_bytes), params) }?;
    drop(shortlists);
    out.least(res, keep)
}

kernel_params! {
    pub(crate) struct NearestParams<'a> {
        queries: In<'a, u8>,
        codes: In<'a, u8>,
        biases: In<'a, u32>,
        earlier: In<'a, u64>,
        probes: In<'a, u32>,
        votes: In<'a, u32>,
        list_offsets: In<'a, u32>,
        shortlists: Out<'a, u64>,
        ticket: Out<'a, u32>,
        out: Out<'a, u64>,
        query_count: u32,
        rows: u32,
        words: u32,
        keep: u32,
        capacity: u32,
        splits: u32,
        split_rows: u32,
        jobs: u32,
        probe_count: u32,
        most_list_rows: u32,
        first_id: u32,
        own_row: u32,
        products: u32,
    }
}

pub(crate) static NEAREST: Kernel<NearestParams<'static>> = Kernel::new(&warpline_kernels::ann::NEAREST, "nearest")
    .with_variants(&[
        &[("ENCODING", "kSq8"), ("ONLY_BEST", "0")],
        &[("ENCODING", "kSq8"), ("ONLY_BEST", "1")],
        &[("ENCODING", "kFp16"), ("ONLY_BEST", "0")],
        &[("ENCODING", "kFp16"), ("ONLY_BEST", "1")],
        &[("ENCODING", "kFp32"), ("ONLY_BEST", "0")],
        &[("ENCODING", "kFp32"), ("ONLY_BEST", "1")],
    ]);
