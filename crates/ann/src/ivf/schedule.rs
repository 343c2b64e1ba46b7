//! Scheduling a scan on a GPU: ranking the lists, choosing each query's, and grouping the pairs by list. Nothing waits.

use warpline_device::{Buffer, Gpu, Grid, In, Kernel, Out, Resources, Result, kernel_params};

use super::lists::Lists;
use super::{Among, Ivf};
use crate::common::{Scratch, WARP};
use crate::distance::lists::cuda::{PIPELINES, Pipeline};
use crate::distance::{COUNTER_STRIDE, JOB_QUERIES, JOB_WORDS, LIST_COUNTERS, Schedule};
use crate::quantize::CodesView;

impl Ivf {
    /// There is at least one query. `lists` are its own as a search may find them, `among` these rows.
    pub(super) fn schedule(
        &self,
        res: &Resources,
        gpu: &Gpu,
        queries: CodesView,
        lists: &Lists,
        budget: usize,
        among: Among,
    ) -> Result<Schedule> {
        let (shape, most_pairs) = (self.shape_among(among), budget.min(lists.len()));
        let (count, padded_lists, width) = (queries.len(), lists.strips.len(), shape.width(budget));
        let mut counters = Buffer::scratch(res, COUNTER_STRIDE * (LIST_COUNTERS + lists.len()))?;
        let (centres, mut ranks) = (self.ranked_centres(), Buffer::scratch(res, count * padded_lists)?);
        let pipeline = Pipeline::new(gpu, queries);
        let (grid, splits, split_lists) = pipeline.split(count, lists.len());
        let params = ScoreCentresParams {
            queries: queries.values.read(gpu)?,
            query_biases: queries.biases.read(gpu)?,
            centres: centres.values.read(gpu)?,
            biases: centres.biases.read(gpu)?,
            ranks: ranks.write(gpu)?,
            counters: counters.write(gpu)?,
            // A cost for each column fits a half.
            scale: 1.0 / queries.encoding.columns(queries.code_bytes) as f32,
            query_count: count as u32,
            lists: lists.len() as u32,
            padded_lists: padded_lists as u32,
            splits: splits as u32,
            split_lists: split_lists as u32,
            words: (queries.code_bytes / 16) as u32,
        };
        assert!(centres.code_bytes == queries.code_bytes && centres.len() == lists.len());
        // SAFETY: Both sets of codes have `words`, and each query has a row of ranks that is padded to whole tiles.
        unsafe { gpu.launch(&SCORE_CENTRES, pipeline.variant, grid, params) }?;

        let (mut sources, mut query_strips) = (Buffer::scratch(res, count * width)?, Buffer::scratch(res, 4 * count)?);
        let mut turns = Buffer::scratch(res, 2 * count * most_pairs)?;
        let probed_share = budget as f64 / (shape.strips as f64 * among.share);
        let params = ChooseListsParams {
            ranks: ranks.read(gpu)?,
            list_strips: lists.strips.read(gpu)?,
            sources: sources.write(gpu)?,
            turns: turns.write(gpu)?,
            query_strips: query_strips.write(gpu)?,
            counters: counters.write(gpu)?,
            query_count: count as u32,
            lists: lists.len() as u32,
            padded_lists: padded_lists as u32,
            budget: budget as u32,
            width: width as u32,
            most_pairs: most_pairs as u32,
            sample_rank: (3.0 + 2.0 * WARP as f64 * probed_share).min(WARP as f64) as u32,
        };
        // SAFETY: A list starts within the budget, so it ends within the width. Each list has a counter, and each pair
        // has a strip of the budget and a list to itself.
        unsafe { gpu.launch(&CHOOSE_LISTS, 0, Grid::covering(count, 4, 128), params) }?;
        drop(ranks);

        let mut jobs = Buffer::scratch(res, JOB_WORDS * (shape.pieces + count * width / JOB_QUERIES))?;
        let params = PlanJobsParams {
            spans: lists.spans.read(gpu)?,
            counters: counters.write(gpu)?,
            jobs: jobs.write(gpu)?,
            lists: lists.len() as u32,
        };
        // SAFETY: A list has a job for each piece, and as many again for each whole tile of its queries. A piece has a
        // strip at least, and a query `width` at most.
        unsafe { gpu.launch(&PLAN_JOBS, 0, Grid::covering(lists.len(), WARP, WARP as u32), params) }?;

        let mut pairs = Buffer::scratch(res, 2 * count * most_pairs)?;
        let params = GroupPairsParams {
            query_strips: query_strips.read(gpu)?,
            sources: sources.read(gpu)?,
            turns: turns.read(gpu)?,
            counters: counters.write(gpu)?,
            pairs: pairs.write(gpu)?,
            query_count: count as u32,
            most_pairs: most_pairs as u32,
        };
        // SAFETY: Each pair's turn is its own, and below its list's count.
        unsafe { gpu.launch(&GROUP_PAIRS, 0, Grid::covering(count, 8, 256), params) }?;
        Ok(Schedule { counters, jobs, pairs, query_strips, sources: Some(sources), strips: count * width })
    }
}

kernel_params! {
    pub(crate) struct ScoreCentresParams<'a> {
        queries: In<'a, u8>,
        query_biases: In<'a, u32>,
        centres: In<'a, u8>,
        biases: In<'a, u32>,
        ranks: Out<'a, u16>,
        counters: Out<'a, u32>,
        scale: f32,
        query_count: u32,
        lists: u32,
        padded_lists: u32,
        splits: u32,
        split_lists: u32,
        words: u32,
    }
}

kernel_params! {
    pub(crate) struct ChooseListsParams<'a> {
        ranks: In<'a, u16>,
        list_strips: In<'a, u16>,
        sources: Out<'a, u32>,
        turns: Out<'a, u32>,
        query_strips: Out<'a, u32>,
        counters: Out<'a, u32>,
        query_count: u32,
        lists: u32,
        padded_lists: u32,
        budget: u32,
        width: u32,
        most_pairs: u32,
        sample_rank: u32,
    }
}

kernel_params! {
    pub(crate) struct PlanJobsParams<'a> {
        spans: In<'a, u32>,
        counters: Out<'a, u32>,
        jobs: Out<'a, u32>,
        lists: u32,
    }
}

kernel_params! {
    pub(crate) struct GroupPairsParams<'a> {
        query_strips: In<'a, u32>,
        sources: In<'a, u32>,
        turns: In<'a, u32>,
        counters: Out<'a, u32>,
        pairs: Out<'a, u32>,
        query_count: u32,
        most_pairs: u32,
    }
}

pub(crate) static SCORE_CENTRES: Kernel<ScoreCentresParams<'static>> =
    Kernel::new(&warpline_kernels::ann::SCORE_CENTRES, "score_centres").with_variants(PIPELINES);

pub(crate) static CHOOSE_LISTS: Kernel<ChooseListsParams<'static>> =
    Kernel::new(&warpline_kernels::ann::CHOOSE_LISTS, "choose_lists");

pub(crate) static PLAN_JOBS: Kernel<PlanJobsParams<'static>> =
    Kernel::new(&warpline_kernels::ann::PLAN_JOBS, "plan_jobs");

pub(crate) static GROUP_PAIRS: Kernel<GroupPairsParams<'static>> =
    Kernel::new(&warpline_kernels::ann::GROUP_PAIRS, "group_pairs");
