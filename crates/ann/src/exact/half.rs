//! Exact search on tensor cores: a pass in half precision, a proof for each query, and a redo where that fails.

use warpline_device::{Buffer, Gpu, Grid, In, Kernel, Out, Resources, Result, kernel_params};

use super::Exact;
use super::bound::Bound;
use crate::keys::Keys;
use crate::rerank::rerank;
use crate::rows::Rows;

impl Exact {
    pub(super) fn search_in_half_precision(
        &self,
        res: &Resources,
        gpu: &Gpu,
        rows: Rows,
        queries: Rows,
        k: usize,
    ) -> Result<Keys> {
        let bound = Bound::new(self.metric, &self.frame, rows.dim);
        let codes = bound.for_queries.encode(res, queries)?;
        let candidates = self.candidates(res, rows, &bound.for_rows, &codes, k)?;
        let mut found = rerank(res, self.metric, rows, queries, &candidates)?.least(res, k)?;
        if candidates.width == rows.len() {
            return Ok(found);
        }
        let unproven = bound.unproven(res, gpu, queries, &codes, &candidates, &found)?;
        if knob_trace() {
            eprintln!("unproven {}", unproven.len());
        }
        if unproven.is_empty() {
            return Ok(found);
        }
        let unproven = Buffer::from_host(res, &unproven)?;
        let again = queries.select(unproven.view()).widen(res)?;
        let redone = self.search_in_full_precision(res, rows, Rows::of_floats(again.view(), rows.dim), k)?;
        let params = ScatterParams {
            keys: redone.buffer.read(gpu)?,
            rows: unproven.read(gpu)?,
            out: found.buffer.write(gpu)?,
            count: redone.buffer.len() as u64,
            width: k as u64,
        };
        // SAFETY: `unproven` names distinct queries, and both sets of keys have `k` for each of theirs.
        unsafe { gpu.launch(&SCATTER, 0, Grid::covering(redone.buffer.len(), 256, 256), params) }?;
        Ok(found)
    }
}

fn knob_trace() -> bool {
    crate::tuning::knob("TRACE", 0) > 0
}

kernel_params! {
    pub(crate) struct ScatterParams<'a> {
        keys: In<'a, u64>,
        rows: In<'a, u32>,
        out: Out<'a, u64>,
        count: u64,
        width: u64,
    }
}

pub(crate) static SCATTER: Kernel<ScatterParams<'static>> = Kernel::new(&warpline_kernels::ann::SCATTER, "scatter");
