//! Sums each chunk, then scans each chunk from the total of those before it.

use rayon::prelude::*;
use warpline_device::Cpu;

use crate::{Number, Result, View, ViewMut};

const CHUNK: usize = 1 << 16;

pub(super) fn exclusive_sum<T: Number>(cpu: &Cpu, input: View<'_, T>, out: ViewMut<'_, T>) -> Result<()> {
    let (input, out) = (input.host(cpu)?, out.host_mut(cpu)?);
    cpu.install(|| {
        let totals: Vec<T> =
            input.par_chunks(CHUNK).map(|chunk| chunk.iter().copied().fold(T::ZERO, T::plus)).collect();
        let mut starts = vec![T::ZERO; totals.len()];
        scan_from(T::ZERO, &totals, &mut starts);
        (starts, input.par_chunks(CHUNK), out.par_chunks_mut(CHUNK))
            .into_par_iter()
            .for_each(|(start, input, out)| scan_from(start, input, out));
    });
    Ok(())
}

fn scan_from<T: Number>(mut sum: T, input: &[T], out: &mut [T]) {
    for (out, &item) in out.iter_mut().zip(input) {
        *out = sum;
        sum = sum.plus(item);
    }
}
