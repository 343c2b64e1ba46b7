//! The proximity graph, as in CAGRA, over the nodes of an inverted file.

pub(crate) mod build;
pub(crate) mod duplicates;
mod erase;
mod params;
mod sample;
pub(crate) mod search;

use warpline_device::{Buffer, Resources, Result, View};

pub(crate) use self::build::Built;
pub(crate) use self::duplicates::{chain, find_duplicates};
pub(crate) use self::erase::StandIns;
pub use self::params::BuildParams;
pub(crate) use self::params::MAX_BEAM;
pub(crate) use self::sample::{
    CalibrationSample, CalibrationSamples, FEW_HITS, MANY_HITS, MOST_CALIBRATED_K, Source, search_sample,
};
pub(crate) use self::search::resolution::Unresolved;
pub(crate) use self::search::{Attempt, BeamSearch, Found};
use crate::Metric;
use crate::ivf::Ivf;
use crate::kmeans::Buckets;
use crate::vectors::Rows;

pub(crate) struct Graph {
    pub metric: Metric,
    pub ivf: Ivf,
    /// Each row's next duplicate, if any row has one.
    pub next_duplicate: Option<Buffer<u32>>,
    /// `degree` distinct nodes for each node, padded with `NO_ID`.
    pub edges: Buffer<u32>,
    pub degree: usize,
    /// The nodes from which a beam search in each list starts.
    pub entries: Buckets,
}

/// More queries than this would not change a calibration.
pub(crate) const MOST_CALIBRATION_QUERIES: usize = 16_384;

impl Graph {
    pub(crate) fn nodes(&self) -> usize {
        self.ivf.node_rows.len()
    }

    /// Each node's first row.
    pub(crate) fn first_rows<'a>(&'a self, rows: Rows<'a>) -> Rows<'a> {
        rows.select(self.ivf.node_rows.view())
    }

    pub(crate) fn next_duplicate(&self) -> Option<View<'_, u32>> {
        self.next_duplicate.as_ref().map(Buffer::view)
    }

    /// [`Self::next_duplicate`] on the host, which is empty if no row has one. Waits for the device.
    fn host_duplicates(&self, res: &Resources) -> Result<Vec<u32>> {
        self.next_duplicate().map_or(Ok(Vec::new()), |next| next.to_vec(res))
    }

    /// The lists whose entries start a search. One suits data in one piece; if that needs a wide beam, the hits may well
    /// lie on several islands, which have few edges between them.
    fn start_lists(&self, beam: usize) -> usize {
        (1 + beam.saturating_sub(144) / 16).min(self.ivf.centres.view().len())
    }

    /// The device memory of all its codes, and of the rest.
    pub(crate) fn bytes(&self) -> (usize, usize) {
        let (entries, duplicates) = (&self.entries, self.next_duplicate().map_or(0, |next| next.len()));
        let words = self.edges.len() + duplicates + entries.members.len() + entries.offsets.len();
        let (codes, rest) = self.ivf.bytes();
        (codes, 4 * words + rest)
    }
}
