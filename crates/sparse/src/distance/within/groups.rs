//! The connected components of "within this distance".

use warpline_device::Backend;

use super::{Tile, WithinParams, distinct::Distinct};
use crate::distance::{cpu, cuda, tiles::Tiles};
use crate::{Buffer, Csr, Index, Real, Resources, Result, UnionFind};

/// Each row's group, named by its first row. Two rows share a group if a chain of rows within the distance joins them.
///
/// A row with none near it is its own group. For `kl`, either direction joins a pair. Pairs are joined as they are found
/// and never stored, so memory does not depend on their number: it is 12 bytes for each row, [a
/// tile](WithinParams::tile_bytes), and what [`PreparedDistances::new`](crate::PreparedDistances::new) takes. It fails
/// as that does. It reports progress after each tile, and can be cancelled there.
///
/// It first waits for a copy of the matrix on the host. If over an eighth of the rows repeat another, only the distinct
/// ones are measured against the matrix, and the device holds those twice.
///
/// ```
/// # use warpline_sparse::{Csr, Device, Metric, Resources, WithinParams, group_rows};
/// let res = Resources::new(&Device::from_env()?)?;
/// let matrix = Csr::from_host(&res, &[0u32, 1, 2, 3, 4], &[0; 4], &[1f32, 9.0, 3.0, 2.0], 1)?;
/// let groups = group_rows(&res, &matrix, &WithinParams::new(Metric::Euclidean, 1.0))?;
/// assert_eq!(groups.to_vec(&res)?, [0, 1, 0, 0]);
/// # Ok::<(), warpline_sparse::Error>(())
/// ```
pub fn group_rows<T: Real, I: Index>(
    res: &Resources,
    matrix: &Csr<T, I>,
    params: &WithinParams,
) -> Result<Buffer<u32>> {
    let (rows, radius) = (matrix.rows(), WithinParams { skip_self: false, ..*params }.radius()?);
    let _span = tracing::debug_span!("group_rows", rows).entered();
    let mut sets = UnionFind::new(res, rows)?;
    let distinct = Distinct::new(res, matrix)?;
    let queries = distinct.queries.as_ref().unwrap_or(matrix);
    let mut tiles = Tiles::new(res, queries, matrix, params.metric, params.tile_bytes)?;
    for batch in tiles.batches(0) {
        let tile = Tile { cells: tiles.compute(res, &batch)?, rows, first_query: batch.start, radius };
        let query_rows = distinct.rows.slice(batch.clone());
        match res.backend() {
            Backend::Cpu(cpu) => cpu::within::join(cpu, &tile, query_rows, &mut sets),
            // SAFETY: Each query has its row of the matrix, and the sets were made for those rows.
            Backend::Cuda(gpu) => unsafe { cuda::within::join(gpu, &tile, query_rows, &mut sets) },
        }?;
        res.report("groups", batch.end, queries.rows())?;
    }
    sets.into_roots(res)
}
