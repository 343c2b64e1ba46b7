//! Rows in a mapped file. The CPU reads them in place, and the host gathers them for a GPU.

use std::fs::File;
use std::io;
use std::ops::Range;

use memmap2::{Mmap, MmapOptions};
use rayon::prelude::*;
use warpline_device::memory::{Block, MemoryResource, Stream};
use warpline_device::{Buffer, Device, Error, Resources, Result, View};

use super::ElementType;
use super::checksums::RowChecksums;
use crate::common::Scratch;

/// The alignment of a buffer on the CPU.
const ALIGN: u64 = 64;
/// Fewer bytes than this are not worth a task.
const TASK_BYTES: usize = 1 << 16;

pub struct Mapping {
    /// A buffer of the CPU's, in which the rows begin at `start`.
    bytes: Buffer<u8>,
    start: usize,
    /// The rows once more, mapped so that reading one does not make the system read on past it.
    scattered: Mmap,
    row_bytes: usize,
    /// Absent if the rows are known to be sound.
    checksums: Option<RowChecksums>,
    cpu: Resources,
}

/// A resource with one block, which it gives out once.
struct Mapped(Mmap);

// SAFETY: The block is the mapping, which is aligned, is initialised, and lasts as long as the resource.
unsafe impl MemoryResource for Mapped {
    fn allocate(&self, bytes: usize, _: Stream) -> Result<Block> {
        assert_eq!(bytes, self.0.len());
        Ok(Block::new(self.0.as_ptr().expose_provenance() as u64, bytes))
    }

    unsafe fn deallocate(&self, _: Block, _: Stream) {}
}

fn map(file: &File, span: Range<u64>) -> Result<Mmap> {
    let failed = |cause: io::Error| Error::file(format!("cannot map the file of vectors: {cause}"));
    // SAFETY: The file is a temporary one that has no name, or an index, which is replaced by a rename. The one write
    // in place erases rows that every reader has deleted. No hit rests on those, and any bytes are valid values.
    unsafe { MmapOptions::new().offset(span.start).len((span.end - span.start) as usize).map(file) }.map_err(failed)
}

impl Mapping {
    /// The rows at `span` of the file, which has them, aligned for their type.
    pub(crate) fn new(file: &File, span: Range<u64>, row_bytes: usize) -> Result<Self> {
        let start = span.start % ALIGN;
        let (whole, scattered) = (map(file, span.start - start..span.end)?, map(file, span)?);
        // It is only advice.
        #[cfg(unix)]
        let _ = scattered.advise(memmap2::Advice::Random);
        let len = whole.len();
        // SAFETY: The file has written every byte. The buffer is private, and is only ever read.
        let bytes = unsafe { Buffer::unwritten(&Resources::new(&Device::cpu().with_memory(Mapped(whole)))?, len) }?;
        Ok(Self {
            bytes,
            start: start as usize,
            scattered,
            row_bytes,
            checksums: None,
            cpu: Resources::new(&Device::cpu())?,
        })
    }

    /// The same rows, each of which is checked before it is first read. `span` of the file has four bytes for each.
    pub(crate) fn checked(self, file: &File, span: Range<u64>, kind: ElementType, name: String) -> Result<Self> {
        assert_eq!((span.end - span.start) as usize, 4 * (self.scattered.len() / self.row_bytes));
        Ok(Self { checksums: Some(RowChecksums::new(map(file, span)?, kind, name)), ..self })
    }

    /// Never checks these rows, which erasing may overwrite.
    pub(crate) fn trust(&self, rows: impl Iterator<Item = u32>) {
        if let Some(checksums) = &self.checksums {
            rows.for_each(|row| checksums.trust(row as usize));
        }
    }

    pub(super) fn values(&self) -> View<'_, u8> {
        self.bytes.slice(self.start..)
    }

    /// Which rows these are, of its own `values`.
    fn rows_of(&self, values: View<u8>) -> Result<Range<usize>> {
        let [start, own] = [self.values().as_slice(&self.cpu)?, values.as_slice(&self.cpu)?].map(<[u8]>::as_ptr);
        let first = (own.addr() - start.addr()) / self.row_bytes;
        Ok(first..first + values.len() / self.row_bytes)
    }

    /// Some of its `values`, in which to read the rows `ids`, or else all.
    pub(super) fn read<'a>(&'a self, values: View<'a, u8>, ids: Option<&[u32]>) -> Result<&'a [u8]> {
        // Near rows in order are worth reading ahead.
        let is_dense = |ids: &[u32]| match ids {
            [first, .., last] => ids.is_sorted() && ((last - first) as usize) < 32 * ids.len(),
            _ => false,
        };
        let span = self.rows_of(values)?;
        let values = match ids {
            Some(ids) if !is_dense(ids) => &self.scattered[span.start * self.row_bytes..span.end * self.row_bytes],
            _ => values.as_slice(&self.cpu)?,
        };
        self.checksums.as_ref().map_or(Ok(()), |checksums| checksums.verify(values, span, ids)).map(|()| values)
    }

    /// Fills `out` with the rows `ids` of some of its `values`, or else with all of those.
    pub(super) fn copy(&self, values: View<u8>, ids: Option<&[u32]>, out: &mut [u8]) -> Result<()> {
        let (values, size) = (self.read(values, ids)?, self.row_bytes);
        match ids {
            None => out.copy_from_slice(values),
            Some(ids) => (out.par_chunks_mut(size).zip(ids).with_min_len(TASK_BYTES.div_ceil(size)))
                .for_each(|(to, &id)| to.copy_from_slice(&values[id as usize * size..][..size])),
        }
        Ok(())
    }

    /// As [`Self::copy`], to the device.
    pub(super) fn upload(&self, res: &Resources, values: View<u8>, ids: Option<&[u32]>) -> Result<Buffer<u8>> {
        let Some(count) = ids.map(<[u32]>::len) else { return Buffer::from_host(res, self.read(values, None)?) };
        let mut gathered = Buffer::scratch(&self.cpu, count * self.row_bytes)?;
        self.copy(values, ids, gathered.view_mut().into_slice(&self.cpu)?)?;
        gathered.view().to_device(&self.cpu, res)
    }
}
