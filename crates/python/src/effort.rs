//! How hard a search tries, and among which rows.

use pyo3::prelude::*;
use warpline_ann::{SearchParams, WithinParams};

use crate::error::Result;
use crate::tags::{GivenTag, GivenTags};

/// The rows that a search may return, prepared once by `Index.filter` for any number of searches.
#[pyclass(frozen, module = "warpline")]
pub struct Filter(pub warpline_ann::Filter);

/// The recall, whether to be exact, the method, the beam, the probes and the filter.
#[derive(FromPyObject)]
pub struct Effort(f64, bool, String, Option<usize>, Option<usize>, Option<Py<Filter>>);

/// An effort, the queries' tags, and a filter for each of them.
#[derive(FromPyObject)]
pub struct Asked<'py>(Effort, Option<QueryTags<'py>>, Option<Vec<Option<Py<Filter>>>>);

#[derive(FromPyObject)]
enum QueryTags<'py> {
    Shared(GivenTag),
    Each(GivenTags<'py>),
}

impl Asked<'_> {
    pub fn nearest(self, k: usize) -> Result<SearchParams> {
        let Self(effort, tags, filters) = self;
        let params = effort.nearest(k)?;
        let params = match tags {
            Some(QueryTags::Shared(tag)) => params.tag(tag),
            Some(QueryTags::Each(tags)) => params.tag_each(tags.into()),
            None => params,
        };
        let Some(filters) = filters else { return Ok(params) };
        Ok(params.filter_each(filters.iter().map(|filter| filter.as_ref().map(|filter| &filter.get().0))))
    }
}

/// Both kinds of parameters have the same setters.
macro_rules! applied {
    ($effort:expr, $params:expr) => {{
        let Effort(recall, exact, method, beam, probes, filter) = $effort;
        let params = $params.method(method.parse()?);
        let params = match (beam, probes) {
            _ if exact => params.exact(),
            (Some(beam), _) => params.beam(beam),
            (_, Some(probes)) => params.probes(probes),
            _ => params.recall(recall),
        };
        Ok(filter.iter().fold(params, |params, filter| params.filter(&filter.get().0)))
    }};
}

impl Effort {
    pub fn nearest(self, k: usize) -> Result<SearchParams> {
        applied!(self, SearchParams::new(k))
    }

    pub fn within(self, within: f32) -> Result<WithinParams> {
        applied!(self, WithinParams::new(within))
    }
}
