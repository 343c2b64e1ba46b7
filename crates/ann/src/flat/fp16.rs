//! Exact search on tensor cores: a pass in half precision, a proof for each query, and a redo where that fails.

use warpline_device::{Buffer, Gpu, Resources, Result};

use super::error_bound::ErrorBound;
use super::redo::redo;
use super::{Coding, Exact, Wanted, own_codes};
use crate::distance::{Keys, rerank};
use crate::quantize::Scaling;
use crate::vectors::Rows;

impl Exact {
    pub(super) fn search_fp16(
        &self,
        res: &Resources,
        gpu: &Gpu,
        scaling: &Scaling,
        rows: Rows,
        queries: Rows,
        wanted @ Wanted { k, enough, earlier }: Wanted,
    ) -> Result<Keys> {
        let are_own = self.needs_no_scaling && own_codes::lie_as_codes(res, rows)?;
        let origin = are_own.then(|| Buffer::filled(res, rows.dim, 0.0)).transpose()?;
        let unscaled = origin.map(|centre| Scaling { centre, scale: 1.0 });
        let bound = ErrorBound::new(self.metric, unscaled.as_ref().unwrap_or(scaling), rows.dim, enough);
        let coding = if are_own { Coding::Own(gpu, &bound.for_rows) } else { Coding::Encoded(&bound.for_rows) };
        let codes = bound.for_queries.encode(res, queries)?;
        let keep = self.with_spares(k).min(rows.len());
        let floors = earlier.map(|earlier| bound.floors(res, queries, &codes, earlier, keep)).transpose()?;
        let candidates = self.candidates_from(res, rows, coding, &codes, keep, floors)?;
        let mut found = rerank(res, self.metric, rows, queries, &candidates)?.least(res, k)?;
        if candidates.width < rows.len() {
            let unproven = bound.unproven(res, gpu, queries, &codes, &candidates, &found)?;
            redo(res, queries, &unproven, &mut found, |again| self.search_fp32(res, rows, again, wanted))?;
        }
        Ok(found)
    }
}
