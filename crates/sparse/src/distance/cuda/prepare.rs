//! The rows' statistics, and the index.

use warpline_device::{Gpu, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::distance as source;

use super::{BY_TYPE, warp_for_each};
use crate::distance::{index::InvertedIndex, statistics::WithStatistics};
use crate::{Buffer, Index, Metric, Real, Resources, Result, ViewMut, thread_for_each};

kernel_params! {
    pub(crate) struct RowStatisticsParams<'a> {
        offsets: In<'a, u8>,
        values: In<'a, u8>,
        statistics: Out<'a, f64>,
        ranks: Out<'a, u8>,
        fault: Out<'a, u64>,
        rows: u64,
        width: f64,
        power: f64,
        metric: u32,
        wide: u32,
    }
}

kernel_params! {
    pub(crate) struct BuildIndexParams<'a> {
        offsets: In<'a, u8>,
        columns: In<'a, u8>,
        values: In<'a, u8>,
        statistics: In<'a, f64>,
        ranks: In<'a, u8>,
        slots: Out<'a, u64>,
        tags: Out<'a, u16>,
        weights: Out<'a, u8>,
        cursor: Out<'a, u64>,
        rows: u64,
        entries: u64,
        slot_count: u64,
        metric: u32,
        wide: u32,
        step: u32,
    }
}

kernel_params! {
    pub(crate) struct SpreadParams<'a> {
        slots: In<'a, u64>,
        tags: Out<'a, u16>,
        weights: Out<'a, u8>,
        slot_count: u64,
    }
}

pub(crate) static SPREAD_POSTINGS: Kernel<SpreadParams<'static>> =
    Kernel::new(&source::SPREAD_POSTINGS, "spread_postings").with_variants(BY_TYPE);
pub(crate) static ROW_STATISTICS: Kernel<RowStatisticsParams<'static>> =
    Kernel::new(&source::ROW_STATISTICS, "row_statistics").with_variants(BY_TYPE);
pub(crate) static BUILD_INDEX: Kernel<BuildIndexParams<'static>> =
    Kernel::new(&source::BUILD_INDEX, "build_index").with_variants(BY_TYPE);

pub(in crate::distance) fn row_statistics<T: Real, I: Index>(
    gpu: &Gpu,
    side: &mut WithStatistics<'_, T, I>,
    metric: Metric,
    fault: ViewMut<'_, u64>,
) -> Result<()> {
    let matrix = &side.matrix;
    let params = RowStatisticsParams {
        offsets: matrix.pattern().offsets().cast().read(gpu)?,
        values: matrix.values().cast().read(gpu)?,
        statistics: side.statistics.write(gpu)?,
        ranks: side.ranks.write(gpu)?,
        fault: fault.write(gpu)?,
        rows: matrix.rows() as u64,
        width: matrix.column_count() as f64,
        power: metric.parameter(),
        metric: metric.code(),
        wide: I::WIDE as u32,
    };
    // SAFETY: The pattern is valid. Each warp writes its own row's position in each of the metric's planes, and for
    // Chebyshev, which has a rank for each entry, those of its own entries.
    unsafe { gpu.launch(&ROW_STATISTICS, T::WIDE, warp_for_each(matrix.rows()), params) }
}

pub(in crate::distance) fn build_index<T: Real, I: Index>(
    res: &Resources,
    gpu: &Gpu,
    side: &WithStatistics<'_, T, I>,
    metric: Metric,
    index: &mut InvertedIndex<T>,
) -> Result<()> {
    let (matrix, slot_count) = (&side.matrix, index.slots.len());
    let mut cursor = Buffer::filled(res, 1, 0u64)?;
    for (step, threads) in [(0, matrix.entries()), (1, slot_count), (2, matrix.entries())] {
        let params = BuildIndexParams {
            offsets: matrix.pattern().offsets().cast().read(gpu)?,
            columns: matrix.pattern().columns().cast().read(gpu)?,
            values: matrix.values().cast().read(gpu)?,
            statistics: side.statistics.read(gpu)?,
            ranks: side.ranks.read(gpu)?,
            slots: index.slots.view_mut().cast().write(gpu)?,
            tags: index.tags.write(gpu)?,
            weights: index.weights.view_mut().cast().write(gpu)?,
            cursor: cursor.write(gpu)?,
            rows: matrix.rows() as u64,
            entries: matrix.entries() as u64,
            slot_count: slot_count as u64,
            metric: metric.code(),
            wide: I::WIDE as u32,
            step,
        };
        // SAFETY: Each chunk has more slots than entries, so a search ends among them. The spans add up to at most the
        // entries, and the pattern is canonical, so none is longer than a chunk. A block has the kernel's 8 warps.
        unsafe { gpu.launch(&BUILD_INDEX, T::WIDE, thread_for_each(threads), params) }?;
    }
    let params = SpreadParams {
        slots: index.slots.view().cast().read(gpu)?,
        tags: index.tags.write(gpu)?,
        weights: index.weights.view_mut().cast().write(gpu)?,
        slot_count: slot_count as u64,
    };
    // SAFETY: The index is complete, and each warp only reorders the postings of its own slots. A block has 4 warps.
    unsafe { gpu.launch(&SPREAD_POSTINGS, T::WIDE, warp_for_each(slot_count.div_ceil(32)), params) }
}
