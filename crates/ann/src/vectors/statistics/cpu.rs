//! The statistics on the CPU.

use std::array::from_fn;

use rayon::prelude::*;
use warpline_device::{Buffer, Cpu, Result};

use super::{Findings, squared_length};
use crate::common::{Simd, mix};
use crate::vectors::range::{LONGEST, SHORTEST};
use crate::vectors::rows::Rows;

/// Fewer values than this are not worth a task.
const TASK_VALUES: usize = 1 << 15;

pub(super) fn findings(cpu: &Cpu, rows: Rows, hashes: Option<&mut Buffer<u64>>) -> Result<Findings> {
    let (simd, host, task_rows) = (Simd::detect(), rows.host(cpu)?, TASK_VALUES.div_ceil(rows.dim));
    let greater = |a: Findings, b: Findings| from_fn(|at| a[at].max(b[at]));
    let count = rows.len();
    let statistics = |(task, mut hashes): (usize, Option<&mut [u64]>)| {
        let (mut row, mut found) = (vec![0.0; host.dim], [0; 5]);
        simd.vectorise(
            #[inline(always)]
            || {
                for at in task * task_rows..count.min((task + 1) * task_rows) {
                    host.widen(at, &mut row);
                    if let Some(hashes) = &mut hashes {
                        hashes[at - task * task_rows] = hash_of(&row);
                    }
                    let square = squared_length(&row);
                    let sorts =
                        [!square.is_finite(), square > LONGEST, square > 0.0 && square < SHORTEST, square == 0.0];
                    let [bad, long, short, zero] = sorts.map(|is_of_sort| if is_of_sort { !(at as u64) } else { 0 });
                    found = greater(found, [square.to_bits(), bad, long, short, zero]);
                }
            },
        );
        found
    };
    let mut hashes = hashes.map(|hashes| hashes.host_mut(cpu)).transpose()?.unwrap_or_default().chunks_mut(task_rows);
    let tasks: Vec<_> = (0..count.div_ceil(task_rows)).map(|task| (task, hashes.next())).collect();
    Ok(cpu.install(|| tasks.into_par_iter().map(statistics).reduce(|| [0; 5], greater)))
}

#[inline(always)]
fn hash_of(row: &[f32]) -> u64 {
    let mut hash = 0u64;
    for (column, value) in row.iter().enumerate() {
        hash = hash.wrapping_add(mix((column as u64) << 32 | u64::from((value + 0.0).to_bits())));
    }
    hash
}
