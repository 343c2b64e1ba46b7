//! The merge path of two canonical patterns: each step takes an entry of A, an entry of B, or the end
//! of a row. Equal cuts of that path are equal work, however the entries are spread over the rows.

use warpline_device::Backend;
use warpline_sort::exclusive_sum;

use super::{cpu, cuda};
use crate::matrix::check_fits;
use crate::{Buffer, Index, Pattern, Resources, Result, Scratch};

/// As in `merge_path.cuh`. A cut moves up by a step where it would part two entries with the same place.
pub(super) const TILE_STEPS: usize = 32 * 31;
pub(super) const TILE_WORDS: usize = 32;

/// How many entries of each operand, and how many ends of rows, lie before a point of the path.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Cut {
    pub a: u64,
    pub b: u64,
    pub row: u64,
}

/// The path in tiles, which is all that the numeric phase reads besides the values.
#[derive(Debug)]
pub(super) struct MergePath {
    /// Where each tile starts, and then where the last one ends.
    pub cuts: Buffer<Cut>,
    /// A word covers 32 of a tile's entries. Its low half says which of them A has, and its high half which B has.
    pub masks: Buffer<u64>,
    /// Each tile's first entry in the sum, and then their number. A back end's `merge` leaves the tiles' counts here.
    pub starts: Buffer<u64>,
}

impl MergePath {
    /// The path, and the pattern of the sum. Both patterns must be canonical, and of one shape.
    pub fn merge<I: Index>(res: &Resources, a: &Pattern<I>, b: &Pattern<I>) -> Result<(Self, Pattern<I>)> {
        let tiles = (a.entries() + b.entries() + a.rows()).div_ceil(TILE_STEPS);
        let mut path = Self {
            cuts: Buffer::scratch(res, tiles + 1)?,
            masks: Buffer::scratch(res, tiles * TILE_WORDS)?,
            starts: Buffer::filled(res, tiles + 1, 0)?,
        };
        let mut offsets = Buffer::scratch(res, a.rows() + 1)?;
        match res.backend() {
            Backend::Cpu(cpu) => cpu::merge(cpu, a, b, &mut path, offsets.slice_mut(1..)),
            Backend::Cuda(gpu) => cuda::merge(gpu, a, b, &mut path, offsets.slice_mut(1..)),
        }?;
        path.starts = exclusive_sum(res, path.starts.view())?;
        let entries = path.starts.slice(tiles..).to_vec(res)?[0] as usize;
        if let Some(holds_both) = [a, b].into_iter().find(|operand| operand.entries() == entries) {
            return Ok((path, holds_both.clone()));
        }

        check_fits::<I>("the entry count of the sum", entries)?;
        let mut columns = Buffer::scratch(res, entries)?;
        match res.backend() {
            Backend::Cpu(cpu) => cpu::columns(cpu, a, b, &path, offsets.slice_mut(1..), columns.view_mut()),
            Backend::Cuda(gpu) => cuda::columns(gpu, a, b, &path, offsets.slice_mut(1..), columns.view_mut()),
        }?;
        offsets.slice_mut(..1).fill(res, I::default())?;
        let longest_row = a.longest_row() + b.longest_row();
        // SAFETY: Each row is the rising union of two valid rows, and the offsets are those rows' running lengths.
        Ok((path, unsafe { Pattern::new_unchecked(offsets, columns, a.column_count(), true, longest_row) }))
    }

    pub fn tiles(&self) -> usize {
        self.cuts.len() - 1
    }
}
