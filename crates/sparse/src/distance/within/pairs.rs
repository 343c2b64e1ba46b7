//! All the pairs within a distance, as a matrix.

use warpline_device::Backend;
use warpline_sort::{Offsets, SortParams, exclusive_sum, segmented_sort_pairs};

use super::{Tile, WithinParams};
use crate::distance::{Metric, cpu, cuda, tiles::Tiles};
use crate::matrix::check_fits;
use crate::{Buffer, Csr, Error, Index, Pattern, Real, Resources, Result, Scratch};

/// Every row of `matrix` within a distance of each row of `queries`, however many there are.
///
/// The result has a row for each query and a column for each row of `matrix`, and its values are those of
/// [`pairwise_distances`](crate::pairwise_distances). A distance of 0 is stored. A row's entries come nearest first, with
/// ties to the lower column, as scikit-learn takes precomputed neighbours; [`Csr::canonical`] sorts them by column.
///
/// It holds [a tile](WithinParams::tile_bytes) of distances at a time, waits for each, reports progress, and can be
/// cancelled there. A result of over a quarter of a tile is counted before it is stored, which takes up to twice the
/// time. If it cannot fit, that gives [`Error::ResultTooLarge`] with its size. Otherwise this fails and takes memory as
/// [`PreparedDistances::new`](crate::PreparedDistances::new) does.
///
/// ```
/// # use warpline_sparse::{Csr, Device, Metric, Resources, WithinParams, rows_within};
/// let res = Resources::new(&Device::from_env()?)?;
/// let matrix = Csr::from_host(&res, &[0u32, 1, 2, 3, 4], &[0; 4], &[1f32, 3.0, 1.0, 9.0], 1)?;
/// let near = rows_within(&res, &matrix, &matrix, &WithinParams::new(Metric::Euclidean, 2.0).skip_self())?;
/// assert_eq!(near.pattern().offsets().to_vec(&res)?, [0, 2, 4, 6, 6]);
/// assert_eq!(near.pattern().columns().to_vec(&res)?, [2, 1, 0, 2, 0, 1]);
/// assert_eq!(near.values().to_vec(&res)?, [0.0, 2.0, 2.0, 2.0, 0.0, 2.0]);
/// # Ok::<(), warpline_sparse::Error>(())
/// ```
pub fn rows_within<T: Real, I: Index>(
    res: &Resources,
    queries: &Csr<T, I>,
    matrix: &Csr<T, I>,
    params: &WithinParams,
) -> Result<Csr<T, I>> {
    let (count, rows, radius) = (queries.rows(), matrix.rows(), params.radius()?);
    let _span = tracing::debug_span!("rows_within", queries = count, rows).entered();
    let mut tiles = Tiles::new(res, queries, matrix, params.metric, params.tile_bytes)?;
    let mut pairs = Pairs::new(res, params.metric)?;

    // Count every tile's hits, and keep them for as long as they are few.
    let (few, mut kept_queries) = (tiles.budget / 4 / Pairs::<T, I>::BYTES, 0);
    let (mut offsets, mut total) = (vec![I::from_usize(0); count + 1], 0);
    for batch in tiles.batches(0) {
        let tile = Tile { cells: tiles.compute(res, &batch)?, rows, first_query: batch.start, radius };
        let counted = Counted::new(res, tile)?;
        for (offset, &start) in offsets[batch.start..].iter_mut().zip(&counted.line_starts) {
            *offset = I::from_usize(total + start as usize);
        }
        total += counted.hits();
        if total <= few {
            pairs.append(res, &counted)?;
            kept_queries = batch.end;
        }
        res.report("rows within", batch.end, count)?;
    }

    pairs.reserve_all(res, total)?;
    for batch in tiles.batches(kept_queries) {
        let tile = Tile { cells: tiles.compute(res, &batch)?, rows, first_query: batch.start, radius };
        pairs.append(res, &Counted::new(res, tile)?)?;
        res.report("storing rows within", batch.end, count)?;
    }
    Csr::new(Pattern::new(res, Buffer::from_host(res, &offsets)?, pairs.columns, rows)?, pairs.values)
}

/// A tile, and where its hits start among their own. Each list ends with their number.
struct Counted<'a, T: Real> {
    tile: Tile<'a, T>,
    slice_starts: Buffer<u64>,
    line_starts: Vec<u64>,
}

impl<'a, T: Real> Counted<'a, T> {
    fn new(res: &Resources, tile: Tile<'a, T>) -> Result<Self> {
        let mut counts = Buffer::filled(res, tile.slices() + 1, 0)?;
        match res.backend() {
            Backend::Cpu(cpu) => cpu::within::count(cpu, &tile, counts.slice_mut(..tile.slices())),
            Backend::Cuda(gpu) => cuda::within::count(gpu, &tile, counts.slice_mut(..tile.slices())),
        }?;
        let slice_starts = exclusive_sum(res, counts.view())?;
        let line_starts = slice_starts.to_vec(res)?.into_iter().step_by(tile.slices_per_line()).collect();
        Ok(Self { tile, slice_starts, line_starts })
    }

    fn hits(&self) -> usize {
        self.line_starts.last().map_or(0, |&hits| hits as usize)
    }
}

/// The entries of the result so far.
struct Pairs<T: Real, I: Index> {
    columns: Buffer<I>,
    values: Buffer<T>,
    nearest_first: SortParams,
}

impl<T: Real, I: Index> Pairs<T, I> {
    const BYTES: usize = size_of::<T>() + size_of::<I>();

    fn new(res: &Resources, metric: Metric) -> Result<Self> {
        let nearest_first = if metric == Metric::Dot { SortParams::new().descending() } else { SortParams::new() };
        Ok(Self { columns: Buffer::with_capacity(res, 0)?, values: Buffer::with_capacity(res, 0)?, nearest_first })
    }

    fn reserve_all(&mut self, res: &Resources, entries: usize) -> Result<()> {
        let (more, bytes) = (entries - self.columns.len(), entries.saturating_mul(Self::BYTES));
        let mut reserve = || {
            if !res.device().is_gpu() {
                // Linux may grant each array though it cannot hold both, but refuses one block that is too large.
                Buffer::<u8>::with_capacity(res, more.saturating_mul(Self::BYTES))?;
            }
            self.columns.reserve(res, more)?;
            self.values.reserve(res, more)
        };
        let remedy = "narrow the distance, ask for groups or for the k nearest, or allow more memory";
        match reserve() {
            Ok(()) => check_fits::<I>("the number of pairs within the distance", entries),
            Err(Error::OutOfMemory { .. }) => Err(Error::result_too_large(entries, bytes, remedy)),
            Err(other) => Err(other),
        }
    }

    fn append(&mut self, res: &Resources, counted: &Counted<'_, T>) -> Result<()> {
        let (tile, starts, hits) = (&counted.tile, counted.slice_starts.view(), counted.hits());
        if hits == 0 {
            return Ok(());
        }
        let (mut columns, mut values) = (Buffer::<I>::scratch(res, hits)?, Buffer::scratch(res, hits)?);
        match res.backend() {
            Backend::Cpu(cpu) => cpu::within::write(cpu, tile, starts, columns.view_mut(), values.view_mut()),
            // SAFETY: The starts were counted from this tile, and both outputs have room for their total.
            Backend::Cuda(gpu) => unsafe {
                cuda::within::write(gpu, tile, starts, columns.view_mut(), values.view_mut())
            },
        }?;
        let line_starts = Buffer::from_host(res, &counted.line_starts)?;
        let lines = Offsets::new(res, line_starts.view())?;
        segmented_sort_pairs(res, values.view_mut(), columns.view_mut(), lines, &self.nearest_first)?;
        self.columns.extend_from(res, columns.view())?;
        self.values.extend_from(res, values.view())
    }
}
