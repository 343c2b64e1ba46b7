//! Beam search on a GPU with a block for each query: planning and launching `block_search.cu`.

use warpline_device::{Buffer, Gpu, Grid, In, Kernel, Out, Resources, Result, kernel_params};

use super::{Attempt, BeamSearch, Found};
use crate::common::Scratch;
use crate::distance::Keys;
use crate::graph::Graph;
use crate::quantize::Encoding;
use crate::vectors::read_optional;

const THREADS: u32 = 256;
/// The variants are for each encoding, and then for SQ4 codes that are longer than this.
const SHORT_BYTES: usize = 64;
const FIXED_SHARED_BYTES: usize = 37 * 1024;

impl Graph {
    /// The GPU of `res`, if it has one whose blocks have room for this beam.
    pub(crate) fn gpu_for_blocks<'a>(&self, res: &'a Resources, beam: usize) -> Option<&'a Gpu> {
        res.gpu().ok().filter(|gpu| FIXED_SHARED_BYTES + self.block_shared_bytes(beam) <= gpu.max_shared_bytes())
    }

    fn block_shared_bytes(&self, beam: usize) -> usize {
        self.ivf.codes.view().code_bytes + 2 * size_of::<u64>() * beam
    }
}

impl BeamSearch<'_> {
    /// As [`Self::run`], in one launch. It takes no seeds.
    pub(crate) fn run_by_blocks(&self, res: &Resources, gpu: &Gpu) -> Result<Found> {
        let &Self { graph, rows, queries, attempt: Attempt { k, reach, beam }, mask, .. } = self;
        let (centres, encoder) = (graph.ivf.centres.view(), graph.ivf.quantizer.for_queries());
        let codes = graph.ivf.searched_codes();
        let mut out = Keys::scratch(res, queries.len(), k)?;
        let mut fell_short = mask.map(|_| Buffer::scratch(res, queries.len())).transpose()?;
        let params = BlockSearchParams {
            queries: queries.floats().read(gpu)?,
            centre: read_optional(gpu, encoder.centre)?,
            centres: centres.values.read(gpu)?,
            entry_offsets: graph.entries.offsets.read(gpu)?,
            entries: graph.entries.members.read(gpu)?,
            codes: codes.values.read(gpu)?,
            edges: graph.edges.read(gpu)?,
            node_rows: graph.ivf.node_rows.read(gpu)?,
            mask: read_optional(gpu, mask)?,
            values: rows.values.read(gpu)?,
            out: out.buffer.write(gpu)?,
            fell_short: fell_short.as_mut().map_or(Ok(Out::null()), |flags| flags.write(gpu))?,
            length: encoder.length,
            scale: encoder.scale,
            stretch: graph.ivf.quantizer.stretch(),
            dim: rows.dim as u32,
            code_dim: encoder.columns(rows.dim) as u32,
            words: (centres.code_bytes / 16) as u32,
            lists: centres.len() as u32,
            list_count: graph.start_lists(beam) as u32,
            degree: graph.degree as u32,
            beam: beam as u32,
            k: k as u32,
            reach: reach as u32,
            depth: self.depth() as u32,
            kind: rows.kind as u32,
            metric: graph.metric as u32,
        };
        let variant =
            codes.encoding as usize + usize::from(codes.encoding == Encoding::Sq4 && codes.code_bytes > SHORT_BYTES);
        let grid = Grid::new(queries.len(), THREADS).shared(graph.block_shared_bytes(beam));
        // SAFETY: Edges and entries are nodes or `NO_ID`, there is at least one entry, and each node's row is one of `values`
        // and of the mask. A beam of at most 4,096 starts from no more lists than it, or a step, has places. Each block has
        // a query and `k` places.
        unsafe { gpu.launch(&BLOCK_SEARCH, variant, grid, params) }?;
        Ok((out, fell_short))
    }
}

kernel_params! {
    pub(crate) struct BlockSearchParams<'a> {
        queries: In<'a, f32>,
        centre: In<'a, f32>,
        centres: In<'a, u8>,
        entry_offsets: In<'a, u32>,
        entries: In<'a, u32>,
        codes: In<'a, u8>,
        edges: In<'a, u32>,
        node_rows: In<'a, u32>,
        mask: In<'a, u32>,
        values: In<'a, u8>,
        out: Out<'a, u64>,
        fell_short: Out<'a, u8>,
        length: f64,
        scale: f64,
        stretch: f32,
        dim: u32,
        code_dim: u32,
        words: u32,
        lists: u32,
        list_count: u32,
        degree: u32,
        beam: u32,
        k: u32,
        reach: u32,
        depth: u32,
        kind: u32,
        metric: u32,
    }
}

/// `WORDS` of each of its codes are what a lane has in flight.
pub(crate) static BLOCK_SEARCH: Kernel<BlockSearchParams<'static>> =
    Kernel::new(&warpline_kernels::ann::BLOCK_SEARCH, "block_search").with_variants(&[
        &[("ENCODING", "kSq8"), ("WORDS", "1")],
        &[("ENCODING", "kFp16"), ("WORDS", "1")],
        &[("ENCODING", "kFp32"), ("WORDS", "1")],
        &[("ENCODING", "kSq4"), ("WORDS", "1")],
        &[("ENCODING", "kSq4"), ("WORDS", "3")],
    ]);
