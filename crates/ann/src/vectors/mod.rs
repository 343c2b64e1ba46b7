//! Vectors and queries: their element types, placement, conversions and statistics. A matrix's element type is a run-time value.

mod any;
mod builder;
mod checksums;
pub(crate) mod convert;
mod mapping;
mod placement;
mod queries;
mod range;
mod rows;
pub(crate) mod statistics;
mod storage;

use std::fmt;
use std::str::FromStr;

use warpline_device::{Error, Result};

pub use self::any::AnyMatrix;
pub(crate) use self::builder::VectorsBuilder;
pub(crate) use self::mapping::Mapping;
pub use self::placement::Placement;
pub(crate) use self::placement::chunks_of;
pub use self::queries::{AsQueries, Queries};
pub(crate) use self::range::{Extremes, SHORTEST};
pub(crate) use self::rows::{HostRows, Rows, read_optional, whole_rows};
pub(crate) use self::statistics::{Statistics, check_finite, queue_screening, squared_length, statistics};
pub use self::storage::Element;
pub(crate) use self::storage::Vectors;
use crate::Metric;

/// An [`Element`] type, as a value.
// Numbered as in `rows.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ElementType {
    /// `f32`, which holds every other type exactly.
    F32,
    /// `f16`.
    F16,
    /// `u8`.
    U8,
    /// `i8`.
    I8,
    /// `bf16`, which has the range of `f32` and 8 significant bits.
    BF16,
}

impl ElementType {
    pub(crate) const ALL: [Self; 5] = [Self::F32, Self::F16, Self::U8, Self::I8, Self::BF16];

    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F16 | Self::BF16 => 2,
            Self::U8 | Self::I8 => 1,
        }
    }

    /// Refuses a type that the metric cannot compare.
    pub(crate) fn check_for(self, metric: Metric, what: &'static str) -> Result<()> {
        if metric != Metric::Hamming || self == Self::U8 {
            return Ok(());
        }
        let problem =
            format!("must be bits packed into u8 for hamming, not {self}; numpy.packbits(x > 0, axis=1) packs them");
        Err(Error::invalid(what, problem))
    }

    fn name(self) -> &'static str {
        ["f32", "f16", "u8", "i8", "bf16"][self as usize]
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for ElementType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|element| element.name().eq_ignore_ascii_case(text)).ok_or_else(|| {
            Error::invalid("the element type", format!("must be f32, f16, bf16, u8 or i8, not {text:?}"))
        })
    }
}
