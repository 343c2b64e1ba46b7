//! k-means clustering of codes, by Lloyd's algorithm.

pub(crate) mod assign;
pub(crate) mod buckets;
pub(crate) mod means;

use warpline_device::{Resources, Result};

pub(crate) use self::assign::assign;
pub(crate) use self::buckets::{Buckets, split_keys};
pub(crate) use self::means::means;
use crate::quantize::{Codes, CodesView};

/// Moves the `centres` towards the means of the `codes`, for this many rounds.
pub(crate) fn train(res: &Resources, codes: CodesView, mut centres: Codes, rounds: usize) -> Result<Codes> {
    for round in 0..rounds {
        res.report("partitioning", round, rounds)?;
        centres = means(res, codes, &assign(res, codes, centres.view(), None)?, round)?;
    }
    Ok(centres)
}
