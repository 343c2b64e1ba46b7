//! A checksum for each row of a mapped file, which is verified when the row is first read.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytemuck::cast_slice;
use memmap2::Mmap;
use rayon::prelude::*;
use warpline_device::{Error, Result};

use super::ElementType;

/// Fewer rows than this are not worth a task.
const TASK_ROWS: usize = 256;

pub(crate) struct RowChecksums {
    /// Four bytes for each row.
    checksums: Mmap,
    /// A bit for each row that needs no check, or none again.
    trusted: Vec<AtomicU64>,
    kind: ElementType,
    /// Which rows these are, for an error.
    name: String,
}

impl RowChecksums {
    pub(super) fn new(checksums: Mmap, kind: ElementType, name: String) -> Self {
        let trusted = (0..(checksums.len() / 4).div_ceil(64)).map(|_| AtomicU64::new(0)).collect();
        Self { checksums, trusted, kind, name }
    }

    pub(super) fn trust(&self, row: usize) {
        self.trusted[row / 64].fetch_or(1 << (row % 64), Relaxed);
    }

    /// Checks those of the rows `span`, whose `values` these are, that `ids` names among them, or else all.
    pub(super) fn verify(&self, values: &[u8], span: Range<usize>, ids: Option<&[u32]>) -> Result<()> {
        let (size, count) = (values.len() / span.len().max(1), ids.map_or(span.len(), <[u32]>::len));
        let is_damaged = |&at: &usize| {
            let row = span.start + at;
            if self.trusted[row / 64].load(Relaxed) >> (row % 64) & 1 == 1 {
                return false;
            }
            let bytes = &values[at * size..][..size];
            let holds = crc32fast::hash(bytes).to_le_bytes() == self.checksums.as_chunks().0[row]
                && is_finite(self.kind, bytes);
            holds.then(|| self.trust(row)).is_none()
        };
        let place = |at: usize| ids.map_or(at, |ids| ids[at] as usize);
        let damaged = if count <= TASK_ROWS {
            (0..count).map(place).find(is_damaged)
        } else {
            (0..count).into_par_iter().with_min_len(TASK_ROWS).map(place).find_first(is_damaged)
        };
        let Some(at) = damaged else { return Ok(()) };
        let (row, name) = (span.start + at, &self.name);
        Err(Error::file(format!(
            "row {row} of {name} fails its check; the index is damaged, so copy or build it again"
        )))
    }
}

/// A checksum may have been forged. No value's exponent may be all ones.
fn is_finite(kind: ElementType, row: &[u8]) -> bool {
    let halves =
        |exponent: u16| !cast_slice(row).iter().fold(false, |any, &bits: &u16| any | (bits & exponent == exponent));
    match kind {
        ElementType::F32 => cast_slice(row).iter().fold(true, |all, value: &f32| all & value.is_finite()),
        ElementType::F16 => halves(0x7c00),
        ElementType::BF16 => halves(0x7f80),
        ElementType::U8 | ElementType::I8 => true,
    }
}
