//! Exact and graph nearest-neighbour search, on a GPU or a CPU.
//!
//! Ask for a recall, and the index picks the quickest way to reach it.
//!
//! ```
//! use warpline_ann::{BuildParams, Device, Index, Matrix, Metric, Resources, SearchParams};
//!
//! let res = Resources::new(&Device::auto()?)?;
//! let base = Matrix::from_host(&res, &[0.0f32, 0.0, 1.0, 0.0, 5.0, 5.0], 2)?;
//! let index = Index::build(&res, &base, &BuildParams::new(Metric::L2))?;
//!
//! let queries = Matrix::from_host(&res, &[4.0f32, 5.0], 2)?;
//! let hits = index.search(&res, &queries, &SearchParams::new(2).recall(0.95))?;
//! assert_eq!(hits.ids().to_vec(&res)?, [2, 1]);
//! assert_eq!(hits.distances().to_vec(&res)?, [1.0, 34.0]);
//! # Ok::<(), warpline_ann::Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | Build | [`Index::build`], [`BuildParams`], [`IndexBuilder`] |
//! | Search a batch | [`Index::search`], [`SearchParams`], [`Filter`] |
//! | Serve single queries | [`Index::search_one`], [`Searcher`] |
//! | Inspect | [`Index::stats`] |
//! | Change | [`Index::add`], [`Index::delete`], [`Index::compact`], [`Index::merge`] |
//! | Save and export | [`Index::save`], [`IndexFile`], [`Index::export_hnswlib`], [`Index::to_parts`] |
//! | Find neighbours and near-duplicates | [`Index::neighbors`], [`Index::search_within`], [`Index::groups`] |
//!
//! The crates beneath, [`warpline_device`], [`warpline_sort`] and [`warpline_sparse`], are re-exported under their names.

mod codes;
mod convert;
mod emit;
mod exact;
mod file;
mod filter;
mod graph;
mod hits;
mod index;
mod keys;
mod merge_hits;
mod metric;
mod names;
mod nearest;
mod neighbors;
mod params;
mod queries;
mod range;
mod recall;
mod rerank;
mod rounding;
mod rows;
mod sample;
mod scratch;
mod searcher;
mod segment;
mod sets;
mod simd;
mod slices;
mod snapshot;
mod survey;
mod tuning;
mod vectors;
mod workers;

pub use file::{FileError, IndexFile};
pub use filter::Filter;
pub use half::bf16;
pub use hits::{Hit, Hits, Method};
pub use index::{Added, AuditStats, Deleted, Index, IndexBuilder, Parts, RowMap, SegmentStats, Stats};
pub use metric::Metric;
pub use names::Names;
pub use neighbors::{Groups, Neighbors, WithinParams};
pub use params::{BuildParams, SearchParams};
pub use queries::{AsQueries, Queries};
use scratch::Scratch;
pub use searcher::{Pending, Searcher, SearcherParams};
pub use vectors::{Element, ElementType};
pub use warpline_device::{Buffer, Device, Error, Matrix, Plain, Resources, Result, View, ViewMut, f16};
pub use warpline_sort::{Bitmap, BitmapBuffer};
pub use warpline_sparse::{Csr, Pattern};
pub use {warpline_device, warpline_sort, warpline_sparse};

/// The threads of a warp.
const WARP: usize = 32;

/// Compiles every kernel of this crate and of those beneath it into `folder`, and returns the number of variants.
///
/// `arch` names the GPU's architecture, such as 90 for sm_90. This needs NVRTC but no GPU. Named in
/// `WARPLINE_KERNEL_CACHE`, the folder spares a program its first compiles, and serves a host that has only the driver.
///
/// ```no_run
/// let variants = warpline_ann::precompile("kernel-cache", 90)?;
/// assert!(variants > 0);
/// # Ok::<(), warpline_ann::Error>(())
/// ```
pub fn precompile(folder: impl AsRef<std::path::Path>, arch: u32) -> Result<usize> {
    warpline_device::precompile(
        &[&warpline_sort::kernels(), &warpline_sparse::kernels(), KERNELS],
        folder.as_ref(),
        arch,
    )
}

/// Locks a mutex even if a thread panicked while holding it. No state here is ever left half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Every kernel that this crate launches.
#[doc(hidden)]
pub static KERNELS: &[&dyn warpline_device::AnyKernel] = &[
    &codes::encode::ENCODE,
    &convert::CONVERT,
    &emit::EMIT,
    &exact::bound::PROVE,
    &exact::redo::SCATTER,
    &graph::check::CHECK_EDGES,
    &graph::copies::COPIES,
    &graph::entries::ENTRIES,
    &graph::groups::GROUP,
    &graph::link::LINK,
    &graph::lists::PLACE,
    &graph::means::MEANS,
    &graph::neighbours::VOTE,
    &graph::nibbles::PACK,
    &graph::prune::PRUNE,
    &graph::resolution::UNRESOLVED,
    &graph::solo::SOLO,
    &graph::walk::shapes::WALK,
    &graph::walk::order::ORDER_WALKS,
    &merge_hits::MERGE_HITS,
    &nearest::cuda::NEAREST,
    &recall::marks::MARKS,
    &rerank::RERANK,
    &segment::selection::MEMBERS,
    &survey::SURVEY,
];
