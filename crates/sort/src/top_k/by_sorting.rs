//! For a k too large for a block: orders all the keys at once, and then regroups them by row with a stable sort.

use warpline_device::{Gpu, Grid, In, Kernel, Out, kernel_params};
use warpline_kernels::sort::top_k as source;

use super::Selection;
use crate::{Buffer, Key, Resources, Result, SortOptions, ViewMut, element::width_variant, radix, sort_pairs};

const THREADS: u32 = 256;

kernel_params! {
    pub(crate) struct RowsOfOrderParams<'a> {
        order: In<'a, u64>,
        rows_out: Out<'a, u32>,
        n: u64,
        row_len: u64,
    }
}

kernel_params! {
    pub(crate) struct TopKGatherParams<'a> {
        keys: In<'a, u8>,
        order: In<'a, u64>,
        keys_out: Out<'a, u8>,
        positions_out: Out<'a, u32>,
        rows: u64,
        row_len: u32,
        k: u32,
    }
}

pub(crate) static ROWS_OF_ORDER: Kernel<RowsOfOrderParams<'static>> =
    Kernel::new(&source::ROWS_OF_ORDER, "rows_of_order");

pub(crate) static TOP_K_GATHER: Kernel<TopKGatherParams<'static>> =
    Kernel::new(&source::TOP_K_GATHER, "top_k_gather").with_variants(&[&[("KEY", "u32")], &[("KEY", "u64")]]);

pub(super) fn top_k<K: Key>(
    res: &Resources,
    gpu: &Gpu,
    selection: Selection<'_, K>,
    keys_out: ViewMut<'_, K>,
    positions_out: Option<ViewMut<'_, u32>>,
) -> Result<()> {
    let Selection { keys, rows, row_len, k, largest } = selection;
    let options = if largest { SortOptions::new().descending() } else { SortOptions::new() };
    let mut order = Buffer::<u64>::scratch(res, keys.len())?;
    radix::order_into(res, keys, order.view_mut(), &options)?;
    if rows > 1 {
        group_by_row(res, gpu, &mut order, rows, row_len)?;
    }
    let params = TopKGatherParams {
        keys: keys.cast().read(gpu)?,
        order: order.read(gpu)?,
        keys_out: keys_out.cast().write(gpu)?,
        positions_out: positions_out.map_or(Ok(Out::null()), |positions| positions.write(gpu))?,
        rows: rows as u64,
        row_len,
        k,
    };
    let grid = Grid::covering(selection.results(), THREADS as usize, THREADS);
    // SAFETY: `order` is a permutation of the keys' indices, and each output holds `k <= row_len` for each row.
    unsafe { gpu.launch(&TOP_K_GATHER, width_variant::<K>(), grid, params) }
}

fn group_by_row(res: &Resources, gpu: &Gpu, order: &mut Buffer<u64>, rows: usize, row_len: u32) -> Result<()> {
    let len = order.len();
    // Rows hold over 1,024 keys here, so no GPU has room for 2^32 of them.
    let mut row_numbers = Buffer::<u32>::scratch(res, len)?;
    let params = RowsOfOrderParams {
        order: order.read(gpu)?,
        rows_out: row_numbers.write(gpu)?,
        n: len as u64,
        row_len: row_len.into(),
    };
    // SAFETY: Both buffers hold `n` elements, and a thread touches only its own.
    unsafe { gpu.launch(&ROWS_OF_ORDER, 0, Grid::covering(len, THREADS as usize, THREADS), params) }?;
    let options = SortOptions::new().key_bits(rows.next_power_of_two().ilog2());
    sort_pairs(res, row_numbers.view_mut(), order.view_mut(), &options)
}
