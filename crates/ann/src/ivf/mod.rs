//! IVF, the inverted file: rows are clustered into *lists*, and their codes are stored list by list.
//!
//! A *node* is a distinct row, numbered by the place of its code, so near nodes lie together.

mod ordering;
mod partition;

use warpline_device::{Buffer, Resources, Result};

pub(crate) use self::partition::Partition;
use crate::quantize::{Codes, CodesView, Quantizer};

pub(crate) struct Ivf {
    pub quantizer: Quantizer,
    /// Each list's centre.
    pub centres: Codes,
    /// Each node's code, and the SQ4 copy that a GPU searches instead if the quantizer allows it.
    pub codes: Codes,
    pub sq4_codes: Option<Codes>,
    /// Each node's first row.
    pub node_rows: Buffer<u32>,
}

impl Ivf {
    pub(crate) fn load_sq4(&mut self, res: &Resources) -> Result<()> {
        let gpu = res.gpu().ok().filter(|_| self.quantizer.sq4_stretch.is_some());
        self.sq4_codes = gpu.map(|gpu| self.codes.to_sq4(res, gpu, self.quantizer.stretch())).transpose()?;
        Ok(())
    }

    pub(crate) fn searched_codes(&self) -> CodesView<'_> {
        self.sq4_codes.as_ref().unwrap_or(&self.codes).view()
    }
}
