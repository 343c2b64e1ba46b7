//! A bound on an index's memory, from its shape alone.

use warpline_device::Result;

use crate::quantize::{Encoding, LIFT_DIMS};
use crate::{BuildParams, ElementType, Metric};

impl BuildParams {
    /// A memory limit under which `rows` vectors of any values can be built on any device, and then searched. It counts
    /// the vectors, as the type that [`store`](Self::store) names or else as `f32`, but not a batch's queries and hits.
    ///
    /// It allows for the widest codes, which few data need. Under it, a build may use a temporary file.
    /// Given more, it takes more to save time. Given less, it keeps shorter codes, or the vectors elsewhere.
    ///
    /// ```
    /// # use warpline_ann::*;
    /// let params = BuildParams::new(Metric::Cosine).store(ElementType::F16);
    /// assert!(params.memory_needed(2_000_000, 1536)? < 16 << 30);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn memory_needed(&self, rows: usize, dim: usize) -> Result<usize> {
        self.check(rows, dim)?;
        let element = self.store.unwrap_or(ElementType::F32);
        let base = rows * dim * element.bytes() + self.working_bytes(rows, dim);
        if !self.graph {
            return Ok(base);
        }
        let widest = match element {
            _ if self.metric == Metric::Hamming => Encoding::Sq8,
            ElementType::F32 => Encoding::Fp32,
            _ => Encoding::Fp16,
        };
        let dim = self.metric.columns(dim);
        let code_bytes = widest.code_bytes(dim + if self.metric == Metric::Dot { LIFT_DIMS } else { 0 }) + 4;
        // With other metrics, an SQ4 copy fits in the room that wider codes would take.
        let code_bytes = if self.metric == Metric::Hamming { code_bytes * 3 / 2 } else { code_bytes };
        Ok(base + rows * self.resident_bytes(code_bytes))
    }
}
