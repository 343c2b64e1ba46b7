//! Launching `nearest.cu`, or `nearest_hopper.cu` where that is quicker. Both find the same keys.

use warpline_device::{Buffer, Defines, Gpu, Grid, In, Kernel, Out, Resources, Result, TensorMap, kernel_params};

use super::Nearest;
use super::plan::{GROUP_QUERIES, Plan, Room, STEP_ROWS};
use crate::common::{Scratch, Tuning, scratch_bytes};
use crate::distance::is_hopper;
use crate::distance::keys::{Keys, NO_ID};
use crate::quantize::CodesView;
use crate::vectors::read_optional;

/// With a large `keep` or little memory, fewer blocks run, so that their keys stay near this many.
const SCRATCH_KEYS: usize = 1 << 25;

pub(super) fn nearest(res: &Resources, gpu: &Gpu, job: &Nearest) -> Result<Keys> {
    if job.queries.len() == 0 {
        return Keys::scratch(res, 0, job.keep);
    }
    let plan = if is_hopper(res) && Plan::suits_hopper(job) { Plan::hopper } else { Plan::portable };
    launch(res, gpu, job, &plan(job, room(res, gpu)))
}

pub(super) fn room(res: &Resources, gpu: &Gpu) -> Room {
    Room {
        multiprocessors: gpu.multiprocessors(),
        shared_bytes: gpu.shared_bytes_per_multiprocessor(),
        scratch_keys: SCRATCH_KEYS.min(scratch_bytes(res) / size_of::<u64>()),
    }
}

pub(super) fn launch<'a>(res: &Resources, gpu: &Gpu, job: &Nearest<'a>, plan: &Plan) -> Result<Keys> {
    let (queries, rows, keep) = (job.queries.len(), job.codes.len(), job.keep);
    let only_best = keep == 1 && job.own_row.is_none() && job.probes.is_none();
    let split_rows = rows.div_ceil(plan.splits).next_multiple_of(plan.tile_rows);
    let (tiles, splits) = (queries.div_ceil(plan.tile_queries), rows.div_ceil(split_rows));

    let capacity = if only_best { 0 } else { plan.capacity(keep) };
    let block_keys = queries.min(plan.tile_queries) * capacity;
    let blocks = (tiles * splits).min(plan.resident).min((room(res, gpu).scratch_keys / block_keys.max(1)).max(1));
    let (kernel, ring) = (if plan.ring.is_some() { &NEAREST_HOPPER } else { &NEAREST }, plan.ring.unwrap_or_default());
    let map = |codes: CodesView<'a>, box_rows| match plan.ring {
        Some(_) => TensorMap::new(gpu, codes.values, codes.code_bytes, box_rows),
        None => Ok(TensorMap::NONE),
    };
    let mut shortlists = Buffer::scratch(res, blocks * block_keys)?;
    let mut ticket = (blocks < tiles * splits).then(|| Buffer::filled(res, 1, 0u32)).transpose()?;
    let mut out = Keys::scratch(res, queries, splits * keep)?;
    let params = NearestParams {
        query_map: map(job.queries, GROUP_QUERIES)?,
        code_map: map(job.codes, STEP_ROWS)?,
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
        stages: ring.stages as u32,
        stage_bytes: ring.stage_bytes as u32,
        resident_groups: ring.resident_groups as u32,
        bias_slots: ring.bias_slots as u32,
        tiles_offset: ring.tiles_offset as u32,
    };
    let probe_tiles = queries.div_ceil(Tuning::of(res).tile_rows);
    assert!(job.probes.is_none_or(|probes| probes.lists.len() == probe_tiles * probes.count));
    assert!(job.earlier.is_none_or(|keys| keys.buffer.len() == queries * keep));
    let variant = 2 * job.codes.encoding as usize + usize::from(only_best);
    // SAFETY: Both sets of codes have `words` words each, and a list is clipped to the codes. Each block has a
    // shortlist for each of its queries, which a cut leaves room for a tile. `out` has `keep` keys for each split.
    // The plan has laid out the shared memory.
    unsafe { gpu.launch(kernel, variant, Grid::new(blocks, plan.threads).shared(plan.shared_bytes), params) }?;
    drop(shortlists);
    out.least(res, keep)
}

kernel_params! {
    pub(crate) struct NearestParams<'a> {
        query_map: TensorMap<'a>,
        code_map: TensorMap<'a>,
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
        stages: u32,
        stage_bytes: u32,
        resident_groups: u32,
        bias_slots: u32,
        tiles_offset: u32,
    }
}

const VARIANTS: &[Defines] = &[
    &[("ENCODING", "kSq8"), ("ONLY_BEST", "0")],
    &[("ENCODING", "kSq8"), ("ONLY_BEST", "1")],
    &[("ENCODING", "kFp16"), ("ONLY_BEST", "0")],
    &[("ENCODING", "kFp16"), ("ONLY_BEST", "1")],
    &[("ENCODING", "kFp32"), ("ONLY_BEST", "0")],
    &[("ENCODING", "kFp32"), ("ONLY_BEST", "1")],
];

pub(crate) static NEAREST: Kernel<NearestParams<'static>> =
    Kernel::new(&warpline_kernels::ann::NEAREST, "nearest").with_variants(VARIANTS);

pub(crate) static NEAREST_HOPPER: Kernel<NearestParams<'static>> =
    Kernel::new(&warpline_kernels::ann::NEAREST_HOPPER, "nearest_hopper").with_variants(VARIANTS.split_at(4).0);
