//! Distances: which rows are nearest to a query?
//!
//! Codes are scored on tensor cores or with SIMD, the top k are selected, and those are re-ranked on the true vectors.

mod keys;
pub(crate) mod nearest;
pub(crate) mod rerank;
mod simd;

pub(crate) use self::keys::{Keys, NO_ID, NO_KEY, distance_of, group_key, key_id, key_rank, make_key, rank_of};
pub(crate) use self::nearest::{Nearest, Probes};
pub(crate) use self::rerank::{rerank, rerank_all, true_distance};
