//! IVF (inverted file) lists: which rows lie together? k-means on their codes partitions the nodes.

mod ordering;

use warpline_device::{Buffer, Resources, Result};

use self::ordering::order_lists;
use crate::common::sample;
use crate::common::tuning::Tuning;
use crate::kmeans::assign::assign;
use crate::kmeans::groups::Groups;
use crate::kmeans::train;
use crate::quantize::Codes;
use crate::quantize::encode::Encoding;
use crate::vectors::rows::Rows;

/// A group key holds a list, or the number after the last, in 16 bits.
const MAX_LISTS: usize = 65_535;

pub(crate) struct Lists {
    pub centres: Codes,
    /// The rows of each list, the most central first.
    pub groups: Groups,
}

impl Lists {
    /// `nodes` selects the rows `ids`, and `encoding` made their `codes`.
    pub(crate) fn partition(
        res: &Resources,
        encoding: &Encoding,
        nodes: Rows,
        ids: &[u32],
        codes: Codes,
    ) -> Result<Self> {
        let tuning = Tuning::of(res);
        let encode_sample = |count: usize, seed: u64| {
            let picks: Vec<u32> = sample::positions(ids.len(), count, seed).map(|at| ids[at]).collect();
            encoding.encode(res, nodes.select(Buffer::from_host(res, &picks)?.view()))
        };
        let count = ids.len().div_ceil(tuning.list_rows(ids.len())).min(MAX_LISTS);
        let (centres, training) = (encode_sample(count, 4)?, encode_sample(count * tuning.training_rows, 5)?);
        let centres = order_lists(res, train(res, training.view(), centres, tuning.training_rounds)?)?;
        Ok(Self { groups: assign(res, codes.view(), centres.view(), nodes.ids)?, centres })
    }
}
