//! The quantizer: the trained parameters that turn rows and queries into codes.
//!
//! Codes are always compared by Euclidean distance. For cosine, rows are stretched to length 1. For dot
//! products, they are lifted to one length along an axis on which queries are zero, unless their lengths are so even
//! that the order holds without. The Hamming distance is the squared distance of the unpacked bits.

use warpline_device::{Resources, Result};

use super::Encoding;
use super::encode::Encoder;
use super::scaling::{Scaling, TrainingSample};
use crate::vectors::Rows;
use crate::{ElementType, Metric};

pub(crate) struct Quantizer {
    for_rows: Encoder<'static>,
    for_queries: Encoder<'static>,
    pub(super) metric: Metric,
    pub scaling: Scaling,
    /// How many nodes are re-ranked for 10 hits.
    pub depth_for_10: usize,
    /// If SQ4 codes suffice, how much further they stretch the SQ8 ones.
    pub sq4_stretch: Option<f64>,
    /// The RaBitQ encoding that the nodes have in place of its own, which is then not fp32 and serves only the centres.
    pub rabitq: Option<Encoding>,
}

impl Quantizer {
    pub(crate) fn fit(
        res: &Resources,
        metric: Metric,
        plain: Encoder<'static>,
        nodes: Rows,
        sample: &TrainingSample,
    ) -> Result<Self> {
        let query_length = sample.typical_length();
        let (for_rows, for_queries) = encoders(metric, plain, query_length);
        let scaling = match (metric, plain.encoding, nodes.kind) {
            (Metric::L2, Encoding::Sq8, ElementType::U8 | ElementType::I8) => {
                Scaling::of_bytes(res, nodes.dim, nodes.kind == ElementType::I8)
            }
            (Metric::Hamming, ..) => Scaling::of_bits(res, metric.columns(nodes.dim)),
            (Metric::Dot, ..) => Scaling::fit(res, sample, &[for_rows, for_queries]),
            _ => Scaling::fit(res, sample, &[for_rows]),
        }?;
        Ok(Self::new(metric, plain, query_length, scaling))
    }

    pub(crate) fn new(metric: Metric, plain: Encoder<'static>, query_length: f64, scaling: Scaling) -> Self {
        let (for_rows, for_queries) = encoders(metric, plain, query_length);
        Self { for_rows, for_queries, metric, scaling, depth_for_10: 10, sq4_stretch: None, rabitq: None }
    }

    pub(crate) fn for_rows(&self) -> Encoder<'_> {
        self.scaling.apply(self.for_rows)
    }

    pub(crate) fn for_queries(&self) -> Encoder<'_> {
        self.scaling.apply(self.for_queries)
    }

    pub(crate) fn stretch(&self) -> f32 {
        self.sq4_stretch.unwrap_or(1.0) as f32
    }

    /// How many of a beam's nodes are re-ranked for `k` hits. A narrow beam misses more hits than its far half holds, so
    /// that half is not worth reading. A wide one is after the last few, and can afford more.
    pub(crate) fn depth(&self, k: usize, beam: usize) -> usize {
        let k = k.min(beam);
        let spare = (k.max(5) * (self.depth_for_10 - 10)).div_ceil(10).min((beam - k).div_ceil(2));
        (k + spare.max(beam / 16)).min(beam)
    }
}

/// For rows, and for queries, which under a dot product are stretched to `query_length`.
fn encoders(metric: Metric, plain: Encoder<'static>, query_length: f64) -> (Encoder<'static>, Encoder<'static>) {
    match metric {
        Metric::L2 => (plain, plain),
        Metric::Hamming => (Encoder { unpacks_bits: true, ..plain }, Encoder { unpacks_bits: true, ..plain }),
        Metric::Cosine => (Encoder { length: 1.0, ..plain }, Encoder { length: 1.0, ..plain }),
        Metric::Dot => (plain, Encoder { length: query_length, lift_square: plain.lift_square.map(|_| 0.0), ..plain }),
    }
}
