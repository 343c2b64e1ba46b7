//! Planning and launching `walk.cu`.

use warpline_device::{Gpu, Grid, In, Kernel, Out, Result, kernel_params};

use super::Walk;
use crate::keys::Keys;
use crate::rows::read_optional;

const WARP: usize = 32;
const NIBBLE_VARIANT: usize = 3;

pub(super) fn walk(gpu: &Gpu, job: &Walk, out: &mut Keys) -> Result<()> {
    let (graph, queries) = (job.graph, job.queries.len());
    // A larger table forgets fewer nodes, and leaves room for fewer warps.
    let seen_bits = (job.beam * graph.degree / 8).next_power_of_two().ilog2().clamp(10, 13);
    let warp_words = (4 * (WARP + (1 << seen_bits)) + 8 * (WARP + job.beam)).div_ceil(16);
    let warps = if 2 * 16 * warp_words <= gpu.max_shared_bytes() { 2 } else { 1 };
    let (codes, code_bytes, variant) = match &graph.nibbles {
        Some(nibbles) => (nibbles.view(), job.queries.code_bytes / 2, NIBBLE_VARIANT),
        None => (graph.codes.view().values, job.queries.code_bytes, job.queries.precision as usize),
    };
    let params = WalkParams {
        codes: codes.read(gpu)?,
        edges: graph.edges.read(gpu)?,
        entry_offsets: graph.entries.offsets.read(gpu)?,
        entries: graph.entries.members.read(gpu)?,
        queries: job.queries.values.read(gpu)?,
        lists: job.lists.buffer.read(gpu)?,
        hidden: read_optional(gpu, job.hidden)?,
        out: out.buffer.write(gpu)?,
        query_count: queries as u32,
        hidden_count: job.hidden.map_or(0, |hidden| (hidden.len() / queries) as u32),
        list_count: job.lists.width as u32,
        words: (code_bytes / 16) as u32,
        degree: graph.degree as u32,
        beam: job.beam as u32,
        depth: job.depth as u32,
        seen_bits,
        warp_words: warp_words as u32,
    };
    let grid = Grid::covering(queries, warps, (warps * WARP) as u32).shared(16 * warps * warp_words);
    // SAFETY: Edges and entries are nodes or `NO_ID`, there is at least one entry, and each query has its lists, a code of
    // the size that the variant reads and `depth` places. `warp_words` covers the four arrays that the kernel lays out.
    unsafe { gpu.launch(&WALK, variant, grid, params) }
}

kernel_params! {
    pub(crate) struct WalkParams<'a> {
        codes: In<'a, u8>,
        edges: In<'a, u32>,
        entry_offsets: In<'a, u32>,
        entries: In<'a, u32>,
        queries: In<'a, u8>,
        lists: In<'a, u64>,
        hidden: In<'a, u32>,
        out: Out<'a, u64>,
        query_count: u32,
        hidden_count: u32,
        list_count: u32,
        words: u32,
        degree: u32,
        beam: u32,
        depth: u32,
        seen_bits: u32,
        warp_words: u32,
    }
}

pub(crate) static WALK: Kernel<WalkParams<'static>> =
    Kernel::new(&warpline_kernels::ann::WALK, "walk").with_variants(&[
        &[("PRECISION", "kByte")],
        &[("PRECISION", "kHalf")],
        &[("PRECISION", "kSingle")],
        &[("PRECISION", "kNibble")],
    ]);
