//! A stable radix sort of the entries by column, which costs the same however they are spread over rows and columns.
//!
//! It has passes of its own because `sort_pairs` moves one array beside its keys: packing the rows with the values, and
//! unpacking them, would move 40% more bytes.

use warpline_device::{AnyKernel, Gpu, Grid, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::transpose as source;
use warpline_sort::exclusive_sum;

use super::Transposed;
use crate::matrix::{BY_INDEX, bits_for, run_rows};
use crate::{Buffer, Index, Pattern, Resources, Result, Scratch, View};

const MOST_DIGIT_BITS: u32 = 8;

kernel_params! {
    pub(crate) struct CountTileDigitsParams<'a> {
        columns: In<'a, u8>,
        counts: Out<'a, u8>,
        entries: u64,
        tile: u32,
        shift: u32,
        mask: u32,
    }
}

kernel_params! {
    pub(crate) struct MoveEntriesParams<'a> {
        offsets: In<'a, u8>,
        run_rows: In<'a, u8>,
        starts: In<'a, u8>,
        columns: In<'a, u8>,
        rows: In<'a, u8>,
        words: In<'a, u8>,
        columns_out: Out<'a, u8>,
        rows_out: Out<'a, u8>,
        words_out: Out<'a, u8>,
        lengths: Out<'a, u8>,
        entries: u64,
        shift: u32,
        mask: u32,
    }
}

pub(super) static COUNT_TILE_DIGITS: Kernel<CountTileDigitsParams<'static>> =
    Kernel::new(&source::COUNT_TILE_DIGITS, "count_tile_digits").with_variants(BY_INDEX);

pub(super) static MOVE_ENTRIES: Kernel<MoveEntriesParams<'static>> = Kernel::new(&source::MOVE_ENTRIES, "move_entries")
    .with_variants(&[
        &[("INDEX", "u32"), ("WORD", "u32"), ("THREADS", "256"), ("ITEMS", "16"), ("BLOCKS", "3")],
        &[("INDEX", "u32"), ("WORD", "u64"), ("THREADS", "256"), ("ITEMS", "12"), ("BLOCKS", "3")],
        &[("INDEX", "u64"), ("WORD", "u32"), ("THREADS", "256"), ("ITEMS", "10"), ("BLOCKS", "3")],
        &[("INDEX", "u64"), ("WORD", "u64"), ("THREADS", "256"), ("ITEMS", "8"), ("BLOCKS", "3")],
    ]);

/// The shape of a variant of `MOVE_ENTRIES`, read from its macros, so that the two cannot disagree.
struct Tiling {
    variant: usize,
    /// The entries of a warp, and of a block.
    run: usize,
    tile: usize,
    grid: Grid,
}

impl Tiling {
    fn new<I: Index, W: Index>(entries: usize) -> Self {
        let variant = 2 * I::WIDE + W::WIDE;
        let [threads, items] = ["THREADS", "ITEMS"].map(|name| {
            let define = MOVE_ENTRIES.defines(variant).and_then(|all| all.iter().find(|define| define.0 == name));
            define.and_then(|define| define.1.parse::<usize>().ok()).expect("every variant defines its shape")
        });
        let tile = threads * items;
        let shared_bytes = tile * (size_of::<W>() + 2 * size_of::<I>()) + threads * 32 + 4096;
        Self {
            variant,
            run: 32 * items,
            tile,
            grid: Grid::covering(entries, tile, threads as u32).shared(shared_bytes),
        }
    }
}

/// What one pass writes, and the next reads.
struct Entries<I: Index, W: Index> {
    columns: Buffer<I>,
    rows: Buffer<I>,
    words: Buffer<W>,
}

/// The pattern must have an entry, and `lengths` a zero for each column and one more.
pub(super) fn transpose<I: Index, W: Index>(
    res: &Resources,
    gpu: &Gpu,
    pattern: &Pattern<I>,
    words: Option<View<'_, W>>,
    mut lengths: Buffer<I>,
) -> Result<Transposed<I, W>> {
    let (entries, bits) = (pattern.entries(), bits_for(pattern.column_count()).max(1));
    let (tiling, passes) = (Tiling::new::<I, W>(entries), bits.div_ceil(MOST_DIGIT_BITS));
    let run_rows = run_rows(res, gpu, pattern, tiling.run)?;
    let mut from: Option<Entries<I, W>> = None;
    for pass in 0..passes {
        // Digits of even widths make the longest runs in the output.
        let shift = bits * pass / passes;
        let mask = (1 << (bits * (pass + 1) / passes - shift)) - 1;
        let columns = from.as_ref().map_or(pattern.columns(), |from| from.columns.view());
        let words = from.as_ref().map_or(words, |from| Some(from.words.view()));
        let starts = digit_starts(res, gpu, columns, tiling.tile, shift, mask)?;
        let is_last = pass + 1 == passes;
        let mut to = Entries::<I, W> {
            columns: Buffer::scratch(res, if is_last { 0 } else { entries })?,
            rows: Buffer::scratch(res, entries)?,
            words: Buffer::scratch(res, entries)?,
        };
        let params = MoveEntriesParams {
            offsets: pattern.offsets().cast().read(gpu)?,
            run_rows: run_rows.view().cast().read(gpu)?,
            starts: starts.view().cast().read(gpu)?,
            columns: columns.cast().read(gpu)?,
            rows: from.as_ref().map_or(Ok(In::null()), |from| from.rows.view().cast().read(gpu))?,
            words: words.map_or(Ok(In::null()), |words| words.cast().read(gpu))?,
            columns_out: if is_last { Out::null() } else { to.columns.view_mut().cast().write(gpu)? },
            rows_out: to.rows.view_mut().cast().write(gpu)?,
            words_out: to.words.view_mut().cast().write(gpu)?,
            lengths: lengths.view_mut().cast().write(gpu)?,
            entries: entries as u64,
            shift,
            mask,
        };
        // SAFETY: Each array has every entry, and `starts` is of these columns, tiles and digits, so the scatter is a
        // permutation. `run_rows` is for the variant's runs, and `lengths` has a place for every valid column.
        unsafe { gpu.launch(&MOVE_ENTRIES, tiling.variant, tiling.grid, params) }?;
        from = Some(to);
    }
    let Entries { rows, words, .. } = from.expect("there is a pass");
    Ok(Transposed { offsets: exclusive_sum(res, lengths.view())?, columns: rows, words })
}

/// For each digit and then each tile, where those entries go.
fn digit_starts<I: Index>(
    res: &Resources,
    gpu: &Gpu,
    columns: View<'_, I>,
    tile: usize,
    shift: u32,
    mask: u32,
) -> Result<Buffer<I>> {
    let tiles = columns.len().div_ceil(tile);
    let mut counts = Buffer::<I>::scratch(res, tiles * (mask as usize + 1))?;
    let params = CountTileDigitsParams {
        columns: columns.cast().read(gpu)?,
        counts: counts.view_mut().cast().write(gpu)?,
        entries: columns.len() as u64,
        tile: tile as u32,
        shift,
        mask,
    };
    // SAFETY: There is a thread for each digit, and a count for each digit of each tile.
    unsafe { gpu.launch(&COUNT_TILE_DIGITS, I::WIDE, Grid::new(tiles, 1 << MOST_DIGIT_BITS), params) }?;
    exclusive_sum(res, counts.view())
}
