//! What a caller can choose for k-means, and its limits.

use warpline_device::{Error, Matrix, Result};

use crate::Metric;

const MAX_CLUSTERS: usize = 1 << 24;
/// Rows and the ends of their runs are counted in 32 bits.
const MAX_ROWS: usize = (1 << 31) - 1;
/// Exact search rules out an overflow up to here.
const MAX_DIM: usize = 16_384;
/// Among few clusters, luck can decide a percent of the inertia. So a job whose rounds compare no more values than
/// this is tried several times.
const FEW_CLUSTERS: usize = 64;
const SMALL_JOB_VALUES: usize = 1 << 24;
const SMALL_JOB_TRIES: usize = 4;

/// How to run [`kmeans`](crate::kmeans()).
#[derive(Clone, Debug)]
pub struct KMeansParams {
    pub(super) clusters: usize,
    pub(super) metric: Metric,
    pub(super) seed: u64,
    tries: Option<usize>,
    pub(super) max_rounds: usize,
    pub(super) tolerance: f64,
    pub(super) start: Option<Matrix<f32>>,
}

impl KMeansParams {
    /// So many clusters, by [`Metric::L2`]. There may be as many as rows, up to 16,777,216.
    pub fn new(clusters: usize) -> Self {
        Self { clusters, metric: Metric::L2, seed: 0, tries: None, max_rounds: 300, tolerance: 1e-4, start: None }
    }

    /// [`Metric::Cosine`] gives spherical k-means: a row's length does not count, and the centres have length 1.
    #[must_use]
    pub fn metric(self, metric: Metric) -> Self {
        Self { metric, ..self }
    }

    /// Draws other first centres. The default is 0.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Keeps the best of this many runs from different first centres. The default is 1, or 4 for a job of up to 64
    /// clusters that is small enough to take a moment.
    #[must_use]
    pub fn tries(self, tries: usize) -> Self {
        Self { tries: Some(tries), ..self }
    }

    pub(super) fn tries_for(&self, rows: usize, dim: usize) -> usize {
        let is_small = self.clusters <= FEW_CLUSTERS && rows * dim.max(16) * self.clusters <= SMALL_JOB_VALUES;
        if self.start.is_some() { 1 } else { self.tries.unwrap_or(if is_small { SMALL_JOB_TRIES } else { 1 }) }
    }

    /// Ends after this many rounds at the latest. The default is 300.
    #[must_use]
    pub fn max_rounds(self, max_rounds: usize) -> Self {
        Self { max_rounds, ..self }
    }

    /// Ends once a round lowers the inertia by less than this share of it. The default is 1e-4, and 0 runs every round.
    #[must_use]
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Starts from these centres, one for each cluster, and draws none.
    #[must_use]
    pub fn start(self, centres: &Matrix<f32>) -> Self {
        Self { start: Some(centres.clone()), ..self }
    }

    /// Refuses what is wrong whatever the vectors, so that a mistake can be reported before they are read.
    pub fn check(&self) -> Result<()> {
        let Self { clusters, tolerance, .. } = *self;
        check_metric(self.metric)?;
        if !(1..=MAX_CLUSTERS).contains(&clusters) {
            return Err(Error::invalid("clusters", format!("must be from 1 to {MAX_CLUSTERS}, not {clusters}")));
        }
        if self.tries == Some(0) {
            return Err(Error::invalid("tries", "must be at least 1"));
        }
        if self.max_rounds == 0 {
            return Err(Error::invalid("max_rounds", "must be at least 1"));
        }
        if !(0.0..1.0).contains(&tolerance) {
            return Err(Error::invalid("tolerance", format!("must be at least 0 and below 1, not {tolerance}")));
        }
        match self.start.as_ref().map(Matrix::rows) {
            Some(rows) if rows != clusters => {
                Err(Error::invalid("start", format!("has {rows} centres for {clusters} clusters; give one for each")))
            }
            _ => Ok(()),
        }
    }
}

pub(super) fn check_metric(metric: Metric) -> Result<()> {
    match metric {
        Metric::L2 | Metric::Cosine => Ok(()),
        _ => Err(Error::invalid("metric", format!("must be l2 or cosine for k-means, not {metric}"))),
    }
}

pub(super) fn check_shape(what: &'static str, rows: usize, dim: usize) -> Result<()> {
    if dim > MAX_DIM {
        return Err(Error::invalid(what, format!("have {dim} dimensions, and the limit is {MAX_DIM}")));
    }
    if rows > MAX_ROWS {
        return Err(Error::invalid(what, format!("have {rows} rows, and the limit is {MAX_ROWS}; use a sample")));
    }
    Ok(())
}
