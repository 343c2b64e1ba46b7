//! Top-k selection: the best k keys of a column, of each row or of each segment.

mod cpu;
mod cuda;
mod offsets;
mod params;
mod selected;
mod selection;

pub use params::TopKParams;
pub use selected::TopK;
use selection::{Outputs, Selection, Shape};

use crate::{BitmapBuffer, Buffer, Column, Element, Offsets, Resources, Result, Scratch, View, ViewMut, check_len};

pub(crate) static KERNELS: crate::Kernels = &[
    &cuda::TOP_K_WARP,
    &cuda::TOP_K_MINIMA,
    &cuda::TOP_K_BLOCK,
    &cuda::TOP_K_GRID,
    &cuda::TOP_K_OF_ORDER,
    &offsets::TOP_K_LENGTHS,
];

/// Selects the best `min(k, row_len)` keys of each row of `row_len`, sorted, with ties to the lower position.
///
/// For a whole column, `row_len` is its length. Positions take rows of up to 2^32 keys. It does not wait for the GPU.
///
/// Scratch memory on a GPU is an eighth of a byte for each key, or a quarter for 8-byte keys. A `k` in the thousands
/// adds up to 300 bytes for each result. Where the results are over about a thousandth of all keys and the rows are few
/// and long, it is that of [`segmented_sort_order`](crate::segmented_sort_order) and its result. On a CPU it is up
/// to 32 bytes for each of a row's results on each thread, and as much again for each share of a long row.
///
/// ```
/// # use warpline_sort::{Buffer, Device, Resources, TopKParams, top_k};
/// let res = Resources::new(&Device::from_env()?)?;
/// let scores = Buffer::from_host(&res, &[3.0f32, 2.0, 3.0, 2.0, 1.0, 1.0])?;
/// let best = top_k(&res, &scores, 6, &TopKParams::largest(2))?;
/// assert_eq!(best.keys().to_vec(&res)?, [3.0, 3.0]);
/// assert_eq!(best.positions().unwrap().to_vec(&res)?, [0, 2]);
/// # Ok::<(), warpline_sort::Error>(())
/// ```
pub fn top_k<'a, K: Element>(
    res: &Resources,
    keys: impl Into<Column<'a, K>>,
    row_len: usize,
    params: &TopKParams,
) -> Result<TopK<K>> {
    let keys = keys.into();
    select(res, keys, Shape::whole_rows(keys.len(), row_len)?, params)
}

/// [`top_k`] of keys with no nulls, into outputs of `min(k, row_len)` elements for each row. It writes positions if
/// given a place.
pub fn top_k_into<K: Element>(
    res: &Resources,
    keys: View<'_, K>,
    row_len: usize,
    keys_out: ViewMut<'_, K>,
    positions_out: Option<ViewMut<'_, u32>>,
    params: &TopKParams,
) -> Result<()> {
    let shape = Shape::whole_rows(keys.len(), row_len)?;
    let selection = Selection::new(keys.into(), shape, params, positions_out.is_some())?;
    check_len("keys_out", keys_out.len(), selection.results())?;
    if let Some(positions_out) = &positions_out {
        check_len("positions_out", positions_out.len(), selection.results())?;
    }
    selection.run(res, Outputs { keys: keys_out.cast(), positions: positions_out, valid: None })
}

/// [`top_k`] of each segment, which gives all its keys if it has fewer than `k`. It waits for the number of results.
///
/// Where segments average under 64 keys, a GPU sorts them, with the scratch memory that [`top_k`] names for that.
///
/// ```
/// # use warpline_sort::{Buffer, Device, Offsets, Resources, TopKParams, segmented_top_k};
/// let res = Resources::new(&Device::from_env()?)?;
/// let keys = Buffer::from_host(&res, &[3, 1, 2, 5])?;
/// let offsets = Buffer::from_host(&res, &[0, 3, 3, 4])?;
/// let best = segmented_top_k(&res, &keys, Offsets::new(&res, offsets.view())?, &TopKParams::largest(2))?;
/// assert_eq!(best.keys().to_vec(&res)?, [3, 2, 5]);
/// assert_eq!(best.offsets().unwrap().to_vec(&res)?, [0, 2, 2, 3]);
/// # Ok::<(), warpline_sort::Error>(())
/// ```
pub fn segmented_top_k<'a, K: Element>(
    res: &Resources,
    keys: impl Into<Column<'a, K>>,
    offsets: Offsets<'_>,
    params: &TopKParams,
) -> Result<TopK<K>> {
    let keys = keys.into();
    offsets.check_fit(res, keys.len())?;
    let out_offsets = offsets::of_results(res, offsets, params.k)?;
    let best = select(res, keys, Shape::Segments(&offsets, &Offsets::new(res, out_offsets.view())?), params)?;
    Ok(TopK { offsets: Some(out_offsets), ..best })
}

fn select<K: Element>(res: &Resources, keys: Column<'_, K>, shape: Shape<'_>, params: &TopKParams) -> Result<TopK<K>> {
    let selection = Selection::new(keys.into(), shape, params, params.positions)?;
    let results = selection.results();
    let mut best = Buffer::<K>::scratch(res, results)?;
    let mut positions = params.positions.then(|| Buffer::scratch(res, results)).transpose()?;
    let mut valid = keys.validity.map(|_| Buffer::scratch(res, results)).transpose()?;
    let out = Outputs {
        keys: best.view_mut().cast(),
        positions: positions.as_mut().map(Buffer::view_mut),
        valid: valid.as_mut().map(Buffer::view_mut),
    };
    selection.run(res, out)?;
    let validity = valid.map(|valid| BitmapBuffer::pack(res, valid.view())).transpose()?;
    Ok(TopK { keys: best, validity, positions, offsets: None })
}
