//! Swapping rows and columns.

mod cpu;
pub(crate) mod cuda;

use warpline_device::Backend;

use crate::{Buffer, Csr, Error, Index, Pattern, Plain, Real, Resources, Result};

pub(crate) static KERNELS: crate::Kernels = &[&cuda::ENTRY_ROWS, &cuda::COUNT_SORTED];

/// The arrays of the result, for a back end to fill.
struct Transposed<T: Plain> {
    offsets: Buffer<u32>,
    columns: Buffer<u32>,
    values: Buffer<T>,
}

/// The transpose, sorted and merged.
pub fn transpose<T: Real, I: Index>(res: &Resources, matrix: &Csr<T, I>) -> Result<Csr<T, I>> {
    crate::matrix::by_host(res, matrix, true)
}

/// The transpose of a matrix whose values have 4 or 8 bytes. Does not wait for the device.
///
/// Each row of the result keeps its entries in their order in `matrix`, so its columns are sorted, and duplicates stay.
/// On a GPU, scratch memory is about 16 bytes for each entry.
#[doc(hidden)]
pub fn transpose_entries<T: Plain>(res: &Resources, matrix: &Csr<T>) -> Result<Csr<T>> {
    let _span = tracing::debug_span!("transpose").entered();
    if !matches!(size_of::<T>(), 4 | 8) {
        return Err(Error::invalid("values", format!("have {} bytes each, but must have 4 or 8", size_of::<T>())));
    }
    let pattern = matrix.pattern();
    let mut out = Transposed {
        offsets: Buffer::scratch(res, pattern.column_count() + 1)?,
        columns: Buffer::scratch(res, pattern.entries())?,
        values: Buffer::scratch(res, pattern.entries())?,
    };
    match res.backend() {
        Backend::Cpu(cpu) => cpu::transpose(res, cpu, matrix, &mut out),
        Backend::Cuda(gpu) => cuda::transpose(res, gpu, matrix, &mut out),
    }?;
    // SAFETY: The offsets are the running counts of a valid pattern's columns, and the columns are its row numbers.
    Csr::new(
        unsafe { Pattern::new_unchecked(out.offsets, out.columns, pattern.rows(), pattern.is_canonical(), usize::MAX) },
        out.values,
    )
}
