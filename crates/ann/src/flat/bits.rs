//! Exact search by Hamming distance. Byte codes hold bits exactly, and their integer scores need no proof.

use warpline_device::{Resources, Result};

use super::{Coding, Exact};
use crate::distance::{Keys, rerank};
use crate::quantize::{BIT_SCALE, Encoder, Encoding};
use crate::vectors::Rows;

impl Exact {
    pub(super) fn search_bits(&self, res: &Resources, rows: Rows, queries: Rows, k: usize) -> Result<Keys> {
        let encoder = Encoder { unpacks_bits: true, scale: BIT_SCALE, ..Encoder::plain(Encoding::Sq8) };
        let nearest = self.candidates(res, rows, Coding::Encoded(&encoder), &encoder.encode(res, queries)?, k)?;
        rerank(res, self.metric, rows, queries, &nearest)?.least(res, k)
    }
}
