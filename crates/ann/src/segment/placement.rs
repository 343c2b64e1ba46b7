//! Choosing where a segment's vectors are kept, and how long its codes may be.
//! That depends on sizes alone, and never on what memory is free.

use warpline_device::{Error, Resources, Result};

use super::Segment;
use crate::common::{Tuning, memory_budget};
use crate::quantize::Encoding;
use crate::vectors::{Rows, VectorsBuilder};
use crate::{BuildParams, ElementType, Metric, Placement};

/// For each row of a build, beside its vector, code and edges: its hash, label and places in the lists, and their
/// sorts' scratch.
const ROW_BYTES: usize = 64;
/// For each query of the calibration, beside a few copies of its vector: its candidates and their shortlists.
const CALIBRATION_BYTES: usize = 16 << 10;
const CALIBRATION_ROWS: usize = 8192;
/// The least slice of any step.
const SLICE_BYTES: usize = 16 << 20;

/// The memory that an index may take, and how much of it is taken.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    budget: usize,
    held: usize,
    /// What is left of the pinned host memory.
    pinnable: usize,
    /// Whether vectors that fit the device go there.
    copies: bool,
    calibration_rows: usize,
}

impl Room {
    /// Beside these segments. Unless the device states a limit, half of the host's memory may be pinned.
    pub(crate) fn new<'a>(res: &Resources, segments: impl IntoIterator<Item = &'a Segment>) -> Self {
        let device = res.device();
        let pinnable = device.pinned_limit().or(device.host_memory_bytes().map(|bytes| bytes / 2));
        let pinnable = pinnable.filter(|_| device.is_gpu()).unwrap_or(0);
        let (budget, calibration_rows) = (memory_budget(res), Tuning::of(res).calibration_rows);
        let mut room = Self { budget, held: 0, pinnable, copies: true, calibration_rows };
        for core in segments.into_iter().map(|segment| &segment.core) {
            let (rows, (codes, graph)) = (core.rows(), core.graph.as_ref().map_or((0, 0), |graph| graph.bytes()));
            room.held += codes + graph;
            room.take(rows.placement(), rows.values.len());
        }
        room
    }

    /// For vectors that can be mapped where they lie. They are copied only to a GPU, or as far as a limit on pinning is stated.
    pub(crate) fn for_mapped(res: &Resources) -> Self {
        let room = Self::new(res, []);
        Self {
            pinnable: room.pinnable.min(res.device().pinned_limit().unwrap_or(0)),
            copies: res.device().is_gpu(),
            ..room
        }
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
        let columns = params.metric.columns(dim);
        let least = if params.metric == Metric::Hamming { Encoding::Sq8 } else { Encoding::Rabitq1 };
        self.require(rows * params.resident_bytes(least.row_bytes(columns)), params.working_bytes(rows, dim))?;
        let beside =
            rows * params.resident_bytes(Encoding::Sq8.row_bytes(columns)) + self.working_bytes(params, rows, dim);
        VectorsBuilder::placed(res, self.place_beside(rows * dim * element.bytes(), beside), element, dim, rows)
    }

    /// The bytes that the code of each of these rows, which are to be built on, may take.
    pub(crate) fn code_room(&self, params: &BuildParams, rows: Rows) -> usize {
        // A matrix that is larger than the limit was not allocated under it.
        let vectors = Some(rows.device_bytes()).filter(|&bytes| bytes <= self.budget).unwrap_or(0);
        Self { held: self.held + vectors, ..*self }.code_room_for(params, rows.len(), rows.dim)
    }

    /// The same for so many rows, whose vectors are not on the device.
    pub(crate) fn code_room_for(&self, params: &BuildParams, rows: usize, dim: usize) -> usize {
        // The calibration sample is held whole, however tight the limit.
        let sample_bytes = self.calibration_rows.min((rows / 8).max(64)).min(rows) * dim * size_of::<f32>();
        let least = rows * ROW_BYTES + sample_bytes + SLICE_BYTES.min(self.budget / 8);
        let taken = self.held + self.working_bytes(params, rows, dim).max(least);
        (self.budget.saturating_sub(taken) / rows.max(1)).saturating_sub(params.resident_bytes(0))
    }

    /// Whether so many `bytes` of codes and graphs would leave room to search them.
    pub(crate) fn holds(&self, bytes: usize) -> bool {
        self.held + bytes + SLICE_BYTES.min(self.budget / 8) <= self.budget
    }

    /// What a build is left to work in. Under a tight limit it works in smaller slices.
    fn working_bytes(&self, params: &BuildParams, rows: usize, dim: usize) -> usize {
        params.working_bytes(rows, dim).min(rows * ROW_BYTES + self.budget / 4)
    }

    /// Sets aside so many `bytes` of codes and graphs, which are to be loaded.
    pub(crate) fn reserve(&mut self, bytes: usize) -> Result<()> {
        self.require(bytes, SLICE_BYTES).map(|()| self.held += bytes)
    }

    /// Places so many `bytes` of vectors, which are to be loaded.
    pub(crate) fn place(&mut self, bytes: usize) -> Placement {
        self.place_beside(bytes, SLICE_BYTES.min(self.budget / 8))
    }

    fn place_beside(&mut self, bytes: usize, beside: usize) -> Placement {
        let needed = self.held.saturating_add(bytes).saturating_add(beside);
        let placement = match bytes {
            0 => Placement::Device,
            _ if self.copies && needed <= self.budget => Placement::Device,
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

    /// Refuses `bytes` that cannot fit wherever the vectors are. The error asks for room to work in too.
    fn require(&self, bytes: usize, working: usize) -> Result<()> {
        if bytes == 0 || self.held + bytes <= self.budget {
            return Ok(());
        }
        Err(Error::over_limit(bytes + working, self.held, self.budget))
    }
}

impl BuildParams {
    /// What each row keeps on the device beside its vector: its code, its edges and its place among the nodes.
    pub(crate) fn resident_bytes(&self, code_bytes: usize) -> usize {
        if self.graph { code_bytes + size_of::<u32>() * (self.degree + 1) } else { 0 }
    }

    /// The scratch memory of a build.
    pub(crate) fn working_bytes(&self, rows: usize, dim: usize) -> usize {
        let samples = if self.graph { CALIBRATION_ROWS.min(rows / 8).max(64) } else { 0 };
        rows * ROW_BYTES + SLICE_BYTES + samples * (CALIBRATION_BYTES + 16 * self.metric.columns(dim))
    }
}
