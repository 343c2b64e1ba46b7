//! Compacting, marking and evaluating on a GPU.

mod launch;
mod params;
mod passes;
mod tiles;

pub(super) use launch::{COMPACT, EVALUATE, MARK};
pub(super) use passes::compact;
use warpline_device::Gpu;

use self::launch::Launch;
use self::params::ArrayParams;
use super::rule::{Rule, Test};
use super::table::Table;
use crate::expr::Program;
use crate::{Buffer, Resources, Result, ViewMut, optional};

pub(super) fn count(res: &Resources, gpu: &Gpu, table: &Table<'_>, rule: &Rule<'_>) -> Result<usize> {
    first_word(res, &mark(res, gpu, table, rule, None)?)
}

/// Writes a word of bits for each 32 rows, and returns the number that are set, on the device.
pub(super) fn mark(
    res: &Resources,
    gpu: &Gpu,
    table: &Table<'_>,
    rule: &Rule<'_>,
    words: Option<ViewMut<'_, u32>>,
) -> Result<Buffer<u64>> {
    let mut count = Buffer::filled(res, 1, 0)?;
    let mut launch = Launch::new(res, &MARK, table.rows, reads(gpu, table, rule.reads)?, rule.reads.len(), rule.test)?;
    launch.params.states = count.write(gpu)?;
    launch.params.out_bits = optional::write(words, gpu)?;
    // SAFETY: The rule was checked against the table, whose arrays have its rows. So has `words`, and the count is 0.
    unsafe { launch.run(gpu) }?;
    Ok(count)
}

pub(super) fn evaluate(
    res: &Resources,
    gpu: &Gpu,
    table: &Table<'_>,
    program: &Program,
    values: ViewMut<'_, u8>,
    validity: Option<ViewMut<'_, u32>>,
) -> Result<()> {
    let arrays = reads(gpu, table, &program.reads)?;
    let mut launch = Launch::new(res, &EVALUATE, table.rows, arrays, program.reads.len(), Test::Formula(program))?;
    launch.params.out_values = values.write(gpu)?;
    launch.params.out_bits = optional::write(validity, gpu)?;
    // SAFETY: The program was checked against the table, whose arrays all have its rows, and the outputs against both.
    unsafe { launch.run(gpu) }
}

fn reads<'a>(gpu: &Gpu, table: &'a Table<'_>, arrays: &[usize]) -> Result<Vec<ArrayParams<'a>>> {
    table.sources(arrays).into_iter().map(|source| ArrayParams::reading(gpu, source)).collect()
}

/// Waits.
fn first_word(res: &Resources, words: &Buffer<u64>) -> Result<usize> {
    let mut word = [0];
    words.slice(..1).copy_to_host(res, &mut word)?;
    Ok(word[0] as usize)
}
