//! Ordering a batch's walks by list on a GPU. Those that run at once then read the same codes, from the cache.

use warpline_device::{Buffer, Gpu, Grid, In, Kernel, Out, Resources, Result, kernel_params};

use crate::Scratch;
use crate::keys::Keys;

/// Also the number of buckets.
const THREADS: usize = 1024;
const RUN: usize = 16 * THREADS;

/// Each query once. The ids of its `nearest` are below `lists`.
pub(super) fn order_walks(res: &Resources, gpu: &Gpu, nearest: &Keys, lists: usize) -> Result<Buffer<u32>> {
    let queries = nearest.buffer.len() / nearest.width;
    let mut order = Buffer::scratch(res, queries)?;
    let params = OrderWalksParams {
        lists: nearest.buffer.read(gpu)?,
        order: order.write(gpu)?,
        query_count: queries as u32,
        list_count: nearest.width as u32,
        shift: lists.div_ceil(THREADS).next_power_of_two().ilog2(),
    };
    // SAFETY: Each query has its lists and a place, and the shift leaves every list a bucket.
    unsafe { gpu.launch(&ORDER_WALKS, 0, Grid::covering(queries, RUN, THREADS as u32), params) }?;
    Ok(order)
}

kernel_params! {
    pub(crate) struct OrderWalksParams<'a> {
        lists: In<'a, u64>,
        order: Out<'a, u32>,
        query_count: u32,
        list_count: u32,
        shift: u32,
    }
}

pub(crate) static ORDER_WALKS: Kernel<OrderWalksParams<'static>> =
    Kernel::new(&warpline_kernels::ann::ORDER_WALKS, "order_walks");
