//! Compacting, marking and evaluating on the CPU.

mod batches;
mod flags;
mod moves;

pub(super) use batches::compact;
use rayon::prelude::*;
use warpline_device::Cpu;

use self::flags::{RuleEvaluator, pack};
use super::HostArray;
use super::rule::Rule;
use super::table::Table;
use crate::expr::{Interpreter, Program};
use crate::{Result, ViewMut};

const CHUNK_ROWS: usize = Interpreter::CHUNK_ROWS;
const CHUNK_WORDS: usize = CHUNK_ROWS / 32;

/// The fewest chunks that are worth a thread's registers.
const MIN_CHUNKS: usize = 16;

pub(super) fn count(cpu: &Cpu, table: &Table<'_>, rule: &Rule<'_>) -> Result<usize> {
    let (reads, rows) = (reads(cpu, table, rule.reads)?, table.rows);
    let count = |evaluator: &mut RuleEvaluator<'_>, number| {
        evaluator.flags(&reads, chunk(number, rows)).iter().map(|&flag| u16::from(flag)).sum::<u16>() as usize
    };
    let chunks = (0..rows.div_ceil(CHUNK_ROWS)).into_par_iter().with_min_len(MIN_CHUNKS);
    Ok(cpu.install(|| chunks.map_init(|| RuleEvaluator::new(rule.test), count).sum()))
}

pub(super) fn mark(cpu: &Cpu, table: &Table<'_>, rule: &Rule<'_>, words: ViewMut<'_, u32>) -> Result<()> {
    let (reads, rows) = (reads(cpu, table, rule.reads)?, table.rows);
    let mark =
        |evaluator: &mut RuleEvaluator<'_>, (number, words)| pack(evaluator.flags(&reads, chunk(number, rows)), words);
    let chunks = words.host_mut(cpu)?.par_chunks_mut(CHUNK_WORDS).enumerate().with_min_len(MIN_CHUNKS);
    cpu.install(|| chunks.for_each_init(|| RuleEvaluator::new(rule.test), mark));
    Ok(())
}

pub(super) fn evaluate(
    cpu: &Cpu,
    table: &Table<'_>,
    program: &Program,
    values: ViewMut<'_, u8>,
    validity: Option<ViewMut<'_, u32>>,
) -> Result<()> {
    let (reads, rows, width) = (reads(cpu, table, &program.reads)?, table.rows, program.element_type().width());
    let task_chunks = 4 * MIN_CHUNKS;
    let mut words =
        validity.map_or(Ok(&mut [][..]), |words| words.host_mut(cpu))?.chunks_mut(task_chunks * CHUNK_WORDS);
    let values = values.host_mut(cpu)?[..rows * width].chunks_mut(task_chunks * CHUNK_ROWS * width);
    let tasks = Vec::from_iter(values.map(|values| (values, words.next().unwrap_or_default())));
    let run = |interpreter: &mut Interpreter<'_>, (task, (values, words)): (usize, (&mut [u8], &mut [u32]))| {
        for (i, out) in values.chunks_mut(CHUNK_ROWS * width).enumerate() {
            let (values, valid) = interpreter.run(&reads, chunk(task * task_chunks + i, rows));
            out.copy_from_slice(values);
            valid.inspect(|valid| pack(valid, &mut words[i * CHUNK_WORDS..]));
        }
    };
    cpu.install(|| tasks.into_par_iter().enumerate().for_each_init(|| Interpreter::new(program), run));
    Ok(())
}

fn reads<'a>(cpu: &Cpu, table: &'a Table<'_>, arrays: &[usize]) -> Result<Vec<HostArray<'a>>> {
    table.sources(arrays).into_iter().map(|source| source.host(cpu)).collect()
}

fn chunk(number: usize, rows: usize) -> std::ops::Range<usize> {
    number * CHUNK_ROWS..rows.min((number + 1) * CHUNK_ROWS)
}
