//! The symbolic phase. Each method runs twice, to count a row's columns and then to write them.

use warpline_device::{Grid, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::multiply as source;

use super::expand::SortedRows;
use super::{Lists, Operands, Terms};
use crate::multiply::spgemm::pattern::RawPattern;
use crate::{Buffer, Index, Result, View, thread_for_each};

kernel_params! {
    pub(crate) struct ListRowsParams<'a> {
        a_offsets: In<'a, u8>,
        terms_before: In<'a, u64>,
        hashed: Out<'a, u64>,
        marked: Out<'a, u64>,
        sorted: Out<'a, u64>,
        lengths: Out<'a, u64>,
        rows: u64,
        most_hashed: u64,
        most_marked: u64,
        wide: u32,
    }
}

kernel_params! {
    pub(crate) struct FindColumnsParams<'a> {
        a_offsets: In<'a, u8>,
        a_columns: In<'a, u8>,
        b_offsets: In<'a, u8>,
        b_columns: In<'a, u32>,
        terms_before: In<'a, u64>,
        list: In<'a, u64>,
        /// Each row's length, to write, or with `columns` its offset, to read.
        counts: Out<'a, u64>,
        columns: Out<'a, u32>,
        overflow: Out<'a, u64>,
        overflowed: Out<'a, u64>,
        listed: u64,
        words: u32,
        wide: u32,
    }
}

pub(crate) static LIST_ROWS: Kernel<ListRowsParams<'static>> = Kernel::new(&source::LIST_ROWS, "list_rows");
pub(crate) static HASH_COLUMNS: Kernel<FindColumnsParams<'static>> = Kernel::new(&source::HASH_COLUMNS, "hash_columns");
pub(crate) static BITMAP_COLUMNS: Kernel<FindColumnsParams<'static>> =
    Kernel::new(&source::BITMAP_COLUMNS, "bitmap_columns");

/// As in the kernels.
const HASH_WARPS: usize = 4;
const BITMAP_THREADS: usize = 256;
/// The terms of a row that a warp may hash.
const MOST_HASHED: u64 = 1 << 14;
/// The columns of a bitmap, which takes 64 KiB. A row's terms are read again for each, so only so many are worth it.
const WINDOW: usize = 1 << 19;
const MOST_WINDOWS: usize = 16;
/// A block marks a row's terms about this many times more slowly than the whole GPU sorts them.
const BLOCK_SLOWDOWN: u64 = 4;

pub(in super::super) fn find_pattern<I: Index>(operands: Operands<'_>, terms: &Terms) -> Result<RawPattern> {
    let Operands { res, gpu, rows, width, .. } = operands;
    let (can_mark, terms_before) = (width <= MOST_WINDOWS * WINDOW, terms.before.read(gpu)?);
    // One block may take a row that is quick anyway, or a small part of the whole.
    let share = (terms.total as u64 / 256).max(1 << 20);
    let (mut lists, [hashed_rows, ..], _) = Lists::with_few_sorted(operands, terms, share, BLOCK_SLOWDOWN, |most| {
        list_rows(operands, terms_before, if can_mark { most.min(1 << 30) } else { 0 })
    })?;

    let finder = Finder { operands, terms_before };
    let mut counts = Buffer::filled(res, rows + 1, 0)?;
    let Lists { lists: [hashed, marked, sorted], lengths } = &mut lists;
    let (overflow, at) = if can_mark { (marked, 1) } else { (sorted, 2) };
    let (overflow, overflowed) = (overflow.write(gpu)?, lengths.slice_mut(at..=at).write(gpu)?);
    finder.hash(FindColumnsParams {
        overflow,
        overflowed,
        ..finder.params(hashed.slice(..hashed_rows), &mut counts, None)?
    })?;

    let lengths = lists.lengths(res)?;
    let [hashed, marked, sorted] = std::array::from_fn(|list| lists.lists[list].slice(..lengths[list]));
    finder.mark(finder.params(marked, &mut counts, None)?)?;
    let sorted = SortedRows::new(operands, terms, sorted)?;
    sorted.iter().try_for_each(|rows| rows.find_columns(operands, terms, &mut counts, None))?;

    let mut raw = RawPattern::with_lengths::<I>(res, counts)?;
    let RawPattern { offsets, columns } = &mut raw;
    finder.mark(finder.params(marked, offsets, Some(columns))?)?;
    finder.hash(finder.params(hashed, offsets, Some(columns))?)?;
    sorted.iter().try_for_each(|rows| rows.find_columns(operands, terms, offsets, Some(columns)))?;
    Ok(raw)
}

/// The rows to hash, to mark and to sort.
fn list_rows(operands: Operands<'_>, terms_before: In<'_, u64>, most_marked: u64) -> Result<Lists> {
    let Operands { res, gpu, a_offsets, wide, rows, entries, .. } = operands;
    let mut lists = Lists::new(res, [rows.min(entries); 3])?;
    let [hashed, marked, sorted, lengths] = lists.write(gpu)?;
    let params = ListRowsParams {
        a_offsets,
        terms_before,
        hashed,
        marked,
        sorted,
        lengths,
        rows: rows as u64,
        most_hashed: MOST_HASHED,
        most_marked,
        wide,
    };
    // SAFETY: Each list has a place for every row that has an entry, and its length starts at zero.
    unsafe { gpu.launch(&LIST_ROWS, 0, thread_for_each(rows), params) }?;
    Ok(lists)
}

struct Finder<'a> {
    operands: Operands<'a>,
    terms_before: In<'a, u64>,
}

impl Finder<'_> {
    fn params<'a>(
        &'a self,
        list: View<'a, u64>,
        counts: &'a mut Buffer<u64>,
        columns: Option<&'a mut Buffer<u32>>,
    ) -> Result<FindColumnsParams<'a>> {
        let Operands { gpu, a_offsets, a_columns, b_offsets, b_columns, wide, width, .. } = self.operands;
        Ok(FindColumnsParams {
            a_offsets,
            a_columns,
            b_offsets,
            b_columns,
            terms_before: self.terms_before,
            list: list.read(gpu)?,
            counts: counts.write(gpu)?,
            columns: columns.map_or(Ok(Out::null()), |columns| columns.write(gpu))?,
            overflow: Out::null(),
            overflowed: Out::null(),
            listed: list.len() as u64,
            words: width.min(WINDOW).div_ceil(32).next_multiple_of(BITMAP_THREADS) as u32,
            wide,
        })
    }

    fn hash(&self, params: FindColumnsParams<'_>) -> Result<()> {
        let grid = Grid::covering(params.listed as usize, HASH_WARPS, 32 * HASH_WARPS as u32);
        // SAFETY: Each row is listed once, and has as many columns as it counted. A row that overflows is on no other list.
        unsafe { self.operands.gpu.launch(&HASH_COLUMNS, 0, grid, params) }
    }

    fn mark(&self, params: FindColumnsParams<'_>) -> Result<()> {
        let grid = Grid::new(params.listed as usize, BITMAP_THREADS as u32).shared(4 * params.words as usize);
        // SAFETY: Each row is listed once, has under 2^31 terms, and has as many columns as it counted.
        unsafe { self.operands.gpu.launch(&BITMAP_COLUMNS, 0, grid, params) }
    }
}
