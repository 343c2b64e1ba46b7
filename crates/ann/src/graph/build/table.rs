//! A row of nodes for each node, which the build writes once and reads in blocks. It spills to a file if it must.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use warpline_device::{Buffer, Error, Resources, Result, View, ViewMut};

use crate::common::{Scratch, Slicing, has_room, room};

/// The words that pass through the host's memory at once.
const STAGED_WORDS: usize = 1 << 23;

pub(super) struct NodeTable {
    pub nodes: usize,
    pub width: usize,
    store: Store,
}

enum Store {
    Held(Buffer<u32>),
    /// It has no name, and so cannot outlast the process.
    Spilled(File),
}

impl NodeTable {
    /// It stays on the device if there is room for so many `copies` of it.
    pub(super) fn new(res: &Resources, nodes: usize, width: usize, copies: usize) -> Result<Self> {
        if has_room(res, copies * nodes * width * size_of::<u32>()) {
            match Buffer::scratch(res, nodes * width) {
                // Another program may hold much of the GPU.
                Err(Error::OutOfMemory { .. }) => {}
                held => return Ok(Self::of(held?, width)),
            }
        }
        Self::spilled(res, nodes, width)
    }

    pub(super) fn of(rows: Buffer<u32>, width: usize) -> Self {
        Self { nodes: rows.len() / width, width, store: Store::Held(rows) }
    }

    pub(super) fn spilled(res: &Resources, nodes: usize, width: usize) -> Result<Self> {
        Ok(Self {
            nodes,
            width,
            store: Store::Spilled(
                tempfile::tempfile_in(res.device().temp_folder()).map_err(|cause| unusable(res, &cause))?,
            ),
        })
    }

    pub(super) fn is_held(&self) -> bool {
        matches!(self.store, Store::Held(_))
    }

    /// Blocks of at most `most` nodes that leave room for `node_bytes` more for each, beside its row.
    pub(super) fn blocks(&self, res: &Resources, most: usize, node_bytes: usize) -> Slicing {
        let item_bytes = (node_bytes + if self.is_held() { 0 } else { self.width * size_of::<u32>() }).max(1);
        Slicing { most: most.min(room(res) / 3 / item_bytes), unit: 1, item_bytes }
    }

    /// Has `fill` write the rows of `nodes`.
    pub(super) fn write(
        &mut self,
        res: &Resources,
        nodes: Range<usize>,
        fill: impl FnOnce(ViewMut<u32>) -> Result<()>,
    ) -> Result<()> {
        let words = nodes.start * self.width..nodes.end * self.width;
        let mut file = match &mut self.store {
            Store::Held(rows) => return fill(rows.slice_mut(words)),
            Store::Spilled(file) => &*file,
        };
        let (mut rows, mut staged) = (Buffer::scratch(res, words.len())?, vec![0; words.len().min(STAGED_WORDS)]);
        fill(rows.view_mut())?;
        seek(res, file, words.start)?;
        for first in (0..rows.len()).step_by(STAGED_WORDS) {
            let staged = &mut staged[..STAGED_WORDS.min(rows.len() - first)];
            rows.slice(first..first + staged.len()).copy_to_host(res, staged)?;
            file.write_all(cast_slice(staged)).map_err(|cause| unusable(res, &cause))?;
        }
        Ok(())
    }

    /// Lends `work` the rows of `nodes`, which have been written.
    pub(super) fn read<T>(
        &self,
        res: &Resources,
        nodes: Range<usize>,
        work: impl FnOnce(View<u32>) -> Result<T>,
    ) -> Result<T> {
        let words = nodes.start * self.width..nodes.end * self.width;
        match &self.store {
            Store::Held(rows) => work(rows.slice(words)),
            Store::Spilled(file) => work(load(res, file, words)?.view()),
        }
    }

    pub(super) fn into_buffer(self, res: &Resources) -> Result<Buffer<u32>> {
        match self.store {
            Store::Held(rows) => Ok(rows),
            Store::Spilled(file) => load(res, &file, 0..self.nodes * self.width),
        }
    }
}

fn load(res: &Resources, mut file: &File, words: Range<usize>) -> Result<Buffer<u32>> {
    let (mut rows, mut staged) = (Buffer::scratch(res, words.len())?, vec![0; words.len().min(STAGED_WORDS)]);
    seek(res, file, words.start)?;
    for first in (0..rows.len()).step_by(STAGED_WORDS) {
        let staged = &mut staged[..STAGED_WORDS.min(rows.len() - first)];
        file.read_exact(cast_slice_mut(staged)).map_err(|cause| unusable(res, &cause))?;
        rows.slice_mut(first..first + staged.len()).copy_from_host(res, staged)?;
    }
    Ok(rows)
}

fn seek(res: &Resources, mut file: &File, word: usize) -> Result<()> {
    file.seek(SeekFrom::Start((word * size_of::<u32>()) as u64)).map(drop).map_err(|cause| unusable(res, &cause))
}

fn unusable(res: &Resources, cause: &io::Error) -> Error {
    Error::file(format!(
        "the build's neighbours do not fit in memory, and cannot be kept in a temporary file in {}: {cause}; \
         choose another temporary folder",
        res.device().temp_folder().display()
    ))
}
