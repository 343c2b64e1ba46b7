//! How nearness is measured.

use std::fmt;
use std::str::FromStr;

use warpline_device::Error;

/// How nearness is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Metric {
    /// The squared Euclidean distance.
    L2,
    /// One minus the cosine of the angle. A zero vector is at distance 1 from everything.
    Cosine,
    /// The dot product itself, largest first.
    Dot,
    /// The number of bits that differ. Vectors and queries are bits packed into `u8`, as `numpy.packbits` makes them,
    /// and a dimension counts bytes.
    Hamming,
}

impl Metric {
    /// Turns a reported distance into one for which less is nearer, and back.
    pub(crate) fn sign(self) -> f32 {
        if self == Self::Dot { -1.0 } else { 1.0 }
    }

    /// Distances up to this, for which less is nearer, count as equal. Rounding a multiple of a vector to f32 turns it
    /// by a few epsilons, and the cosine distance is half the square of that.
    pub(crate) fn resolution(self) -> f32 {
        match self {
            Self::L2 | Self::Hamming => 0.0,
            Self::Cosine => 32.0 * f32::EPSILON * f32::EPSILON,
            Self::Dot => f32::NEG_INFINITY,
        }
    }

    /// The values that are compared in a row of `dim` elements.
    pub(crate) fn columns(self, dim: usize) -> usize {
        if self == Self::Hamming { dim.saturating_mul(8) } else { dim }
    }

    fn name(self) -> &'static str {
        match self {
            Self::L2 => "l2",
            Self::Cosine => "cosine",
            Self::Dot => "dot",
            Self::Hamming => "hamming",
        }
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        [Self::L2, Self::Cosine, Self::Dot, Self::Hamming]
            .into_iter()
            .find(|metric| metric.name().eq_ignore_ascii_case(text))
            .ok_or_else(|| Error::invalid("metric", format!("must be l2, cosine, dot or hamming, not {text:?}")))
    }
}
