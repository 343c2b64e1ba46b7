//! A row's columns are found by a warp with a hash table, or by a block with a bitmap. Its cells are summed in tiles, a
//! warp for each. Rows that those would be slow on have their terms expanded, sorted and compressed (ESC) instead, a
//! slice at a time.
//! No method changes a bit of the result.

pub(crate) mod compress;
pub(crate) mod expand;
pub(crate) mod numeric;
pub(crate) mod symbolic;

use warpline_device::{Gpu, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::multiply as source;
use warpline_sort::exclusive_sum;

use self::expand::SortedRows;
use super::Factors;
use super::pattern::{Product, last_of};
use crate::{Buffer, Index, Real, Resources, Result, Scratch, View, thread_for_each};

kernel_params! {
    pub(crate) struct CountTermsParams<'a> {
        a_offsets: In<'a, u8>,
        a_columns: In<'a, u8>,
        b_offsets: In<'a, u8>,
        b_columns: In<'a, u32>,
        counts: Out<'a, u64>,
        entries: u64,
        wide: u32,
    }
}

pub(crate) static COUNT_TERMS: Kernel<CountTermsParams<'static>> = Kernel::new(&source::COUNT_TERMS, "count_terms");

/// [`Factors`] of any index type, as kernels take them.
#[derive(Clone, Copy)]
pub(super) struct Operands<'a> {
    res: &'a Resources,
    gpu: &'a Gpu,
    a_offsets: In<'a, u8>,
    a_columns: In<'a, u8>,
    b_offsets: In<'a, u8>,
    b_columns: In<'a, u32>,
    wide: u32,
    /// Those of A.
    rows: usize,
    entries: usize,
    width: usize,
}

impl<'a> Operands<'a> {
    pub fn new<I: Index>(res: &'a Resources, gpu: &'a Gpu, factors: &'a Factors<I>) -> Result<Self> {
        Ok(Self {
            res,
            gpu,
            a_offsets: factors.a.offsets().cast().read(gpu)?,
            a_columns: factors.a.columns().cast().read(gpu)?,
            b_offsets: factors.b.offsets().cast().read(gpu)?,
            b_columns: factors.b_columns().read(gpu)?,
            wide: I::WIDE as u32,
            rows: factors.a.rows(),
            entries: factors.a.entries(),
            width: factors.width,
        })
    }
}

/// What the numeric phase reads besides: the values of A and B, and the pattern of the product.
pub(super) struct Values<'a> {
    a: In<'a, u8>,
    b: In<'a, u8>,
    offsets: In<'a, u8>,
    columns: In<'a, u32>,
}

impl<'a> Values<'a> {
    pub fn new<T: Real, I: Index>(gpu: &Gpu, [a, b]: [View<'a, T>; 2], product: &'a Product<I>) -> Result<Self> {
        let (offsets, columns) = (product.pattern.offsets().cast().read(gpu)?, product.columns().read(gpu)?);
        Ok(Self { a: a.cast().read(gpu)?, b: b.cast().read(gpu)?, offsets, columns })
    }
}

#[derive(Debug)]
pub(super) struct Terms {
    /// For each entry of A and one more, the terms of the entries before it.
    before: Buffer<u64>,
    total: usize,
}

impl Terms {
    /// Waits.
    pub fn count(operands: Operands<'_>) -> Result<Self> {
        let Operands { res, gpu, a_offsets, a_columns, b_offsets, b_columns, wide, entries, .. } = operands;
        let mut each = Buffer::scratch(res, entries + 1)?;
        let (grid, counts, entries) = (thread_for_each(entries + 1), each.write(gpu)?, entries as u64);
        let params = CountTermsParams { a_offsets, a_columns, b_offsets, b_columns, counts, entries, wide };
        // SAFETY: B has a row for every column of A, and each thread writes its own count.
        unsafe { gpu.launch(&COUNT_TERMS, 0, grid, params) }?;
        let before = exclusive_sum(res, each.view())?;
        Ok(Self { total: last_of(res, &before)?, before })
    }
}

/// Three lists that a kernel appends to, in any order. The last has the rows whose terms are to be sorted.
struct Lists {
    lists: [Buffer<u64>; 3],
    lengths: Buffer<u64>,
}

impl Lists {
    fn new(res: &Resources, capacities: [usize; 3]) -> Result<Self> {
        let [first, second, third] = capacities.map(|capacity| Buffer::scratch(res, capacity));
        Ok(Self { lists: [first?, second?, third?], lengths: Buffer::filled(res, 3, 0)? })
    }

    /// The lists, their lengths and the rows to sort, where `list` has a row sorted if its work passes a bound. Waits.
    ///
    /// Sorting spreads a row over the whole GPU, but each term costs far more, so it pays only while such rows are few.
    /// The bound rises until they take little longer than a row at the bound would, at `slowdown` times the cost a term.
    fn with_few_sorted(
        operands: Operands<'_>,
        terms: &Terms,
        mut bound: u64,
        slowdown: u64,
        list: impl Fn(u64) -> Result<Self>,
    ) -> Result<(Self, [usize; 3], Option<SortedRows>)> {
        loop {
            let lists = list(bound)?;
            let lengths = lists.lengths(operands.res)?;
            let sorted = SortedRows::new(operands, terms, lists.lists[2].slice(..lengths[2]))?;
            if sorted.as_ref().is_none_or(|rows| rows.terms as u64 / slowdown <= 2 * bound) {
                return Ok((lists, lengths, sorted));
            }
            bound *= 4;
        }
    }

    /// The lists, and their lengths.
    fn write(&mut self, gpu: &Gpu) -> Result<[Out<'_, u64>; 4]> {
        let [first, second, third] = &mut self.lists;
        Ok([first.write(gpu)?, second.write(gpu)?, third.write(gpu)?, self.lengths.write(gpu)?])
    }

    /// Waits.
    fn lengths(&self, res: &Resources) -> Result<[usize; 3]> {
        let lengths = self.lengths.to_vec(res)?;
        Ok(std::array::from_fn(|list| lengths[list] as usize))
    }
}
