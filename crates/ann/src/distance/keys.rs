//! Keys, laid out as in `keys.cuh`: a rank above an id, so the least is the nearest and ties go to the lower id.

use warpline_device::{Buffer, MOST_ZERO_COPY_BYTES, Resources, Result};
use warpline_sort::{TopKParams, top_k};

use crate::common::Scratch;

pub(crate) const NO_KEY: u64 = u64::MAX;
pub(crate) const NO_ID: u32 = u32::MAX;

pub(crate) fn make_key(rank: u32, id: u32) -> u64 {
    u64::from(rank) << 32 | u64::from(id)
}

pub(crate) fn key_rank(key: u64) -> u32 {
    (key >> 32) as u32
}

pub(crate) fn key_id(key: u64) -> u32 {
    key as u32
}

/// Ranks order as the floats do, and both zeros get the same one.
pub(crate) fn rank_of(distance: f32) -> u32 {
    let bits = (distance + 0.0).to_bits();
    if bits >> 31 == 1 { !bits } else { bits | 1 << 31 }
}

pub(crate) fn distance_of(rank: u32) -> f32 {
    f32::from_bits(if rank >> 31 == 1 { rank ^ 1 << 31 } else { !rank })
}

/// A key that sorts by group, then by `order`, then by member. The first two are below 2^16.
pub(crate) fn group_key(group: u32, order: u32, member: u32) -> u64 {
    make_key(group << 16 | order, member)
}

/// The same number of keys for each query, padded with [`NO_KEY`].
pub(crate) struct Keys {
    pub buffer: Buffer<u64>,
    pub width: usize,
}

impl Keys {
    pub(crate) fn scratch(res: &Resources, queries: usize, width: usize) -> Result<Self> {
        Ok(Self { buffer: Buffer::scratch(res, queries * width)?, width })
    }

    /// As [`Self::scratch`], for a kernel to write once and the host to read.
    pub(crate) fn for_host(res: &Resources, queries: usize, width: usize) -> Result<Self> {
        if size_of::<u64>() * queries * width > MOST_ZERO_COPY_BYTES {
            return Self::scratch(res, queries, width);
        }
        Ok(Self { buffer: Buffer::zero_copy(res, &vec![NO_KEY; queries * width])?, width })
    }

    /// Each query's least `k` keys, sorted.
    pub(crate) fn least(self, res: &Resources, k: usize) -> Result<Self> {
        if self.width <= 1 {
            return Ok(self);
        }
        let least = top_k(res, self.buffer.view(), self.width, &TopKParams::smallest(k).without_positions())?;
        Ok(Self { buffer: least.into_parts().0, width: k.min(self.width) })
    }
}
