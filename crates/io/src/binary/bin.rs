//! `.fbin` and its kin: u32 rows, u32 columns, then the values.

use super::{Array, Layout, Order, Source};
use crate::Result;
use crate::format::Scalar;
use crate::input::Input;

const HEADER_BYTES: u64 = 8;

impl<'a> Array<'a> {
    pub fn bin(input: Input<'a>, scalar: Scalar) -> Result<Self> {
        let mut source = Source::new(input);
        source.require_header(HEADER_BYTES)?;
        let rows = u32::from_le_bytes(source.next()?) as usize;
        let columns = u32::from_le_bytes(source.next()?) as usize;
        let layout = Layout { rows, columns, scalar, order: Order::Rows, big_endian: false };

        let mut held = source.size - HEADER_BYTES;
        // A ground-truth file may follow its ids with as many f32 distances.
        if scalar == Scalar::I32 && u128::from(held) == rows as u128 * columns as u128 * 8 {
            held /= 2;
        }
        source.require_values(&layout, held, "its extension names the wrong format")?;
        Ok(Self { source, layout })
    }
}
