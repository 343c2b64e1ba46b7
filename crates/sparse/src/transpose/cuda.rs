//! A stable sort of the entries by column, which costs the same however they are spread over rows and columns.

use warpline_device::{Gpu, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::transpose as source;
use warpline_sort::{SortOptions, exclusive_sum_into, sort_pairs_into};

use super::Transposed;
use crate::{Buffer, Csr, Pattern, Plain, Resources, Result, thread_for_each};

kernel_params! {
    pub(crate) struct EntryRowsParams<'a> {
        offsets: In<'a, u32>,
        rows_out: Out<'a, u32>,
        entries: u32,
        rows: u32,
    }
}

kernel_params! {
    pub(crate) struct CountSortedParams<'a> {
        sorted: In<'a, u32>,
        counts: Out<'a, u32>,
        n: u64,
    }
}

pub(crate) static ENTRY_ROWS: Kernel<EntryRowsParams<'static>> = Kernel::new(&source::ENTRY_ROWS, "entry_rows");
pub(crate) static COUNT_SORTED: Kernel<CountSortedParams<'static>> = Kernel::new(&source::COUNT_SORTED, "count_sorted");

pub(super) fn transpose<T: Plain>(res: &Resources, gpu: &Gpu, matrix: &Csr<T>, out: &mut Transposed<T>) -> Result<()> {
    let pattern = matrix.pattern();
    let options = SortOptions::new().key_bits(pattern.column_count().next_power_of_two().ilog2());
    let mut sorted = Buffer::scratch(res, pattern.entries())?;
    // Two sorts stream through memory, where one sort and a gather would read each value and row at random.
    sort_pairs_into(res, pattern.columns(), matrix.values(), sorted.view_mut(), out.values.view_mut(), &options)?;
    let rows = entry_rows(res, gpu, pattern)?;
    sort_pairs_into(res, pattern.columns(), rows.view(), sorted.view_mut(), out.columns.view_mut(), &options)?;

    let mut counts = Buffer::filled(res, out.offsets.len(), 0)?;
    let params = CountSortedParams { sorted: sorted.read(gpu)?, counts: counts.write(gpu)?, n: sorted.len() as u64 };
    // SAFETY: `sorted` holds the `n` columns of a valid pattern, and `counts` has a place for every column.
    unsafe { gpu.launch(&COUNT_SORTED, 0, thread_for_each(sorted.len()), params) }?;
    exclusive_sum_into(res, counts.view(), out.offsets.view_mut())
}

fn entry_rows(res: &Resources, gpu: &Gpu, pattern: &Pattern) -> Result<Buffer<u32>> {
    let mut rows = Buffer::scratch(res, pattern.entries())?;
    let params = EntryRowsParams {
        offsets: pattern.offsets().read(gpu)?,
        rows_out: rows.write(gpu)?,
        entries: pattern.entries() as u32,
        rows: pattern.rows() as u32,
    };
    // SAFETY: The search reads only offsets below `rows`, and each thread writes its own entry's row.
    unsafe { gpu.launch(&ENTRY_ROWS, 0, thread_for_each(pattern.entries()), params) }?;
    Ok(rows)
}
