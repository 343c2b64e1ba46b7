//! A warp sorts a short row, and a block selects from a longer one.

use warpline_device::{Gpu, Grid, In, Kernel, Out, kernel_params};
use warpline_kernels::sort::top_k as source;

use super::{Selection, by_sorting};
use crate::element::{flip, width_variant};
use crate::{Key, Resources, Result, ViewMut};

const LONGEST_WARP_ROW: u32 = 128;
const WARP_ROWS_PER_BLOCK: u32 = 4;
/// `kPool - kChunk` and `kThreads` in `sort/top_k_block.cu`.
const LARGEST_BLOCK_K: u32 = 1024;
const BLOCK_THREADS: u32 = 256;

kernel_params! {
    pub(crate) struct TopKParams<'a> {
        keys: In<'a, u8>,
        keys_out: Out<'a, u8>,
        positions_out: Out<'a, u32>,
        rows: u64,
        flip: u64,
        row_len: u32,
        k: u32,
    }
}

pub(crate) static TOP_K_WARP: Kernel<TopKParams<'static>> = Kernel::new(&source::TOP_K_WARP, "top_k_warp")
    .with_variants(&[
        &[("KEY", "u32"), ("POSITIONS", "false")],
        &[("KEY", "u32"), ("POSITIONS", "true")],
        &[("KEY", "u64"), ("POSITIONS", "false")],
        &[("KEY", "u64"), ("POSITIONS", "true")],
    ]);

pub(crate) static TOP_K_BLOCK: Kernel<TopKParams<'static>> =
    Kernel::new(&source::TOP_K_BLOCK, "top_k_block").with_variants(&[&[("KEY", "u32")], &[("KEY", "u64")]]);

pub(super) fn top_k<K: Key>(
    res: &Resources,
    gpu: &Gpu,
    selection: Selection<'_, K>,
    keys_out: ViewMut<'_, K>,
    positions_out: Option<ViewMut<'_, u32>>,
) -> Result<()> {
    let Selection { keys, rows, row_len, k, largest } = selection;
    let (kernel, variant, grid) = if row_len <= LONGEST_WARP_ROW {
        let variant = 2 * width_variant::<K>() + usize::from(positions_out.is_some());
        (&TOP_K_WARP, variant, Grid::covering(rows, WARP_ROWS_PER_BLOCK as usize, 32 * WARP_ROWS_PER_BLOCK))
    } else if k <= LARGEST_BLOCK_K {
        (&TOP_K_BLOCK, width_variant::<K>(), Grid::new(rows, BLOCK_THREADS))
    } else {
        return by_sorting::top_k(res, gpu, selection, keys_out, positions_out);
    };
    let params = TopKParams {
        keys: keys.cast().read(gpu)?,
        keys_out: keys_out.cast().write(gpu)?,
        positions_out: positions_out.map_or(Ok(Out::null()), |positions| positions.write(gpu))?,
        rows: rows as u64,
        flip: flip(largest),
        row_len,
        k,
    };
    // SAFETY: `keys` holds `rows` rows of the variant's type, and each output `k` for each row, with 1 <= k <= row_len.
    // The shape is within the kernel's limits, and neither kernel writes positions when there is no place for them.
    unsafe { gpu.launch(kernel, variant, grid, params) }
}
