//! The parameters that the three kernels share.

use warpline_device::{FieldType, Gpu, In, Out, kernel_params};

use crate::compact::array::{Array, Source};
use crate::{Bitmap, Expr, Result};

/// Enough for the values and the validity of all that a rule may read.
const MAX_ARRAYS: usize = 2 * Expr::MAX_COLUMNS;

pub(super) const INLINE_CONSTANTS: usize = 32;

kernel_params! {
    pub(in crate::compact) struct TileParams<'a> {
        rows: u64,
        /// A multiple of 32, and at most 32 for each thread.
        tile_rows: u32,
        /// How far ahead of its own a block prefetches a tile.
        tiles_ahead: u32,
        array_count: u32,
        /// How many of the first arrays the rule reads.
        rule_arrays: u32,
        /// Whether to take the rows that the rule does not select.
        invert: u32,
        in_position: u32,
        /// How many of the kernel's rows make one of the caller's. With more than one, `row_mask` is the stencil.
        parts: u32,
        row_mask: In<'a, u8>,
        /// For a partition, the number of the caller's rows that are selected.
        split: In<'a, u64>,
        states: Out<'a, u64>,
        out_values: Out<'a, u8>,
        out_bits: Out<'a, u32>,
        /// Those that `constants` has no room for.
        more_constants: In<'a, u64>,
        constants: Constants,
        arrays: Arrays<'a>,
    }
}

#[repr(transparent)]
pub(in crate::compact) struct Constants(pub [u64; INLINE_CONSTANTS]);

impl FieldType for Constants {
    fn cpp() -> String {
        format!("struct {{ u64 at[{INLINE_CONSTANTS}]; }}")
    }
}

#[repr(transparent)]
pub(in crate::compact) struct Arrays<'a>(pub [ArrayParams<'a>; MAX_ARRAYS]);

impl FieldType for Arrays<'_> {
    fn cpp() -> String {
        format!(
            "struct Arrays {{ struct Array {{ const u8* from; u8* to; u32 offset; u16 width, code; }} at[{MAX_ARRAYS}]; }}"
        )
    }
}

#[repr(C)]
pub(in crate::compact) struct ArrayParams<'a> {
    /// Null if the array moves in place.
    from: In<'a, u8>,
    /// Null if it does not move.
    to: Out<'a, u8>,
    /// Of its room in shared memory.
    pub offset: u32,
    pub width: u16,
    /// The first bit of a bitmap, or the order of keys.
    pub code: u16,
}

impl<'a> ArrayParams<'a> {
    pub const NONE: Self = Self { from: In::null(), to: Out::null(), offset: 0, width: 0, code: 0 };

    pub fn reading(gpu: &Gpu, source: Source<'a>) -> Result<Self> {
        let (from, first_bit) = match source {
            Source::Values(bytes, _) => (bytes.read(gpu)?, 0),
            Source::Bits(bits) => Bitmap::read(Some(bits), gpu)?,
        };
        Ok(Self { from, width: source.width() as u16, code: first_bit as u16, ..Self::NONE })
    }

    /// A width that does not fit must be replaced by that of a part.
    pub fn new(gpu: &Gpu, array: Array<'a>) -> Result<Self> {
        Ok(match array {
            Array::Read(source) => Self::reading(gpu, source)?,
            Array::Copy(source, target) => Self { to: target.write(gpu)?, ..Self::reading(gpu, source)? },
            Array::InPosition(target, width) => Self { to: target.write(gpu)?, width: width as u16, ..Self::NONE },
        })
    }
}

impl TileParams<'_> {
    /// With no arrays, no options and no outputs.
    pub(super) fn new(rows: usize) -> Self {
        Self {
            rows: rows as u64,
            tile_rows: 0,
            tiles_ahead: 0,
            array_count: 0,
            rule_arrays: 0,
            invert: 0,
            in_position: 0,
            parts: 1,
            row_mask: In::null(),
            split: In::null(),
            states: Out::null(),
            out_values: Out::null(),
            out_bits: Out::null(),
            more_constants: In::null(),
            constants: Constants([0; INLINE_CONSTANTS]),
            arrays: Arrays([ArrayParams::NONE; MAX_ARRAYS]),
        }
    }
}
