//! The place that a piece's values go to.

use crate::format::Scalar;
use crate::narrowing::Narrowing;

/// The cells that are still to be filled. Their type is that of all the values that they will get, or else f32.
pub(crate) struct Cells<'a> {
    scalar: Scalar,
    bytes: &'a mut [u8],
    pub narrowing: Narrowing,
}

impl<'a> Cells<'a> {
    pub fn new(scalar: Scalar, bytes: &'a mut [u8], narrowing: Narrowing) -> Self {
        Self { scalar, bytes, narrowing }
    }

    /// Fills the next cells. An error has the position among `values` of one that does not fit.
    pub fn store(&mut self, scalar: Scalar, values: &[u8]) -> Result<(), (usize, String)> {
        let each = values.chunks_exact(scalar.bytes() as usize);
        let cells = self.bytes.split_off_mut(..each.len() * self.scalar.bytes() as usize).expect("the piece has room");
        match scalar {
            _ if scalar == self.scalar => cells.copy_from_slice(values),
            // Python's lists of floats are saved as f64, so that type has a loop of its own.
            Scalar::F64 => self.convert(each.map(bytemuck::pod_read_unaligned), cells)?,
            _ => self.convert(each.map(scalar.widener()), cells)?,
        }
        Ok(())
    }

    fn convert(&mut self, values: impl Iterator<Item = f64>, cells: &mut [u8]) -> Result<(), (usize, String)> {
        for (at, (cell, value)) in bytemuck::cast_slice_mut(cells).iter_mut().zip(values).enumerate() {
            *cell = self.narrowing.narrow(value).map_err(|reason| (at, reason))?;
        }
        Ok(())
    }
}
