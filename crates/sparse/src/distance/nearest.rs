//! Exact k nearest neighbours: the nearest rows to each query, a tile of distances at a time.

use std::ops::Range;

use warpline_sort::{TopKParams, top_k_into};

use super::tiles::{Tiles, check_ids};
use super::{Metric, cells, check_cells, drop_self};
use crate::matrix::{IndexOp, check_fits, map};
use crate::{Buffer, Csr, Index, Pattern, Real, Resources, Result, Scratch, View, ViewMut};

/// Which rows [`nearest_rows`] finds.
#[derive(Clone, Copy, Debug)]
pub struct NearestParams {
    metric: Metric,
    k: usize,
    skip_self: bool,
    tile_bytes: Option<usize>,
}

impl NearestParams {
    /// The `k` nearest rows, or all if there are fewer.
    pub fn new(metric: Metric, k: usize) -> Self {
        Self { metric, k, skip_self: false, tile_bytes: None }
    }

    /// Query `i` never finds row `i`, though it finds that row's copies. This is for a matrix against itself.
    #[must_use]
    pub fn skip_self(self) -> Self {
        Self { skip_self: true, ..self }
    }

    /// The most bytes of distances to hold at once, though never less than one query's. It changes no result.
    ///
    /// The default is 512 MiB on a GPU, and 8 MiB for each thread on a CPU, or a quarter of the memory limit if that is
    /// less.
    #[must_use]
    pub fn tile_bytes(self, bytes: usize) -> Self {
        Self { tile_bytes: Some(bytes), ..self }
    }

    /// The hits of each query among this many rows.
    fn hits(&self, rows: usize) -> usize {
        self.k.min(rows.saturating_sub(self.skip_self.into()))
    }
}

/// What [`nearest_rows`] found: the same number of hits for each query, nearest first.
#[derive(Debug)]
pub struct NearestRows<T: Real> {
    queries: usize,
    rows: usize,
    k: usize,
    ids: Buffer<u32>,
    distances: Buffer<T>,
}

impl<T: Real> NearestRows<T> {
    /// The hits of each query: the k that was asked for, or all the rows that a query can find.
    pub fn k(&self) -> usize {
        self.k
    }

    /// Each hit's row, query after query.
    pub fn ids(&self) -> View<'_, u32> {
        self.ids.view()
    }

    /// Each hit's distance.
    pub fn distances(&self) -> View<'_, T> {
        self.distances.view()
    }

    /// The rows and the distances, as buffers.
    pub fn into_parts(self) -> (Buffer<u32>, Buffer<T>) {
        (self.ids, self.distances)
    }

    /// The graph of the hits: a row for each query, and a column for each row of the matrix. Waits for the device.
    ///
    /// A row's entries stay nearest first, as scikit-learn takes precomputed neighbours, and a distance of 0 is stored.
    ///
    /// ```
    /// # use warpline_sparse::{Csr, Device, Metric, NearestParams, Resources, nearest_rows};
    /// let res = Resources::new(&Device::from_env()?)?;
    /// let matrix = Csr::from_host(&res, &[0u32, 1, 2, 3], &[0, 0, 0], &[1f32, 5.0, 1.0], 1)?;
    /// let params = NearestParams::new(Metric::Euclidean, 1).skip_self();
    /// let graph: Csr<f32> = nearest_rows(&res, &matrix, &matrix, &params)?.into_csr(&res)?;
    /// assert_eq!(graph.pattern().columns().to_vec(&res)?, [2, 0, 0]);
    /// assert_eq!(graph.values().to_vec(&res)?, [0.0, 4.0, 0.0]);
    /// # Ok::<(), warpline_sparse::Error>(())
    /// ```
    pub fn into_csr<I: Index>(self, res: &Resources) -> Result<Csr<T, I>> {
        check_fits::<I>("the number of hits", self.ids.len())?;
        let offsets: Vec<_> = (0..=self.queries).map(|query| I::from_usize(query * self.k)).collect();
        let columns = if I::WIDE == 0 { self.ids.into_cast() } else { map(res, self.ids(), IndexOp::Minus, 0)? };
        Csr::new(Pattern::new(res, Buffer::from_host(res, &offsets)?, columns, self.rows)?, self.distances)
    }

    fn unwritten(res: &Resources, queries: usize, rows: usize, k: usize) -> Result<Self> {
        let len = cells(queries, k)?;
        Ok(Self { queries, rows, k, ids: Buffer::scratch(res, len)?, distances: Buffer::scratch(res, len)? })
    }

    fn hits_mut(&mut self) -> Hits<'_, T> {
        Hits { k: self.k, ids: self.ids.view_mut(), distances: self.distances.view_mut() }
    }
}

/// Room for `k` hits of each query.
struct Hits<'a, T: Real> {
    k: usize,
    ids: ViewMut<'a, u32>,
    distances: ViewMut<'a, T>,
}

impl<T: Real> Hits<'_, T> {
    fn of_queries(&mut self, queries: Range<usize>) -> Hits<'_, T> {
        let range = queries.start * self.k..queries.end * self.k;
        Hits { k: self.k, ids: self.ids.slice_mut(range.clone()), distances: self.distances.slice_mut(range) }
    }

    fn select(&mut self, res: &Resources, tile: View<'_, T>, rows: usize, metric: Metric) -> Result<()> {
        let best = if metric == Metric::Dot { TopKParams::largest(self.k) } else { TopKParams::smallest(self.k) };
        top_k_into(res, tile, rows, self.distances.reborrow(), Some(self.ids.reborrow()), &best)
    }
}

/// The nearest rows of `matrix` to each row of `queries`, with ties to the lower row. For `dot`, the largest come first.
///
/// The distances are those of [`pairwise_distances`](crate::pairwise_distances), but only [a
/// tile](NearestParams::tile_bytes) of them is held at once. Otherwise it waits, fails and takes memory as
/// [`PreparedDistances::new`](crate::PreparedDistances::new) does. It reports progress after each tile, and can be cancelled there.
///
/// ```
/// # use warpline_sparse::{Csr, Device, Metric, NearestParams, Resources, nearest_rows};
/// // 1 0
/// // 0 5
/// // 2 0
/// let res = Resources::new(&Device::from_env()?)?;
/// let matrix = Csr::from_host(&res, &[0u32, 1, 2, 3], &[0, 1, 0], &[1f32, 5.0, 2.0], 2)?;
/// let nearest = nearest_rows(&res, &matrix, &matrix, &NearestParams::new(Metric::Manhattan, 1).skip_self())?;
/// assert_eq!(nearest.ids().to_vec(&res)?, [2, 0, 0]);
/// assert_eq!(nearest.distances().to_vec(&res)?, [1.0, 6.0, 1.0]);
/// # Ok::<(), warpline_sparse::Error>(())
/// ```
pub fn nearest_rows<T: Real, I: Index>(
    res: &Resources,
    queries: &Csr<T, I>,
    matrix: &Csr<T, I>,
    params: &NearestParams,
) -> Result<NearestRows<T>> {
    let mut nearest = NearestRows::unwritten(res, queries.rows(), matrix.rows(), params.hits(matrix.rows()))?;
    nearest_rows_into(res, queries, matrix, nearest.ids.view_mut(), nearest.distances.view_mut(), params)?;
    Ok(nearest)
}

/// [`nearest_rows`] into outputs that have [`NearestRows::k`] elements for each query.
///
/// If it is cancelled, the outputs hold the hits of the queries that were reported done.
pub fn nearest_rows_into<T: Real, I: Index>(
    res: &Resources,
    queries: &Csr<T, I>,
    matrix: &Csr<T, I>,
    ids: ViewMut<'_, u32>,
    distances: ViewMut<'_, T>,
    params: &NearestParams,
) -> Result<()> {
    let (count, rows, k) = (queries.rows(), matrix.rows(), params.hits(matrix.rows()));
    let _span = tracing::debug_span!("nearest_rows", queries = count, rows, k).entered();
    check_ids(rows)?;
    check_cells("ids", ids.len(), count, k)?;
    check_cells("distances", distances.len(), count, k)?;
    let mut tiles = Tiles::new(res, queries, matrix, params.metric, params.tile_bytes)?;
    if ids.is_empty() {
        return Ok(());
    }
    // The query is taken out after the selection, since no distance put in its place would be sure to lose every tie.
    let mut with_self = params.skip_self.then(|| NearestRows::unwritten(res, tiles.step, rows, k + 1)).transpose()?;
    let mut all = Hits { k, ids, distances };
    for batch in tiles.batches(0) {
        let (tile, mut out) = (tiles.compute(res, &batch)?, all.of_queries(batch.clone()));
        if let Some(mut room) = with_self.as_mut().map(NearestRows::hits_mut) {
            let mut found = room.of_queries(0..batch.len());
            found.select(res, tile, rows, params.metric)?;
            drop_self(res, batch.start, k, found.ids.view(), found.distances.view(), out.ids, out.distances)?;
        } else {
            out.select(res, tile, rows, params.metric)?;
        }
        res.report("nearest rows", batch.end, count)?;
    }
    Ok(())
}
