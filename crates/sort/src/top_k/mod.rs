//! The best k keys of each row.

pub(crate) mod by_sorting;
mod cpu;
pub(crate) mod cuda;

use warpline_device::Backend;

use crate::{Buffer, Error, Key, Resources, Result, View, ViewMut, check_len};

pub(crate) static KERNELS: crate::Kernels =
    &[&cuda::TOP_K_WARP, &cuda::TOP_K_BLOCK, &by_sorting::ROWS_OF_ORDER, &by_sorting::TOP_K_GATHER];

/// Which keys [`top_k`] selects, and whether it reports their positions, as it does by default.
#[derive(Clone, Copy, Debug)]
pub struct TopKOptions {
    k: usize,
    largest: bool,
    positions: bool,
}

impl TopKOptions {
    /// The `k` smallest keys, smallest first.
    pub fn smallest(k: usize) -> Self {
        Self { k, largest: false, positions: true }
    }

    /// The `k` largest keys, largest first.
    pub fn largest(k: usize) -> Self {
        Self { k, largest: true, positions: true }
    }

    /// Returns only the keys, which is quicker.
    #[must_use]
    pub fn without_positions(self) -> Self {
        Self { positions: false, ..self }
    }
}

/// What [`top_k`] selected: `min(k, row_len)` keys for each row, best first.
#[derive(Debug)]
pub struct TopK<K: Key> {
    keys: Buffer<K>,
    positions: Option<Buffer<u32>>,
}

impl<K: Key> TopK<K> {
    /// The keys, row after row.
    pub fn keys(&self) -> View<'_, K> {
        self.keys.view()
    }

    /// Each key's position in its row, unless [`TopKOptions::without_positions`] was set.
    pub fn positions(&self) -> Option<View<'_, u32>> {
        self.positions.as_ref().map(Buffer::view)
    }

    /// The keys, as a buffer.
    pub fn into_keys(self) -> Buffer<K> {
        self.keys
    }

    /// The keys and their positions, as buffers.
    pub fn into_parts(self) -> (Buffer<K>, Option<Buffer<u32>>) {
        (self.keys, self.positions)
    }
}

/// A checked selection: `k <= row_len`, and the keys are `rows` whole rows.
#[derive(Clone, Copy)]
struct Selection<'a, K: Key> {
    keys: View<'a, K>,
    rows: usize,
    row_len: u32,
    k: u32,
    largest: bool,
}

impl<'a, K: Key> Selection<'a, K> {
    fn new(keys: View<'a, K>, row_len: usize, options: &TopKOptions) -> Result<Self> {
        let len = keys.len();
        if !len.is_multiple_of(row_len) {
            return Err(Error::invalid(
                "row_len",
                format!("is {row_len}, but must divide the {len} keys into whole rows"),
            ));
        }
        let (rows, k) = (len.checked_div(row_len).unwrap_or(0), options.k.min(row_len));
        let row_len = u32::try_from(row_len).map_err(|_| {
            Error::invalid("row_len", format!("is {row_len}, but the most is {}; split the rows", u32::MAX))
        })?;
        Ok(Self { keys, rows, row_len, k: k as u32, largest: options.largest })
    }

    fn results(&self) -> usize {
        self.rows * self.k as usize
    }
}

/// Selects the best `min(k, row_len)` keys of each row of `row_len`, sorted, with ties to the lower position.
///
/// On a GPU, a `k` of up to 1,024 takes one launch and no scratch memory. A larger one sorts all the keys.
///
/// ```
/// # use warpline_sort::{Buffer, Device, Resources, TopKOptions, top_k};
/// let res = Resources::new(&Device::from_env()?)?;
/// let scores = Buffer::from_host(&res, &[3u32, 2, 3, 2, 1, 1])?;
/// let best = top_k(&res, scores.view(), 6, &TopKOptions::largest(2))?;
/// assert_eq!(best.keys().to_vec(&res)?, [3, 3]);
/// assert_eq!(best.positions().unwrap().to_vec(&res)?, [0, 2]);
/// # Ok::<(), warpline_sort::Error>(())
/// ```
pub fn top_k<K: Key>(res: &Resources, keys: View<'_, K>, row_len: usize, options: &TopKOptions) -> Result<TopK<K>> {
    let results = Selection::new(keys, row_len, options)?.results();
    let mut best = Buffer::scratch(res, results)?;
    let mut positions = options.positions.then(|| Buffer::scratch(res, results)).transpose()?;
    top_k_into(res, keys, row_len, best.view_mut(), positions.as_mut().map(Buffer::view_mut), options)?;
    Ok(TopK { keys: best, positions })
}

/// [`top_k`] into outputs of `min(k, row_len)` elements for each row. It writes positions if given a place.
pub fn top_k_into<K: Key>(
    res: &Resources,
    keys: View<'_, K>,
    row_len: usize,
    keys_out: ViewMut<'_, K>,
    positions_out: Option<ViewMut<'_, u32>>,
    options: &TopKOptions,
) -> Result<()> {
    let _span = tracing::debug_span!("top_k", len = keys.len(), row_len).entered();
    let selection = Selection::new(keys, row_len, options)?;
    check_len("keys_out", keys_out.len(), selection.results())?;
    if let Some(positions_out) = &positions_out {
        check_len("positions_out", positions_out.len(), selection.results())?;
    }
    if selection.results() == 0 {
        return Ok(());
    }
    match res.backend() {
        Backend::Cpu(cpu) => cpu::top_k(cpu, selection, keys_out, positions_out),
        Backend::Cuda(gpu) => cuda::top_k(res, gpu, selection, keys_out, positions_out),
    }
}
