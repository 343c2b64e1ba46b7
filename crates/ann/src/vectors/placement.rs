//! Where vectors are kept, and fetching them to a GPU from the host or from a file.

use std::fmt;
use std::ops::Range;

use warpline_device::{Buffer, Resources, Result};

use super::mapping::Mapping;
use super::{ElementType, Rows};
use crate::common::{Scratch, Slicing};

/// The most bytes of rows that are fetched at once.
const CHUNK_BYTES: usize = 64 << 20;

/// Where a segment's vectors are kept. Its codes and its graph are always on the device, and its hits are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Placement {
    /// In the device's own memory.
    Device,
    /// In pinned host memory, which a GPU reads over its bus.
    Host,
    /// In a mapped file, of which the system caches as much as it has room for.
    File,
}

impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["device", "host", "file"][*self as usize])
    }
}

/// A [`Placement`], with what reading from it takes.
#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    Device,
    Host,
    File(&'a Mapping),
}

/// Rows that are on the device, where they may be a copy. They keep their positions, but perhaps not their ids.
pub(crate) struct Fetched<'a> {
    rows: Rows<'a>,
    copy: Option<Buffer<u8>>,
}

impl Fetched<'_> {
    pub(crate) fn rows(&self) -> Rows<'_> {
        self.copy.as_ref().map_or(self.rows, |copy| Rows::new(self.rows.kind, copy.view(), self.rows.dim))
    }
}

impl<'a> Rows<'a> {
    pub(crate) fn placement(&self) -> Placement {
        match self.place {
            Place::Device => Placement::Device,
            Place::Host => Placement::Host,
            Place::File(_) => Placement::File,
        }
    }

    pub(crate) fn mapping(&self) -> Option<&'a Mapping> {
        if let Place::File(mapping) = self.place { Some(mapping) } else { None }
    }

    /// The device memory that their values take, whatever the selection.
    pub(crate) fn device_bytes(&self) -> usize {
        if self.placement() == Placement::Device { self.values.len() } else { 0 }
    }

    /// Whether they lie beyond a GPU's bus. A CPU reads a mapped file as it does its memory.
    pub(crate) fn are_remote(&self, res: &Resources) -> bool {
        self.placement() != Placement::Device && res.device().is_gpu()
    }

    /// Whether no kernel can read them, so that the host must gather them.
    pub(crate) fn need_gathering(&self, res: &Resources) -> bool {
        self.placement() == Placement::File && res.device().is_gpu()
    }

    /// The scratch memory for each row that is fetched.
    pub(crate) fn fetched_bytes(&self, res: &Resources) -> usize {
        if self.are_remote(res) { self.row_bytes() } else { 0 }
    }

    /// Copies the selected rows to the device, if they are remote. From a file, it may wait for the device.
    pub(crate) fn fetch(self, res: &Resources) -> Result<Fetched<'a>> {
        let copy = match (self.place, self.ids) {
            _ if !self.are_remote(res) => return Ok(Fetched { rows: self, copy: None }),
            (Place::File(mapping), ids) => {
                mapping.upload(res, self.values, ids.map(|ids| ids.to_vec(res)).transpose()?.as_deref())?
            }
            (_, None) => self.values.to_buffer(res)?,
            (_, Some(_)) => {
                // A warp's narrow values would not fill a packet of the bus.
                let words = Self { kind: ElementType::F32, dim: self.row_bytes() / 4, ..self };
                let rows = if self.row_bytes().is_multiple_of(4) { words } else { self };
                let mut copy = Buffer::scratch(res, self.len() * self.row_bytes())?;
                rows.convert_into(res, rows.kind, copy.view_mut()).map(|_| copy)?
            }
        };
        Ok(Fetched { rows: self, copy: Some(copy) })
    }

    /// Fills `out` with the bytes of the rows `ids`, or else of all, whatever the selection. Waits for the device.
    pub(crate) fn copy_to_host(self, res: &Resources, ids: Option<&[u32]>, out: &mut [u8]) -> Result<()> {
        match (self.place, ids) {
            (Place::File(mapping), _) => mapping.copy(self.values, ids, out),
            (_, Some(ids)) => chunks_of(self.row_bytes()).run(res, 0..ids.len(), |chunk| {
                let out = &mut out[chunk.start * self.row_bytes()..chunk.end * self.row_bytes()];
                self.gather_raw(res, &ids[chunk])?.view().copy_to_host(res, out)
            }),
            (Place::Host, None) => self.values.as_slice(res).map(|values| out.copy_from_slice(values)),
            (Place::Device, None) => self.values.copy_to_host(res, out),
        }
    }

    /// Gives `work` the selected rows on the device, and their positions: all at once, unless they are remote.
    /// A chunk that runs out of memory is halved and tried again.
    pub(crate) fn in_chunks(
        self,
        res: &Resources,
        mut work: impl FnMut(Range<usize>, Rows) -> Result<()>,
    ) -> Result<()> {
        if !self.are_remote(res) {
            return work(0..self.len(), self);
        }
        chunks_of(self.row_bytes())
            .run(res, 0..self.len(), |chunk| work(chunk.clone(), self.slice(chunk).fetch(res)?.rows()))
    }
}

pub(crate) fn chunks_of(row_bytes: usize) -> Slicing {
    Slicing { most: CHUNK_BYTES / row_bytes, unit: 1, item_bytes: row_bytes }
}
