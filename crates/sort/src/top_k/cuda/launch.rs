//! The one parameter struct that the kernels of a selection share.

use warpline_device::{Gpu, In, Out, kernel_params};

use crate::top_k::{Outputs, Selection, Shape};
use crate::{Bitmap, KeyOrder, Result};

kernel_params! {
    pub(in crate::top_k) struct SelectionParams<'a> {
        keys: In<'a, u8>,
        validity: In<'a, u8>,
        /// These two are null for rows.
        offsets: In<'a, u8>,
        out_offsets: In<'a, u8>,
        keys_out: Out<'a, u8>,
        positions_out: Out<'a, u32>,
        valid_out: Out<'a, u8>,
        /// The levels above the keys, one after another.
        minima: Out<'a, u8>,
        minima_validity: Out<'a, u32>,
        /// One for each block, or null if they are in shared memory. `top_k_grid` has its histograms here.
        workspaces: Out<'a, u64>,
        /// Those of an even level, and then those of an odd one, each laid out as the results are.
        winners: Out<'a, u32>,
        warp_counts: Out<'a, u64>,
        sorted_rows: In<'a, u8>,
        segments: u64,
        /// The keys that the segments cover.
        first_row: u64,
        rows: u64,
        row_len: u64,
        k: u64,
        shortest: u64,
        longest: u64,
        workspace_words: u64,
        capacity: u32,
        level: u32,
        step: u32,
        shares: u32,
        sorts: u32,
        makes_two: u32,
        key_bytes: u32,
        order: u32,
        first_bit: u32,
        offset_width: u32,
        sorted_row_width: u32,
    }
}

impl<'a> SelectionParams<'a> {
    /// The input and the outputs. The fields that only one kernel reads are left null or 0.
    pub fn new(gpu: &Gpu, selection: Selection<'a>, out: &'a mut Outputs<'_>) -> Result<Self> {
        let Selection { keys, shape, k, order } = selection;
        let (validity, first_bit) = Bitmap::read(keys.validity, gpu)?;
        let ((offsets, offset_width), out_offsets) = match shape {
            Shape::Rows { .. } => ((In::null(), 0), In::null()),
            Shape::Segments(offsets, results) => (offsets.array.read(gpu)?, results.array.read(gpu)?.0),
        };
        // A narrow float's fraction grows by the zeros below it.
        let widening =
            keys.element_type.fraction_bits().map_or(0, |_| 32u32.saturating_sub(8 * keys.element_type.width() as u32));
        Ok(Self {
            keys: keys.bytes.read(gpu)?,
            validity,
            offsets,
            out_offsets,
            keys_out: out.keys.reborrow().write(gpu)?,
            positions_out: out.positions.as_mut().map_or(Ok(Out::null()), |out| out.reborrow().write(gpu))?,
            valid_out: out.valid.as_mut().map_or(Ok(Out::null()), |out| out.reborrow().cast().write(gpu))?,
            minima: Out::null(),
            minima_validity: Out::null(),
            workspaces: Out::null(),
            winners: Out::null(),
            warp_counts: Out::null(),
            sorted_rows: In::null(),
            segments: shape.segments() as u64,
            first_row: shape.rows().start as u64,
            rows: shape.rows().len() as u64,
            row_len: shape.longest() as u64,
            k: k as u64,
            shortest: 0,
            longest: 0,
            workspace_words: 0,
            capacity: 0,
            level: 0,
            step: 0,
            shares: 0,
            sorts: 0,
            makes_two: 0,
            key_bytes: keys.element_type.width() as u32,
            order: KeyOrder::new(keys.element_type, &order).code() + (widening << 8),
            first_bit,
            offset_width,
            sorted_row_width: 0,
        })
    }
}
