//! Keeping the recall that was asked for. The build calibrates on the vectors, and the queries may be unlike them.

use warpline_ann::{Index, Method, Queries, SearchParams};
use warpline_device::Resources;

use crate::Result;

const SAMPLE_QUERIES: usize = 1000;
const TOLERANCE: f64 = 0.01;

/// Measures the recall on some of the queries. If it falls short, calibrates the index on those, and returns it.
pub fn keep(res: &Resources, index: &Index, queries: &Queries, k: usize, recall: f64) -> Result<Option<f64>> {
    if index.beam_for(k, recall).is_none() {
        return Ok(None);
    }
    let sample = queries.sample(res, SAMPLE_QUERIES)?;
    let hits = index.search(res, &sample, &SearchParams::new(k).recall(recall))?;
    if hits.method() == Method::Exact {
        return Ok(None);
    }
    let measured = hits.recall(res, &index.search(res, &sample, &SearchParams::new(k).exact())?)?;
    if measured >= recall - TOLERANCE {
        return Ok(None);
    }
    index.recalibrate(res, &sample)?;
    Ok(Some(measured))
}
