//! The metrics, and their names.

use std::{fmt, mem::discriminant, str::FromStr};

use crate::{Error, Result};

/// How two rows are compared. Each is SciPy's function of that name on the dense rows, where SciPy has one.
///
/// The last three first scale each row to sum to 1, leave an empty row as zeros, and refuse negative values.
///
/// ```
/// # use warpline_sparse::Metric;
/// assert_eq!("CityBlock".parse::<Metric>()?, Metric::Manhattan);
/// assert_eq!(Metric::JensenShannon.to_string(), "jensenshannon");
/// # Ok::<(), warpline_sparse::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Metric {
    /// The sum of the products. Unlike the rest, it is larger for nearer rows.
    Dot,
    /// 1 less the cosine of the angle. An empty row is at 1 from every row, itself included.
    Cosine,
    /// The root of the sum of the squared differences.
    Euclidean,
    /// The sum of the squared differences.
    SqEuclidean,
    /// The sum of the differences' sizes. Also named `l1` and `cityblock`.
    Manhattan,
    /// The greatest difference's size.
    Chebyshev,
    /// The p-norm of the difference, for any p above 0. Its name alone parses as p = 2.
    Minkowski(f64),
    /// The sum of `|a - b| / (|a| + |b|)`.
    Canberra,
    /// The share of all columns in which the values differ.
    Hamming,
    /// 1 less Pearson's correlation over all columns. A constant row is at 1 from every row, itself included.
    Correlation,
    /// Of the columns where either row is not 0, the share where only one is not. Two empty rows give 0.
    Jaccard,
    /// Of the two rows' non-zero values, the share in columns where the other row is 0. Two empty rows give 0.
    Dice,
    /// The share of all columns in which at least one row is 0.
    RussellRao,
    /// The root of the Jensen-Shannon divergence, in nats. Also named `jensen-shannon`.
    JensenShannon,
    /// The Euclidean distance of the square roots, over the root of 2.
    Hellinger,
    /// The sum of `a ln(a / b)`, with `a` from the query. It is infinite if the other row lacks a column of the query.
    Kl,
}

const ALIASES: [(&str, Metric); 3] =
    [("l1", Metric::Manhattan), ("cityblock", Metric::Manhattan), ("jensen-shannon", Metric::JensenShannon)];

/// What a shared column adds to a pair's cell, in the order of the variants of `pairwise.cu`.
///
/// Most are the overlap `(f(a, 0) + f(0, b) - f(a, b)) / 2` of the metric's own term `f`.
#[derive(Clone, Copy)]
pub(super) enum Term {
    Product,
    /// The smaller magnitude, if the signs agree.
    Overlap,
    /// 1 for equal values, and the metric's parameter for others.
    Count,
    /// Canberra's overlap.
    Ratio,
    /// Jensen-Shannon's overlap, in bits.
    Entropy,
    /// Minkowski's overlap.
    Power,
    /// Keeps the greatest difference, and marks which of each row's greatest values are shared.
    Peak,
}

impl Metric {
    /// Every metric, Minkowski's with p = 2.
    pub const ALL: &[Self] = &[
        Self::Dot,
        Self::Cosine,
        Self::Euclidean,
        Self::SqEuclidean,
        Self::Manhattan,
        Self::Chebyshev,
        Self::Minkowski(2.0),
        Self::Canberra,
        Self::Hamming,
        Self::Correlation,
        Self::Jaccard,
        Self::Dice,
        Self::RussellRao,
        Self::JensenShannon,
        Self::Hellinger,
        Self::Kl,
    ];

    /// The name that it parses from and displays as.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Dot => "dot",
            Self::Cosine => "cosine",
            Self::Euclidean => "euclidean",
            Self::SqEuclidean => "sqeuclidean",
            Self::Manhattan => "manhattan",
            Self::Chebyshev => "chebyshev",
            Self::Minkowski(_) => "minkowski",
            Self::Canberra => "canberra",
            Self::Hamming => "hamming",
            Self::Correlation => "correlation",
            Self::Jaccard => "jaccard",
            Self::Dice => "dice",
            Self::RussellRao => "russellrao",
            Self::JensenShannon => "jensenshannon",
            Self::Hellinger => "hellinger",
            Self::Kl => "kl",
        }
    }

    /// Fails on a bad p, and replaces a Minkowski distance by the quicker metric that equals it, if there is one.
    pub(super) fn checked(self) -> Result<Self> {
        match self {
            Self::Minkowski(1.0) => Ok(Self::Manhattan),
            Self::Minkowski(2.0) => Ok(Self::Euclidean),
            Self::Minkowski(f64::INFINITY) => Ok(Self::Chebyshev),
            Self::Minkowski(p) if p.is_nan() || p <= 0.0 => {
                Err(Error::invalid("p", format!("is {p}, but the Minkowski distance needs p above 0")))
            }
            _ => Ok(self),
        }
    }

    /// Its number in `metric.cuh`.
    pub(super) fn code(self) -> u32 {
        Self::ALL.iter().take_while(|metric| discriminant(*metric) != discriminant(&self)).count() as u32
    }

    pub(super) fn compares_distributions(self) -> bool {
        matches!(self, Self::JensenShannon | Self::Hellinger | Self::Kl)
    }

    pub(super) fn term(self) -> Term {
        match self {
            Self::Dot | Self::Cosine | Self::Correlation => Term::Product,
            Self::Euclidean | Self::SqEuclidean | Self::Hellinger => Term::Product,
            Self::Manhattan => Term::Overlap,
            Self::Hamming | Self::Jaccard | Self::Dice | Self::RussellRao | Self::Kl => Term::Count,
            Self::Canberra => Term::Ratio,
            Self::JensenShannon => Term::Entropy,
            Self::Minkowski(_) => Term::Power,
            Self::Chebyshev => Term::Peak,
        }
    }

    /// A norm's power, or what [`Term::Count`] gives unequal values.
    pub(super) fn parameter(self) -> f64 {
        match self {
            Self::Minkowski(p) => p,
            Self::Euclidean => 2.0,
            Self::Hamming => 0.5,
            _ => 1.0,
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

    /// Takes a name or an alias, in any letter case.
    fn from_str(text: &str) -> Result<Self> {
        let names = || Self::ALL.iter().map(|&metric| (metric.name(), metric));
        let found = names().chain(ALIASES).find(|(name, _)| name.eq_ignore_ascii_case(text));
        found.map(|(_, metric)| metric).ok_or_else(|| {
            let known: Vec<_> = names().map(|(name, _)| name).collect();
            Error::invalid("metric", format!("is `{text}`, but must be one of {}", known.join(", ")))
        })
    }
}
