//! Beam search on a GPU with a warp for each query: planning and launching `warp_search.cu`.

use warpline_device::{Buffer, Gpu, Grid, In, Out, Resources, Result, kernel_params};

use super::order::order_queries;
use super::rotated::query_shared_bytes;
use super::variants::{WARP_SEARCH, variant_for};
use super::{Attempt, BeamSearch, Found, Start};
use crate::common::{Scratch, WARP};
use crate::distance::Keys;
use crate::ivf::Rotated;
use crate::vectors::read_optional;

/// The kernel sorts by comparing all pairs, so it leaves more keys than this to a top-k.
pub(super) const MOST_SORTED: usize = 256;

/// The k least keys if they are to be `sorted`, and otherwise all in the beam's order.
pub(crate) fn search(res: &Resources, gpu: &Gpu, job: &BeamSearch, start: &Start, sorted: bool) -> Result<Found> {
    let (graph, queries, Attempt { k, reach, beam }) = (job.graph, job.queries.len(), job.attempt);
    let codes = graph.ivf.searched_codes();
    let other_bytes = 8 * WARP + query_shared_bytes(start.codes.code_bytes, codes) + 8 * beam.next_multiple_of(WARP);
    let visited_bits =
        visited_bits(beam * graph.degree, graph.nodes(), gpu.max_shared_bytes().saturating_sub(other_bytes));
    let warp_words = (other_bytes + (4 << visited_bits)).div_ceil(16);
    let warps = if 2 * 16 * warp_words <= gpu.max_shared_bytes() { 2 } else { 1 };
    let mut out = Keys::scratch(res, queries, if sorted { k } else { start.most })?;
    let mut fell_short = job.mask.map(|_| Buffer::scratch(res, queries)).transpose()?;
    let (number, variant) = variant_for(codes.encoding, codes.code_bytes);
    let resident = variant.resident.min(gpu.shared_bytes_per_multiprocessor() / (16 * warp_words));
    let takes_turns = queries > resident * gpu.multiprocessors();
    let order =
        takes_turns.then(|| order_queries(res, gpu, start.lists, graph.ivf.centres.view().len())).transpose()?;
    // Given no values, the kernel's keys only name the rows.
    let values = (!job.rows.need_gathering(res)).then_some(job.rows.values);
    let to_centres = start.rotated.map(Rotated::to_centres);
    let table = to_centres.map(|to| to.table(res, gpu)).transpose()?;
    let params = WarpSearchParams {
        order: read_optional(gpu, order.as_ref().map(Buffer::view))?,
        codes: codes.values.read(gpu)?,
        edges: graph.edges.read(gpu)?,
        entry_offsets: graph.entries.offsets.read(gpu)?,
        entries: graph.entries.members.read(gpu)?,
        node_rows: graph.ivf.node_rows.read(gpu)?,
        mask: read_optional(gpu, job.mask)?,
        values: read_optional(gpu, values)?,
        queries: job.queries.floats().read(gpu)?,
        query_codes: start.codes.values.cast().read(gpu)?,
        lists: start.lists.buffer.read(gpu)?,
        hidden: read_optional(gpu, start.hidden)?,
        seeds: read_optional(gpu, job.seeds)?,
        terms: read_optional(gpu, to_centres.map(|_| codes.biases))?,
        query_terms: read_optional(gpu, to_centres.map(|_| start.codes.biases))?,
        to_centres: read_optional(gpu, table.as_ref().map(Buffer::view))?,
        out: out.buffer.write(gpu)?,
        fell_short: fell_short.as_mut().map_or(Ok(Out::null()), |flags| flags.write(gpu))?,
        stretch: graph.ivf.quantizer.stretch(),
        query_count: queries as u32,
        hidden_count: start.hidden.map_or(0, |hidden| (hidden.len() / queries) as u32),
        list_count: start.lists.width as u32,
        words: (codes.code_bytes / 16) as u32,
        degree: graph.degree as u32,
        beam: beam as u32,
        k: k as u32,
        reach: reach as u32,
        depth: job.depth() as u32,
        most: start.most as u32,
        sorted: sorted.into(),
        dim: values.map_or(0, |_| job.rows.dim as u32),
        kind: job.rows.kind as u32,
        metric: graph.metric as u32,
        visited_bits,
        warp_words: warp_words as u32,
        padded_lists: to_centres.map_or(0, |to| to.padded_lists() as u32),
    };
    let grid = Grid::covering(queries, warps, (warps * WARP) as u32).shared(16 * warps * warp_words);
    // SAFETY: Edges, entries and seeds are nodes or `NO_ID`, there is at least one entry, and each node's row is one of `values`
    // and of the mask. Each query has a turn, `dim` floats, its lists, a code of the size that the variant reads, and its
    // places. `warp_words` covers the four arrays that the kernel lays out. RaBitQ codes and their queries have terms,
    // and each query a row of the table.
    unsafe { gpu.launch(&WARP_SEARCH, number, grid, params) }?;
    Ok((out, fell_short))
}

/// The size of the visited table, as the logarithm of its words. A larger one forgets fewer of the nodes at the ends
/// of these `edges`, but leaves room for fewer warps, which past 1,024 words is the greater loss. It has 16 bits for a
/// node, beside those that pick its word.
fn visited_bits(edges: usize, nodes: usize, room_bytes: usize) -> u32 {
    let words = (edges / 16).min(1 << 10).max(nodes.div_ceil(0xffff)).next_power_of_two().min(room_bytes / 4);
    words.clamp(1 << 9, 1 << 12).ilog2()
}

kernel_params! {
    pub(crate) struct WarpSearchParams<'a> {
        order: In<'a, u32>,
        codes: In<'a, u8>,
        edges: In<'a, u32>,
        entry_offsets: In<'a, u32>,
        entries: In<'a, u32>,
        node_rows: In<'a, u32>,
        mask: In<'a, u32>,
        values: In<'a, u8>,
        queries: In<'a, f32>,
        query_codes: In<'a, u32>,
        lists: In<'a, u64>,
        hidden: In<'a, u32>,
        seeds: In<'a, u32>,
        terms: In<'a, u32>,
        query_terms: In<'a, u32>,
        to_centres: In<'a, f32>,
        out: Out<'a, u64>,
        fell_short: Out<'a, u8>,
        stretch: f32,
        query_count: u32,
        hidden_count: u32,
        list_count: u32,
        words: u32,
        degree: u32,
        beam: u32,
        k: u32,
        reach: u32,
        depth: u32,
        most: u32,
        sorted: u32,
        dim: u32,
        kind: u32,
        metric: u32,
        visited_bits: u32,
        warp_words: u32,
        padded_lists: u32,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_visited_table_grows_with_the_search_and_the_graph_as_far_as_there_is_room() {
        let sizes = [(1, 1), (1 << 14, 1), (1 << 19, 1), (1, 512 * 0xffff), (1, 512 * 0xffff + 1), (1, 1 << 31)];
        assert_eq!(sizes.map(|(edges, nodes)| visited_bits(edges, nodes, 1 << 20)), [9, 10, 10, 9, 10, 12]);
        assert_eq!([0, 4095, 4096].map(|room| visited_bits(1 << 19, 1, room)), [9, 9, 10]);
    }
}
