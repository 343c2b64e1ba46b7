//! Re-ranking on a GPU with vectors that are not on it. Only the candidates' rows cross the bus.

use std::ops::Range;

use warpline_device::{Buffer, Grid, In, Kernel, Out, Resources, Result, kernel_params};

use super::rerank;
use crate::distance::{Keys, NO_ID, NO_KEY, key_id};
use crate::vectors::Rows;
use crate::{ElementType, Metric};

/// The fewest queries in a part of a batch. A scan reads its codes once for each part, so parts must be large.
const PART_QUERIES: usize = 4096;

/// Each query's least `k` true keys, of the candidates that `find` gives it. Those number the same for every query.
///
/// If the rows are remote, a large batch is cut into parts, and each is re-ranked while the next is searched.
pub(crate) fn find_and_rerank(
    res: &Resources,
    metric: Metric,
    rows: Rows,
    queries: Rows,
    k: usize,
    mut find: impl FnMut(Range<usize>) -> Result<Keys>,
) -> Result<Keys> {
    let parts = if rows.are_remote(res) { queries.len() / PART_QUERIES } else { 1 };
    if parts <= 1 {
        return rerank(res, metric, rows, queries, &find(0..queries.len())?)?.least(res, k);
    }
    in_parts(res, queries, parts, find, |side, queries, candidates| {
        rerank(side, metric, rows, queries, candidates)?.least(side, k)
    })
}

/// Runs `find` on `res`, and `finish` on a second stream, one part behind.
fn in_parts(
    res: &Resources,
    queries: Rows,
    parts: usize,
    mut find: impl FnMut(Range<usize>) -> Result<Keys>,
    finish: impl Fn(&Resources, Rows, &Keys) -> Result<Keys>,
) -> Result<Keys> {
    let span = |part: usize| part * queries.len() / parts..(part + 1) * queries.len() / parts;
    let (side, mut finished) = (Resources::new(res.device())?, Vec::new());
    queries.values.read(side.gpu()?)?;
    let mut waiting = Some(find(span(0))?);
    while let Some(candidates) = waiting.take() {
        // A stream's first read of a buffer waits for all that its writer has queued, so it comes before the next search.
        candidates.buffer.read(side.gpu()?)?;
        let part = finished.len();
        waiting = (part + 1 < parts).then(|| find(span(part + 1))).transpose()?;
        finished.push(finish(&side, queries.slice(span(part)), &candidates)?);
    }
    let width = finished[0].width;
    let mut buffer = Buffer::with_capacity(res, queries.len() * width)?;
    finished.iter().try_for_each(|keys| buffer.extend_from(res, keys.buffer.view()))?;
    Ok(Keys { buffer, width })
}

/// As [`rerank`], for rows that the host must gather. Waits for the device.
pub(super) fn rerank_fetched(
    res: &Resources,
    metric: Metric,
    rows: Rows,
    queries: Rows,
    candidates: &Keys,
) -> Result<Keys> {
    let positions = candidates.buffer.to_vec(res)?.into_iter().map(key_id);
    let (places, positions): (Vec<u64>, Vec<u32>) = (0..).zip(positions).filter(|&(_, at)| at != NO_ID).unzip();
    let (gpu, places) = (res.gpu()?, Buffer::from_host(res, &places)?);
    let ids = match rows.ids {
        Some(ids) => Rows::new(ElementType::U8, ids.cast(), size_of::<u32>()).gather_raw(res, &positions)?,
        None => Buffer::from_host(res, &positions)?,
    };
    let mut out = Keys { buffer: Buffer::filled(res, candidates.buffer.len(), NO_KEY)?, width: candidates.width };
    rows.select(ids.view()).in_chunks(res, |chunk, fetched| {
        let params = RerankFetchedParams {
            values: fetched.values.read(gpu)?,
            ids: ids.slice(chunk.clone()).read(gpu)?,
            places: places.slice(chunk).read(gpu)?,
            queries: queries.floats().read(gpu)?,
            out: out.buffer.write(gpu)?,
            count: fetched.len() as u32,
            depth: candidates.width as u32,
            dim: rows.dim as u32,
            kind: rows.kind as u32,
            metric: metric as u32,
        };
        // SAFETY: Each of the `count` rows has an id and a place of its own among the `depth` of each query.
        unsafe { gpu.launch(&RERANK_FETCHED, 0, Grid::covering(fetched.len(), 16, 128), params) }
    })?;
    Ok(out)
}

kernel_params! {
    pub(crate) struct RerankFetchedParams<'a> {
        values: In<'a, u8>,
        ids: In<'a, u32>,
        places: In<'a, u64>,
        queries: In<'a, f32>,
        out: Out<'a, u64>,
        count: u32,
        depth: u32,
        dim: u32,
        kind: u32,
        metric: u32,
    }
}

pub(crate) static RERANK_FETCHED: Kernel<RerankFetchedParams<'static>> =
    Kernel::new(&warpline_kernels::ann::RERANK_FETCHED, "rerank_fetched");

#[cfg(test)]
mod tests {
    use warpline_device::Device;

    use super::*;
    use crate::Placement;
    use crate::vectors::VectorsBuilder;

    #[test]
    #[ignore = "needs a GPU"]
    fn parts_on_two_streams_give_the_keys_of_one_pass_over_rows_on_the_device() -> Result<()> {
        let (res, mut random) = (Resources::new(&Device::from_env()?)?, fastrand::Rng::with_seed(1));
        let (dim, count, width) = (5, 7, 6);
        let values = Buffer::from_host(&res, &Vec::from_iter((0..40 * dim).map(|_| random.f32())))?;
        let (rows, ids) = (Rows::of_floats(values.view(), dim), Buffer::from_host(&res, &Vec::from_iter(10..30))?);
        let keys = Vec::from_iter((0..count * width).map(|at| if at % 4 == 0 { NO_KEY } else { random.u64(..20) }));
        let find = |part: Range<usize>| {
            Ok(Keys { buffer: Buffer::from_host(&res, &keys[part.start * width..part.end * width])?, width })
        };
        let queries = rows.slice(0..count);
        let expected = rerank(&res, Metric::Cosine, rows.select(ids.view()), queries, &find(0..count)?)?;
        for placement in [Placement::Host, Placement::File] {
            let mut builder = VectorsBuilder::placed(&res, placement, ElementType::F32, dim, rows.len())?;
            builder.push(&res, rows)?;
            let remote = builder.finish()?;
            let found = in_parts(&res, queries, 3, find, |side, queries, candidates| {
                rerank(side, Metric::Cosine, remote.rows().select(ids.view()), queries, candidates)
            })?;
            assert_eq!(found.buffer.to_vec(&res)?, expected.buffer.to_vec(&res)?, "{placement}");
        }
        Ok(())
    }
}
