//! Exact search on tensor cores: a pass in half precision, a proof for each query, and a redo where that fails.

use warpline_device::{Gpu, Resources, Result};

use super::error_bound::ErrorBound;
use super::redo::redo;
use super::{Exact, Wanted, with_spares};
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
        wanted @ Wanted { k, enough }: Wanted,
    ) -> Result<Keys> {
        let bound = ErrorBound::new(self.metric, scaling, rows.dim, enough);
        let codes = bound.for_queries.encode(res, queries)?;
        let candidates = self.candidates(res, rows, &bound.for_rows, &codes, with_spares(k))?;
        let mut found = rerank(res, self.metric, rows, queries, &candidates)?.least(res, k)?;
        if candidates.width < rows.len() {
            let unproven = bound.unproven(res, gpu, queries, &codes, &candidates, &found)?;
            redo(res, queries, &unproven, &mut found, |again| self.search_fp32(res, rows, again, wanted))?;
        }
        Ok(found)
    }
}
