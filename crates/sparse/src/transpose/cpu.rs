//! A counting sort by column, which moves each entry once. Each thread takes an equal chunk of the entries.

use rayon::prelude::*;
use warpline_device::Cpu;

use super::Transposed;
use crate::matrix::row_ranges;
use crate::{Buffer, Index, Pattern, Resources, Result, View};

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

/// The pattern must have an entry, and `offsets` a place for each column and one more.
pub(super) fn transpose<I: Index, W: Index>(
    res: &Resources,
    cpu: &Cpu,
    pattern: &Pattern<I>,
    words: Option<View<'_, W>>,
    offsets: Buffer<I>,
) -> Result<Transposed<I, W>> {
    let mut out = Transposed::scratch(res, offsets, pattern.entries())?;
    let (offsets, columns) = (pattern.offsets().host(cpu)?, pattern.columns().host(cpu)?);
    let (words, width) = (words.map(|words| words.host(cpu)).transpose()?, pattern.column_count());
    // Each chunk has a cursor for each column, so chunks no shorter than the width keep that memory small.
    let chunk = columns.len().div_ceil(cpu.threads()).max(SHORTEST_CHUNK).max(width);
    let mut cursors = Buffer::filled(res, columns.len().div_ceil(chunk) * width, I::default())?;
    let (cursors, offsets_out) = (cursors.host_mut(cpu)?, out.offsets.host_mut(cpu)?);
    let rows_out = Scattered(out.columns.host_mut(cpu)?.as_mut_ptr());
    let words_out = Scattered(out.words.host_mut(cpu)?.as_mut_ptr());

    cpu.install(|| {
        cursors.par_chunks_mut(width).zip(columns.par_chunks(chunk)).for_each(|(counts, columns)| {
            for column in columns {
                counts[column.to_usize()] += I::from_usize(1);
            }
        });
        counts_to_starts(cursors, offsets_out);
        cursors.par_chunks_mut(width).enumerate().for_each(|(index, cursors)| {
            for (row, entries) in row_ranges(offsets, index * chunk..columns.len().min((index + 1) * chunk)) {
                for entry in entries {
                    if let Some(column) = columns.get(entry + PREFETCH_DISTANCE) {
                        rows_out.prefetch(cursors[column.to_usize()].to_usize());
                        words_out.prefetch(cursors[column.to_usize()].to_usize());
                    }
                    let cursor = &mut cursors[columns[entry].to_usize()];
                    let slot = cursor.to_usize();
                    *cursor += I::from_usize(1);
                    // SAFETY: The cursors' ranges partition the entries, and each advances as often as it was counted.
                    unsafe {
                        rows_out.write(slot, I::from_usize(row));
                        words_out.write(slot, words.map_or(W::from_usize(entry), |words| words[entry]));
                    }
                }
            }
        });
    });
    Ok(out)
}

/// Turns each chunk's count of each column into its first slot. Slots are ordered by column and then by chunk.
fn counts_to_starts<I: Index>(cursors: &mut [I], offsets: &mut [I]) {
    let width = offsets.len() - 1;
    let mut next = I::default();
    for column in 0..width {
        offsets[column] = next;
        for cursor in cursors[column..].iter_mut().step_by(width) {
            (*cursor, next) = (next, next + *cursor);
        }
    }
    offsets[width] = next;
}
