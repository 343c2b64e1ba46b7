//! Each row's k nearest other rows.

use warpline_device::{Buffer, Resources, Result};
use warpline_sparse::{Csr, Pattern, drop_self};

use super::Question;
use super::collection::Collection;
use super::pairs::check_room;
use super::search::Search;
use crate::common::Scratch;
use crate::segment::Effort;
use crate::{Index, Neighbors, SearchParams};

impl Index {
    /// The k nearest other rows of every row, or all if there are fewer. A row finds its duplicates, but never itself.
    /// Under a filter, the other rows are left out, as if they were deleted. Waits for the device.
    ///
    /// ```
    /// # use warpline_ann::*;
    /// # let res = Resources::new(&Device::auto()?)?;
    /// let vectors = Matrix::from_host(&res, &[1.0f32, 4.0, 1.0], 1)?;
    /// let graph = Index::build(&res, &vectors, &BuildParams::new(Metric::L2))?.neighbors(&res, &SearchParams::new(1))?;
    /// assert_eq!(graph.csr().pattern().columns().to_vec(&res)?, [2, 0, 0]);
    /// assert_eq!(graph.csr().values().to_vec(&res)?, [0.0, 9.0, 0.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn neighbors(&self, res: &Resources, params: &SearchParams) -> Result<Neighbors> {
        let _span = tracing::debug_span!("neighbors", k = params.k).entered();
        params.check()?;
        let collection = Collection::new(res, self.snapshot(), params)?.of_own_rows(res)?;
        let (rows, among) = (collection.len(), collection.all());
        let k = params.k.min(rows.saturating_sub(1));
        check_room(res, rows * k, "lower k, or allow more memory")?;
        let (mut columns, mut values) = (Buffer::scratch(res, rows * k)?, Buffer::scratch(res, rows * k)?);
        let effort = counting_self(params.effort, k);
        let search = Search {
            collection: &collection,
            among: &among,
            queries: None,
            k: k + 1,
            effort,
            method: params.method,
            within: None,
        };
        let method = search.run(res, &Vec::from_iter(0..if k > 0 { rows as u32 } else { 0 }), |batch, hits| {
            let places = batch.start * k..batch.end * k;
            let (columns, values) = (columns.slice_mut(places.clone()), values.slice_mut(places));
            drop_self(res, batch.start, k, hits.ids(), hits.distances(), columns, values)
        })?;
        let offsets = Buffer::from_host(res, &Vec::from_iter((0..=rows).map(|row| (row * k) as u32)))?;
        let matrix = Csr::new(Pattern::new(res, offsets, columns, rows)?, values)?;
        Ok(Neighbors { matrix, ids: collection.ids(), method, question: Question::Nearest(k), search: params.clone() })
    }
}

/// The effort for k + 1 hits that leaves the recall to the k others, though a row is sure to find itself.
fn counting_self(effort: Effort, k: usize) -> Effort {
    match effort {
        Effort::Recall(recall) => Effort::Recall((k as f64 * recall + 1.0) / (k + 1) as f64),
        _ => effort,
    }
}
