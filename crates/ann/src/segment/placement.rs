//! Choosing where a segment's vectors are kept. It depends on sizes alone, and never on what memory is free.

use warpline_device::{Error, Resources, Result};

use super::Segment;
use crate::common::memory_budget;
use crate::quantize::Encoding;
use crate::vectors::VectorsBuilder;
use crate::{BuildParams, ElementType, Placement};

/// For each row of a build, beside its vector, code and edges: its hash, label and places in the lists, and their
/// sorts' scratch.
pub(crate) const ROW_BYTES: usize = 64;
/// The least slice of any step.
pub(crate) const SLICE_BYTES: usize = 16 << 20;

/// The memory that an index may take, and how much of it is taken.
pub(crate) struct Room {
    budget: usize,
    held: usize,
    /// What is left of the pinned host memory.
    pinnable: usize,
}

impl Room {
    /// Beside these segments. Unless the device states a limit, half of the host's memory may be pinned.
    pub(crate) fn new<'a>(res: &Resources, segments: impl IntoIterator<Item = &'a Segment>) -> Self {
        let device = res.device();
        let pinnable = device.pinned_limit().or(device.host_memory_bytes().map(|bytes| bytes / 2));
        let pinnable = pinnable.filter(|_| device.is_gpu()).unwrap_or(0);
        let mut room = Self { budget: memory_budget(res), held: 0, pinnable };
        for core in segments.into_iter().map(|segment| &segment.core) {
            let (rows, (codes, graph)) = (core.rows(), core.graph.as_ref().map_or((0, 0), |graph| graph.bytes()));
            room.held += codes + graph;
            room.take(rows.placement(), rows.values.len());
        }
        room
    }

    /// Places the vectors of a segment that is to be built.
    pub(crate) fn builder(
        mut self,
        res: &Resources,
        params: &BuildParams,
        element: ElementType,
        dim: usize,
        rows: usize,
    ) -> Result<VectorsBuilder> {
        self.require(rows * params.resident_bytes(least_code_bytes(params, dim)))?;
        let building = params.resident_bytes(usual_code_bytes(params, dim));
        let placement = self.place(rows * dim * element.bytes(), rows * (ROW_BYTES + building));
        VectorsBuilder::placed(res, placement, element, dim, rows)
    }

    /// Sets aside the codes and graphs of so many rows, which are to be loaded.
    pub(crate) fn reserve_loaded(&mut self, params: &BuildParams, dim: usize, rows: usize) -> Result<()> {
        self.require(rows * params.resident_bytes(least_code_bytes(params, dim)))?;
        self.held += rows * params.resident_bytes(usual_code_bytes(params, dim));
        Ok(())
    }

    /// Places so many `bytes` of vectors, for which the device also needs room `beside` them for a time.
    pub(crate) fn place(&mut self, bytes: usize, beside: usize) -> Placement {
        let needed =
            self.held.saturating_add(bytes).saturating_add(beside).saturating_add(SLICE_BYTES.min(self.budget / 8));
        let placement = match bytes {
            0 => Placement::Device,
            _ if needed <= self.budget => Placement::Device,
            _ if bytes <= self.pinnable => Placement::Host,
            _ => Placement::File,
        };
        self.take(placement, bytes);
        placement
    }

    fn take(&mut self, placement: Placement, bytes: usize) {
        match placement {
            Placement::Device => self.held += bytes,
            Placement::Host => self.pinnable = self.pinnable.saturating_sub(bytes),
            Placement::File => {}
        }
    }

    /// Refuses what cannot fit wherever the vectors are.
    fn require(&self, bytes: usize) -> Result<()> {
        if self.held + bytes <= self.budget { Ok(()) } else { Err(Error::over_limit(bytes, self.held, self.budget)) }
    }
}

impl BuildParams {
    /// What each row keeps on the device beside its vector: its code, its edges and its place among the nodes.
    fn resident_bytes(&self, code_bytes: usize) -> usize {
        if self.graph { code_bytes + size_of::<u32>() * (self.degree + 1) } else { 0 }
    }
}

/// With its bias.
fn usual_code_bytes(params: &BuildParams, dim: usize) -> usize {
    Encoding::Sq8.code_bytes(params.metric.columns(dim)) + size_of::<u32>()
}

fn least_code_bytes(params: &BuildParams, dim: usize) -> usize {
    usual_code_bytes(params, dim)
}
