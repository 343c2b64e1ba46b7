//! Kernels of `warpline-ann`.

use crate::common::{PTX, SCAN, TYPES, WARP};

sources! {
    KEYS = "ann/keys.cuh", [TYPES];
    ROWS = "ann/rows.cuh", [PTX];
    CODES = "ann/codes.cuh", [KEYS, PTX];
    TILE = "ann/tile.cuh", [CODES, WARP];
    SHORTLIST = "ann/shortlist.cuh", [KEYS, WARP];
    GAP = "ann/gap.cuh", [CODES];
    BEAM = "ann/beam.cuh", [KEYS, WARP];
    DISTANCE = "ann/distance.cuh", [ROWS, WARP];
    ENCODE_ROW = "ann/encode.cuh", [CODES, ROWS, WARP];
    MASK = "ann/mask.cuh", [TYPES];
    SIEVE = "ann/sift.cuh", [BEAM, MASK];
    MEASURE = "ann/measure.cuh", [GAP, WARP];
    FINISH = "ann/finish.cuh", [DISTANCE, KEYS];
    WIDE_BEAM = "ann/wide_beam.cuh", [BEAM];

    CHECK_EDGES = "ann/check_edges.cu", [KEYS, WARP];
    CONVERT = "ann/convert.cu", [ROWS, WARP];
    COPIES = "ann/copies.cu", [KEYS, ROWS, WARP];
    EMIT = "ann/emit.cu", [KEYS, MASK, WARP];
    ENCODE = "ann/encode.cu", [ENCODE_ROW];
    ENTRIES = "ann/entries.cu", [KEYS, WARP];
    GROUP = "ann/group.cu", [KEYS, WARP];
    LINK = "ann/link.cu", [KEYS, WARP];
    MARKS = "ann/marks.cu", [KEYS, WARP];
    MEANS = "ann/means.cu", [CODES];
    MEMBERS = "ann/members.cu", [WARP];
    MERGE_HITS = "ann/merge_hits.cu", [KEYS, WARP];
    NEAREST = "ann/nearest.cu", [SHORTLIST, TILE];
    ORDER_WALKS = "ann/order_walks.cu", [KEYS, SCAN];
    PACK = "ann/pack.cu", [GAP, WARP];
    PLACE = "ann/place.cu", [CODES, WARP];
    PROVE = "ann/prove.cu", [CODES, ROWS, WARP];
    PRUNE = "ann/prune.cu", [KEYS, WARP];
    RERANK = "ann/rerank.cu", [DISTANCE, KEYS];
    SCATTER = "ann/scatter.cu", [WARP];
    SOLO = "ann/solo.cu", [ENCODE_ROW, FINISH, MEASURE, SIEVE, WIDE_BEAM];
    SURVEY = "ann/survey.cu", [ROWS, WARP];
    UNRESOLVED = "ann/unresolved.cu", [ENCODE_ROW];
    VOTE = "ann/vote.cu", [KEYS, WARP];
    WALK = "ann/walk.cu", [FINISH, MEASURE, SIEVE];
}
