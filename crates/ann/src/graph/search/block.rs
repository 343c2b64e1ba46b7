//! Beam search on a GPU with a block for each query: planning and launching `block_search.cu`.

use warpline_device::{Buffer, Gpu, Grid, In, Kernel, Out, Resources, Result, kernel_params};

use super::rotated::query_shared_bytes;
use super::{Attempt, BeamSearch, Found};
use crate::common::Scratch;
use crate::distance::Keys;
use crate::graph::Graph;
use crate::quantize::Encoding;
use crate::vectors::read_optional;

const THREADS: u32 = 256;
/// The variants are for each encoding, and then for SQ4 codes that are longer than this.
const SHORT_BYTES: usize = 64;
const LONG_SQ4_VARIANT: usize = 7;
const FIXED_SHARED_BYTES: usize = 37 * 1024;

impl Graph {
    /// The GPU of `res`, if it has one whose blocks have room for this beam.
    pub(crate) fn gpu_for_blocks<'a>(&self, res: &'a Resources, beam: usize) -> Option<&'a Gpu> {
        res.gpu().ok().filter(|gpu| FIXED_SHARED_BYTES + self.block_shared_bytes(beam) <= gpu.max_shared_bytes())
    }

    fn block_shared_bytes(&self, beam: usize) -> usize {
        query_shared_bytes(self.ivf.centres.view().code_bytes, self.ivf.codes.view()) + 2 * size_of::<u64>() * beam
    }
}

impl BeamSearch<'_> {
    /// As [`Self::run`], in one launch unless the codes are RaBitQ. It takes no seeds.
    pub(crate) fn run_by_blocks(&self, res: &Resources, gpu: &Gpu) -> Result<Found> {
        self.in_slices(res, |part, _| part.launch_blocks(res, gpu))
    }

    fn launch_blocks(&self, res: &Resources, gpu: &Gpu) -> Result<Found> {
        let &Self { graph, rows, queries, attempt: Attempt { k, reach, beam }, mask, .. } = self;
        let (centres, encoder) = (graph.ivf.centres.view(), graph.ivf.quantizer.for_queries());
        let (codes, rotated) = (graph.ivf.searched_codes(), graph.ivf.rotate(res, queries)?);
        let (query_codes, to_centres) = rotated.as_ref().map(|own| (own.bytes(), own.to_centres())).unzip();
        let table = to_centres.map(|to| to.table(res, gpu)).transpose()?;
        let start_lists = to_centres.map(|_| self.codes_and_lists(res)).transpose()?;
        let mut out = Keys::for_host(res, queries.len(), k)?;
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
            query_codes: read_optional(gpu, query_codes.map(|codes| codes.values))?,
            start_lists: read_optional(gpu, start_lists.as_ref().map(|(_, lists)| lists.buffer.view()))?,
            terms: read_optional(gpu, to_centres.map(|_| codes.biases))?,
            query_terms: read_optional(gpu, query_codes.map(|codes| codes.biases))?,
            to_centres: read_optional(gpu, table.as_ref().map(Buffer::view))?,
            out: out.buffer.write(gpu)?,
            fell_short: fell_short.as_mut().map_or(Ok(Out::null()), |flags| flags.write(gpu))?,
            length: encoder.length,
            scale: encoder.scale,
            stretch: graph.ivf.quantizer.stretch(),
            dim: rows.dim as u32,
            code_dim: encoder.columns(rows.dim) as u32,
            words: (query_codes.unwrap_or(centres).code_bytes / 16) as u32,
            lists: centres.len() as u32,
            list_count: graph.start_lists(beam) as u32,
            degree: graph.degree as u32,
            beam: beam as u32,
            k: k as u32,
            reach: reach as u32,
            depth: self.depth() as u32,
            kind: rows.kind as u32,
            metric: graph.metric as u32,
            padded_lists: to_centres.map_or(0, |to| to.padded_lists() as u32),
        };
        let is_long = codes.encoding == Encoding::Sq4 && codes.code_bytes > SHORT_BYTES;
        let variant = if is_long { LONG_SQ4_VARIANT } else { codes.encoding as usize };
        let grid = Grid::new(queries.len(), THREADS).shared(graph.block_shared_bytes(beam));
        // SAFETY: Edges and entries are nodes or `NO_ID`, there is at least one entry, and each node's row is one of `values`
        // and of the mask. A beam of at most 4,096 starts from no more lists than it, or a step, has places. Each block has
        // a query and `k` places and, with RaBitQ codes, a code, terms, lists and a row of the table.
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
        query_codes: In<'a, u8>,
        start_lists: In<'a, u64>,
        terms: In<'a, u32>,
        query_terms: In<'a, u32>,
        to_centres: In<'a, f32>,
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
        padded_lists: u32,
    }
}

/// `WORDS` of each of its codes are what a lane has in flight.
pub(crate) static BLOCK_SEARCH: Kernel<BlockSearchParams<'static>> =
    Kernel::new(&warpline_kernels::ann::BLOCK_SEARCH, "block_search").with_variants(&[
        &[("ENCODING", "kSq8"), ("WORDS", "1")],
        &[("ENCODING", "kFp16"), ("WORDS", "1")],
        &[("ENCODING", "kFp32"), ("WORDS", "1")],
        &[("ENCODING", "kSq4"), ("WORDS", "1")],
        &[("ENCODING", "kRabitq1"), ("WORDS", "2")],
        &[("ENCODING", "kRabitq2"), ("WORDS", "3")],
        &[("ENCODING", "kRabitq4"), ("WORDS", "3")],
        &[("ENCODING", "kSq4"), ("WORDS", "3")],
    ]);
