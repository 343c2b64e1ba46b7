//! Exact search by Hamming distance. Byte codes hold bits exactly, and their integer scores need no proof.

use warpline_device::{Resources, Result};

use super::{Coding, Exact};
use crate::distance::{Keys, distance_of, key_rank, rerank};
use crate::quantize::{BIT_SCALE, Encoder, Encoding};
use crate::vectors::Rows;

/// Distances that differ by this share have different ranks in a scan of lists.
const SCAN_RESOLUTION: f32 = 1.0 / 2048.0;

pub(super) fn bit_encoder() -> Encoder<'static> {
    Encoder { unpacks_bits: true, scale: BIT_SCALE, ..Encoder::plain(Encoding::Sq8) }
}

/// The queries for which a scan may have dropped a row that ties with the `k`-th, given the `sorted` true distances of
/// the rows that it kept. Waits for the device.
pub(super) fn tied_with_dropped(res: &Resources, sorted: &Keys, k: usize) -> Result<Vec<u32>> {
    let distance = |key| distance_of(key_rank(key));
    let is_tied = |keys: &[u64]| distance(keys[keys.len() - 1]) * (1.0 - SCAN_RESOLUTION) <= distance(keys[k - 1]);
    let keys = sorted.buffer.to_vec(res)?;
    Ok((0..).zip(keys.chunks(sorted.width)).filter(|(_, keys)| is_tied(keys)).map(|(query, _)| query).collect())
}

impl Exact {
    pub(super) fn search_bits(&self, res: &Resources, rows: Rows, queries: Rows, k: usize) -> Result<Keys> {
        let encoder = bit_encoder();
        let nearest = self.candidates(res, rows, Coding::Encoded(&encoder), &encoder.encode(res, queries)?, k)?;
        rerank(res, self.metric, rows, queries, &nearest)?.least(res, k)
    }
}
