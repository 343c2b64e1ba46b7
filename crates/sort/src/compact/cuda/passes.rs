//! Compaction on a GPU: one pass that tests and moves, or else a pass that marks and then several that move.

use warpline_device::Gpu;

use super::launch::{COMPACT, Launch};
use super::params::ArrayParams;
use super::{first_word, mark};
use crate::compact::array::{Array, Source};
use crate::compact::rule::{Keep, Rule, Test};
use crate::compact::table::Table;
use crate::{BitmapBuffer, Buffer, Resources, Result, Scratch};

/// What one pass moves. With more, a tile would have fewer rows than its block has threads.
const PASS_BYTES: usize = 128;
const PASS_ARRAYS: usize = 32;

/// The count and the ticket come before the words of the tiles, and of their groups of 32.
const STATE_HEADER: usize = 2;
const GROUP_WORDS: usize = 16;

pub(in crate::compact) fn compact(
    res: &Resources,
    gpu: &Gpu,
    table: Table<'_>,
    rule: &Rule<'_>,
    keep: Keep,
) -> Result<usize> {
    let rows = table.rows;
    let others = (0..table.arrays.len()).filter(|array| !rule.reads.contains(array));
    let order = Vec::from_iter(rule.reads.iter().copied().chain(others));
    let bytes: usize = table.arrays.iter().map(|array| array.source(rows).width()).sum();
    if keep == Keep::SelectedThenOthers || bytes > PASS_BYTES || order.len() > PASS_ARRAYS {
        return in_passes(res, gpu, table, rule, keep);
    }
    let mut arrays = Vec::from_iter(table.arrays.into_iter().map(Some));
    let arrays = order.iter().filter_map(|&array| arrays[array].take()).map(|array| ArrayParams::new(gpu, array));
    let launch = Launch::new(res, &COMPACT, rows, arrays.collect::<Result<_>>()?, rule.reads.len(), rule.test)?;
    first_word(res, &run(res, gpu, vec![launch], keep)?)
}

fn in_passes(res: &Resources, gpu: &Gpu, table: Table<'_>, rule: &Rule<'_>, keep: Keep) -> Result<usize> {
    let rows = table.rows;
    let mut mask = BitmapBuffer::scratch(res, rows)?;
    let selected = mark(res, gpu, &table, rule, Some(mask.words_mut()))?;

    let (mut launches, mut groups, mut bytes) = (Vec::new(), Vec::<Vec<_>>::new(), 0);
    for array in table.arrays.into_iter().filter(Array::moves) {
        let width = array.source(rows).width();
        let mut array = ArrayParams::new(gpu, array)?;
        if width > PASS_BYTES {
            // Values of any size move as rows of small parts.
            array.width = 1 << width.trailing_zeros().min(4);
            let parts = width / usize::from(array.width);
            let mut launch = Launch::new(res, &COMPACT, rows * parts, vec![array], 0, Test::Stencil)?;
            (launch.params.parts, launch.params.row_mask) = (parts as u32, mask.bytes().read(gpu)?);
            launches.push(launch);
        } else if let Some(group) =
            groups.last_mut().filter(|group| bytes + width <= PASS_BYTES && group.len() < PASS_ARRAYS)
        {
            group.push(array);
            bytes += width;
        } else {
            groups.push(vec![ArrayParams::reading(gpu, Source::Bits(mask.view()))?, array]);
            bytes = width;
        }
    }
    for group in groups {
        launches.push(Launch::new(res, &COMPACT, rows, group, 1, Test::Stencil)?);
    }
    if keep == Keep::SelectedThenOthers {
        let split = selected.read(gpu)?;
        launches.iter_mut().for_each(|launch| launch.params.split = split);
    }
    run(res, gpu, launches, keep)?;
    first_word(res, &selected).map(|selected| if keep == Keep::Others { rows - selected } else { selected })
}

/// Returns the last launch's states. They are allocated before the first launch changes anything.
fn run(res: &Resources, gpu: &Gpu, launches: Vec<Launch<'_>>, keep: Keep) -> Result<Buffer<u64>> {
    let tiles = launches.iter().map(|launch| launch.tiles).max().unwrap_or(0);
    let mut states = Buffer::scratch(res, STATE_HEADER + tiles + GROUP_WORDS * tiles.div_ceil(32))?;
    for mut launch in launches {
        states.view_mut().fill(res, 0)?;
        // Only a removal takes the other rows, and only a removal is in place.
        let removes = u32::from(keep == Keep::Others);
        (launch.params.invert, launch.params.in_position, launch.params.states) =
            (removes, removes, states.write(gpu)?);
        // SAFETY: The rule was checked against the table, whose arrays and targets all have its rows. `states` is
        // zeroed, and has a word for each tile and each group.
        unsafe { launch.run(gpu) }?;
    }
    Ok(states)
}
