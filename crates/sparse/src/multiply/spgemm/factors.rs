//! The two patterns of a product, with the columns of B as 32-bit numbers that are not much sparser than its entries.

use rayon::prelude::*;
use warpline_device::{Backend, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::multiply as source;
use warpline_sort::{SortParams, sort_keys, unique};

use crate::matrix::{IndexOp, bits_for, map};
use crate::multiply::check_shapes;
use crate::{Buffer, Error, Index, Pattern, Resources, Result, Scratch, View, thread_for_each};

kernel_params! {
    pub(crate) struct RankColumnsParams<'a> {
        columns: In<'a, u8>,
        used: In<'a, u8>,
        ranks: Out<'a, u32>,
        n: u64,
        used_count: u64,
        wide: u32,
    }
}

pub(crate) static RANK_COLUMNS: Kernel<RankColumnsParams<'static>> = Kernel::new(&source::RANK_COLUMNS, "rank_columns");

/// A width that is never worth renumbering. A CPU's thread keeps 16 bytes for each column, a GPU's block one bit.
const NARROW_ON_CPU: usize = 1 << 16;
const NARROW_ON_GPU: usize = 1 << 22;

#[derive(Debug)]
pub(super) struct Factors<I: Index> {
    /// Both are canonical.
    pub a: Pattern<I>,
    pub b: Pattern<I>,
    /// Every number of a column is below this, which is at most `u32::MAX`.
    pub width: usize,
    /// The number of each entry's column. `None` if the pattern's own columns will do.
    numbers: Option<Buffer<u32>>,
    /// The column of each number. `None` if the two are equal.
    pub used: Option<Buffer<I>>,
}

pub(super) fn check_factors<I: Index>(a: &Pattern<I>, b: &Pattern<I>) -> Result<()> {
    check_shapes((a.rows(), a.column_count()), "b", (b.rows(), b.column_count()))
}

impl<I: Index> Factors<I> {
    /// The patterns must be canonical, and have passed [`check_factors`].
    pub fn new(res: &Resources, a: Pattern<I>, b: Pattern<I>) -> Result<Self> {
        let narrow = if res.device().is_gpu() { NARROW_ON_GPU } else { NARROW_ON_CPU };
        let width = b.column_count();
        if width <= (2 * b.entries()).clamp(narrow, u32::MAX as usize) {
            let numbers = (I::WIDE == 1).then(|| map(res, b.columns(), IndexOp::Minus, 0)).transpose()?;
            return Ok(Self { a, b, width, numbers, used: None });
        }
        let used = distinct(res, b.columns().to_buffer(res)?, bits_for(width))?;
        if used.len() > u32::MAX as usize {
            let problem = format!("has entries in {} columns, but a product allows {}", used.len(), u32::MAX);
            return Err(Error::invalid("b", problem + "; multiply by some of its columns at a time"));
        }
        let numbers = Some(ranks(res, b.columns(), used.view())?);
        Ok(Self { a, b, width: used.len(), numbers, used: Some(used) })
    }

    /// The number of the column of each entry of B. They rise as the columns do.
    pub fn b_columns(&self) -> View<'_, u32> {
        self.numbers.as_ref().map_or_else(|| self.b.columns().cast(), Buffer::view)
    }

    pub fn is_renumbered(&self) -> bool {
        self.numbers.is_some()
    }
}

/// Each of `keys` once, rising. They have at most `bits` bits. Waits.
pub(super) fn distinct<I: Index>(res: &Resources, mut keys: Buffer<I>, bits: u32) -> Result<Buffer<I>> {
    sort_keys(res, keys.view_mut(), &SortParams::new().key_bits(bits))?;
    unique(res, keys.view())
}

/// The position of each of `columns` in `used`.
fn ranks<I: Index>(res: &Resources, columns: View<'_, I>, used: View<'_, I>) -> Result<Buffer<u32>> {
    let mut ranks = Buffer::scratch(res, columns.len())?;
    match res.backend() {
        Backend::Cpu(cpu) => {
            let (used, each) = (used.host(cpu)?, ranks.host_mut(cpu)?.par_iter_mut().zip(columns.host(cpu)?));
            cpu.install(|| each.for_each(|(rank, column)| *rank = used.partition_point(|used| used < column) as u32));
        }
        Backend::Cuda(gpu) => {
            let params = RankColumnsParams {
                columns: columns.cast().read(gpu)?,
                used: used.cast().read(gpu)?,
                ranks: ranks.write(gpu)?,
                n: columns.len() as u64,
                used_count: used.len() as u64,
                wide: I::WIDE as u32,
            };
            // SAFETY: The counts are the arrays' lengths, and each thread writes its own rank.
            unsafe { gpu.launch(&RANK_COLUMNS, 0, thread_for_each(columns.len()), params) }?;
        }
    }
    Ok(ranks)
}
