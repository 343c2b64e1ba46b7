//! Ordering a batch's beam searches by list on a GPU. Those that run at once then read the same codes, from the cache.

use warpline_device::{Buffer, Gpu, Grid, In, Kernel, Out, Resources, Result, kernel_params};

use crate::common::Scratch;
use crate::distance::Keys;

/// Also the number of buckets.
const THREADS: usize = 1024;
const RUN: usize = 16 * THREADS;
const BLOCKS_PER_RUN: usize = 16;

/// Each query once. The ids of its `nearest` are below `lists`.
pub(super) fn order_queries(res: &Resources, gpu: &Gpu, nearest: &Keys, lists: usize) -> Result<Buffer<u32>> {
    let queries = nearest.buffer.len() / nearest.width;
    let mut order = Buffer::scratch(res, queries)?;
    let params = OrderQueriesParams {
        lists: nearest.buffer.read(gpu)?,
        order: order.write(gpu)?,
        query_count: queries as u32,
        list_count: nearest.width as u32,
        shift: lists.div_ceil(THREADS).next_power_of_two().ilog2(),
    };
    let grid = Grid::new(queries.div_ceil(RUN) * BLOCKS_PER_RUN, THREADS as u32);
    // SAFETY: Each query has its lists and a place, and the shift leaves every list a bucket.
    unsafe { gpu.launch(&ORDER_QUERIES, 0, grid, params) }?;
    Ok(order)
}

kernel_params! {
    pub(crate) struct OrderQueriesParams<'a> {
        lists: In<'a, u64>,
        order: Out<'a, u32>,
        query_count: u32,
        list_count: u32,
        shift: u32,
    }
}

pub(crate) static ORDER_QUERIES: Kernel<OrderQueriesParams<'static>> =
    Kernel::new(&warpline_kernels::ann::ORDER_QUERIES, "order_queries");

#[cfg(test)]
mod tests {
    use warpline_device::Device;

    use super::*;
    use crate::distance::{key_id, make_key};

    #[test]
    #[ignore = "needs a GPU"]
    fn each_run_comes_out_whole_and_in_the_order_of_its_buckets() -> Result<()> {
        let (res, mut random) = (Resources::new(&Device::from_env()?)?, fastrand::Rng::with_seed(1));
        for (queries, lists, bucket_lists) in [(1, 1, 1), (1500, 65, 1), (3000, 1025, 2), (RUN + 1, 65_535, 64)] {
            let keys = Vec::from_iter((0..2 * queries).map(|_| make_key(random.u32(..), random.u32(..lists))));
            let nearest = Keys { buffer: Buffer::from_host(&res, &keys)?, width: 2 };
            let mut order = order_queries(&res, res.gpu()?, &nearest, lists as usize)?.to_vec(&res)?;
            for run in order.chunks_mut(RUN) {
                assert!(run.is_sorted_by_key(|&query| key_id(keys[2 * query as usize]) / bucket_lists));
                run.sort_unstable();
            }
            assert!(order.into_iter().eq(0..queries as u32));
        }
        Ok(())
    }
}
