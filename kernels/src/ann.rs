//! Kernels of `warpline-ann`.

use crate::common::{PTX, TYPES, WARP};

sources! {
    KEYS = "ann/keys.cuh", [TYPES];
    ROWS = "ann/rows.cuh", [PTX];
    CODES = "ann/codes.cuh", [KEYS, PTX];
    TILE = "ann/tile.cuh", [CODES, WARP];
    SHORTLIST = "ann/shortlist.cuh", [KEYS, WARP];
    GAP = "ann/gap.cuh", [CODES];
    BEAM = "ann/beam.cuh", [KEYS, WARP];

    COPIES = "ann/copies.cu", [KEYS, ROWS, WARP];
    EMIT = "ann/emit.cu", [KEYS, WARP];
    ENCODE = "ann/encode.cu", [CODES, ROWS, WARP];
    ENTRIES = "ann/entries.cu", [KEYS, WARP];
    GROUP = "ann/group.cu", [KEYS, WARP];
    LINK = "ann/link.cu", [KEYS, WARP];
    MEANS = "ann/means.cu", [CODES];
    NEAREST = "ann/nearest.cu", [SHORTLIST, TILE];
    PACK = "ann/pack.cu", [WARP];
    PLACE = "ann/place.cu", [CODES, WARP];
    PROVE = "ann/prove.cu", [CODES, ROWS, WARP];
    PRUNE = "ann/prune.cu", [KEYS, WARP];
    RERANK = "ann/rerank.cu", [KEYS, ROWS, WARP];
    SCATTER = "ann/scatter.cu", [WARP];
    SURVEY = "ann/survey.cu", [ROWS, WARP];
    VOTE = "ann/vote.cu", [KEYS, WARP];
    WALK = "ann/walk.cu", [BEAM, GAP];
    WIDEN = "ann/widen.cu", [ROWS, WARP];
}
