//! The transpose, which is also CSR to CSC: swapping rows and columns.

mod cpu;
mod cuda;
mod plan;

pub use plan::TransposePlan;
use warpline_device::Backend;

use crate::{Buffer, Csr, Index, Pattern, Real, Resources, Result, Scratch, View};

pub(crate) static KERNELS: crate::Kernels = &[&cuda::COUNT_TILE_DIGITS, &cuda::MOVE_ENTRIES];

/// The transpose, sorted and merged. To transpose matrices with the same pattern again, keep a [`TransposePlan`].
///
/// It does not wait for the GPU if the pattern [is canonical](Pattern::is_canonical), and otherwise waits once. On a
/// GPU, scratch memory is three indices and a value for each entry.
///
/// ```
/// # use warpline_sparse::{Csr, Device, Resources, transpose};
/// let res = Resources::new(&Device::from_env()?)?;
/// let matrix = Csr::from_host(&res, &[0u32, 2, 3], &[0, 2, 0], &[1f32, 2.0, 3.0], 3)?;
/// assert_eq!(transpose(&res, &matrix)?.to_dense(&res)?.to_vec(&res)?, [1.0, 3.0, 0.0, 0.0, 2.0, 0.0]);
/// # Ok::<(), warpline_sparse::Error>(())
/// ```
pub fn transpose<T: Real, I: Index>(res: &Resources, matrix: &Csr<T, I>) -> Result<Csr<T, I>> {
    let (pattern, values) = (matrix.pattern(), matrix.values());
    if !pattern.is_canonical() {
        return TransposePlan::new(res, pattern)?.run(res, matrix);
    }
    let (pattern, values) = match T::WIDE {
        0 => move_entries::<I, u32>(res, pattern, Some(values.cast())).map(|(to, words)| (to, words.into_cast())),
        _ => move_entries::<I, u64>(res, pattern, Some(values.cast())).map(|(to, words)| (to, words.into_cast())),
    }?;
    Csr::new(pattern, values)
}

/// A transpose that merges nothing: each row of the result has its entries in their order in `matrix`. Does not wait.
#[doc(hidden)]
pub fn transpose_entries(res: &Resources, matrix: &Csr<u32>) -> Result<Csr<u32>> {
    let (pattern, values) = move_entries(res, matrix.pattern(), Some(matrix.values()))?;
    Csr::new(pattern, values)
}

/// The arrays of the result.
struct Transposed<I: Index, W: Index> {
    offsets: Buffer<I>,
    columns: Buffer<I>,
    words: Buffer<W>,
}

impl<I: Index, W: Index> Transposed<I, W> {
    fn scratch(res: &Resources, offsets: Buffer<I>, entries: usize) -> Result<Self> {
        Ok(Self { offsets, columns: Buffer::scratch(res, entries)?, words: Buffer::scratch(res, entries)? })
    }
}

/// Sorts the entries stably by column, each with its word of `words`, or else with its position.
fn move_entries<I: Index, W: Index>(
    res: &Resources,
    pattern: &Pattern<I>,
    words: Option<View<'_, W>>,
) -> Result<(Pattern<I>, Buffer<W>)> {
    let _span = tracing::debug_span!("transpose", entries = pattern.entries()).entered();
    let zeros = Buffer::filled(res, pattern.column_count().saturating_add(1), I::default())?;
    let out = match res.backend() {
        _ if pattern.entries() == 0 => Transposed::scratch(res, zeros, 0),
        Backend::Cpu(cpu) => cpu::transpose(res, cpu, pattern, words, zeros),
        Backend::Cuda(gpu) => cuda::transpose(res, gpu, pattern, words, zeros),
    }?;
    let (width, canonical) = (pattern.rows(), pattern.is_canonical());
    // SAFETY: The offsets are the running counts of a valid pattern's columns, and the columns are its row numbers, in
    // order. They repeat only where it has duplicates.
    Ok((unsafe { Pattern::new_unchecked(out.offsets, out.columns, width, canonical, usize::MAX) }, out.words))
}
