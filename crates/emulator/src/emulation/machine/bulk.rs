//! Bulk tensor copies, and the fence that shows ordinary writes to them and to `wgmma`: the *async proxy*.

use super::Machine;
use super::fiber::hook;
use crate::emulation::check::{AccessKind, Memory};
use crate::emulation::finding::Kind;

/// The only tiles here have rows of this many bytes, with the 128-byte swizzle.
pub const TILE_ROW_BYTES: usize = 128;
const TILE_ALIGNMENT: usize = 8 * TILE_ROW_BYTES;

/// Where the swizzle moves an address of shared memory.
pub fn swizzled(at: usize) -> usize {
    at ^ (at >> 7 & 7) << 4
}

/// What the driver puts in a `CUtensorMap`: a matrix of bytes, and the rows of the box that a copy takes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TensorMap {
    pub start: usize,
    pub row_bytes: usize,
    pub rows: usize,
    pub stride: usize,
    pub box_rows: usize,
}

pub struct BulkCopy {
    tile: usize,
    map: TensorMap,
    first_byte: usize,
    first_row: usize,
}

impl BulkCopy {
    pub fn bytes(&self) -> usize {
        self.map.box_rows * TILE_ROW_BYTES
    }

    /// Each 16 bytes of the tile, and their source unless they lie outside the matrix.
    fn words(&self) -> impl Iterator<Item = (usize, Option<usize>)> + use<> {
        let &Self { tile, map, first_byte, first_row } = self;
        (0..self.bytes()).step_by(16).map(move |offset| {
            let (row, byte) = (first_row + offset / TILE_ROW_BYTES, first_byte + offset % TILE_ROW_BYTES);
            let is_inside = row < map.rows && byte < map.row_bytes;
            (swizzled(tile + offset), is_inside.then(|| map.start + row * map.stride + byte))
        })
    }

    pub fn land(self, memory: &mut Memory) {
        for (to, from) in self.words() {
            // SAFETY: Both were checked, and are aligned, and nothing is freed during a launch.
            unsafe { *(to as *mut u128) = from.map_or(0, |from| *(from as *const u128)) };
        }
        memory.mark_written(self.tile..self.tile + self.bytes());
    }
}

hook!(wl_copy_tile(tile, map, byte, row, barrier) "r9", Machine::copy_tile);
hook!(wl_fence_async_proxy() "rdi", Machine::fence_async_proxy);

impl Machine {
    fn copy_tile(&mut self, tile: usize, map: usize, byte: usize, row: usize, barrier: usize, caller: usize) -> usize {
        self.require_shared(tile, caller);
        for (at, alignment) in [(tile, TILE_ALIGNMENT), (map, 64)] {
            if !at.is_multiple_of(alignment) {
                self.report_misaligned(at, alignment, caller);
            }
        }
        self.range(map, size_of::<TensorMap>(), AccessKind::Read, caller);
        // SAFETY: The map has just been checked, and any bytes are a valid one.
        let copy = BulkCopy { tile, map: unsafe { *(map as *const TensorMap) }, first_byte: byte, first_row: row };
        if !(1..=256).contains(&copy.map.box_rows) {
            self.report_here(Kind::Undefined, "a bulk copy's map is not one that the driver made".into(), caller);
        }
        for (to, from) in copy.words() {
            from.inspect(|&from| self.aligned_access(from, 16, AccessKind::Read, caller));
            self.aligned_access(to, 16, AccessKind::BulkWrite, caller);
            self.shadow.unwrite(to, 16);
        }
        self.release_to(barrier, caller).copies.push(copy);
        self.require_proxy_fence(barrier, 8, caller);
        self.try_to_end_phase(barrier, caller);
        0
    }

    fn fence_async_proxy(&mut self, _caller: usize) -> usize {
        self.block.proxy_fences[self.me.thread()] = self.tick();
        0
    }

    /// These bytes have just been checked for a use by the async proxy. Their writer or their user must have fenced.
    pub(super) fn require_proxy_fence(&mut self, at: usize, bytes: usize, caller: usize) {
        let fences = &self.block.proxy_fences;
        let is_fenced = |writer: usize, time| fences[writer].max(fences[self.me.thread()]) > time;
        if let Some(write) = self.shadow.find_plain_write(at, bytes, |writer, time| !is_fenced(writer.thread(), time)) {
            self.report_unfenced(at, write, caller);
        }
    }
}
