//! A counting sort by column, which moves each entry once. Each thread takes an equal chunk of the entries.

use rayon::prelude::*;
use warpline_device::Cpu;

use super::Transposed;
use crate::{Buffer, Csr, Plain, Resources, Result};

/// A shorter chunk is not worth a thread.
const SHORTEST_CHUNK: usize = 1 << 15;
const PREFETCH_DISTANCE: usize = 16;

/// An array in which several threads write different elements.
struct Scattered<T>(*mut T);

// SAFETY: Sharing it only lets other threads move a `T` into the array, through an unsafe call.
unsafe impl<T: Send> Sync for Scattered<T> {}

impl<T> Scattered<T> {
    /// A store that misses the cache holds up those behind it, where prefetches overlap.
    fn prefetch(&self, slot: usize) {
        let _address = self.0.wrapping_add(slot);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: A prefetch is a hint, and accesses nothing at any address.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
        }
    }

    /// # Safety
    /// `slot` must be within the array, and nothing else may use that element meanwhile.
    unsafe fn write(&self, slot: usize, value: T) {
        // SAFETY: The caller vouches for the slot.
        unsafe { self.0.add(slot).write(value) }
    }
}

pub(super) fn transpose<T: Plain>(res: &Resources, cpu: &Cpu, matrix: &Csr<T>, out: &mut Transposed<T>) -> Result<()> {
    let pattern = matrix.pattern();
    let (offsets, columns) = (pattern.offsets().host(cpu)?, pattern.columns().host(cpu)?);
    let (values, width) = (matrix.values().host(cpu)?, pattern.column_count());
    if columns.is_empty() {
        return out.offsets.view_mut().fill(res, 0);
    }
    // Each chunk has a cursor for each column, so chunks no shorter than the width keep that memory small.
    let chunk = columns.len().div_ceil(cpu.threads()).max(SHORTEST_CHUNK).max(width);
    let mut cursors = Buffer::filled(res, columns.len().div_ceil(chunk) * width, 0u32)?;
    let (cursors, offsets_out) = (cursors.host_mut(cpu)?, out.offsets.host_mut(cpu)?);
    let rows_out = Scattered(out.columns.host_mut(cpu)?.as_mut_ptr());
    let values_out = Scattered(out.values.host_mut(cpu)?.as_mut_ptr());

    cpu.install(|| {
        cursors.par_chunks_mut(width).zip(columns.par_chunks(chunk)).for_each(|(counts, columns)| {
            for &column in columns {
                counts[column as usize] += 1;
            }
        });
        counts_to_starts(cursors, offsets_out);
        cursors.par_chunks_mut(width).enumerate().for_each(|(index, cursors)| {
            let first = index * chunk;
            let mut row = offsets.partition_point(|&offset| offset as usize <= first) - 1;
            for entry in first..columns.len().min(first + chunk) {
                while offsets[row + 1] as usize <= entry {
                    row += 1;
                }
                if let Some(&column) = columns.get(entry + PREFETCH_DISTANCE) {
                    rows_out.prefetch(cursors[column as usize] as usize);
                    values_out.prefetch(cursors[column as usize] as usize);
                }
                let cursor = &mut cursors[columns[entry] as usize];
                let slot = *cursor as usize;
                *cursor += 1;
                // SAFETY: The cursors' ranges partition the entries, and each advances as often as it was counted.
                unsafe {
                    rows_out.write(slot, row as u32);
                    values_out.write(slot, values[entry]);
                }
            }
        });
    });
    Ok(())
}

/// Turns each chunk's count of each column into its first slot. Slots are ordered by column and then by chunk.
fn counts_to_starts(cursors: &mut [u32], offsets: &mut [u32]) {
    let width = offsets.len() - 1;
    let mut next = 0;
    for column in 0..width {
        offsets[column] = next;
        for cursor in cursors[column..].iter_mut().step_by(width) {
            (*cursor, next) = (next, next + *cursor);
        }
    }
    offsets[width] = next;
}
