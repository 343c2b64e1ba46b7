//! Kernels of `warpline-ann`.

use crate::common::{PTX, SCAN, TYPES, WARP};

sources! {
    KEYS = "ann/distance/keys.cuh", [TYPES];
    ROWS = "ann/vectors/rows.cuh", [PTX];
    CODES = "ann/quantize/codes.cuh", [KEYS, PTX];
    TILE = "ann/distance/tile.cuh", [CODES, WARP];
    SHORTLIST = "ann/distance/shortlist.cuh", [KEYS, WARP];
    GAP = "ann/graph/gap.cuh", [CODES];
    BEAM = "ann/graph/search/beam.cuh", [KEYS, WARP];
    DISTANCE = "ann/distance/distance.cuh", [ROWS, WARP];
    ENCODE_ROW = "ann/quantize/encode.cuh", [CODES, ROWS, WARP];
    MASK = "ann/graph/search/mask.cuh", [TYPES];
    POST_FILTER = "ann/graph/search/post_filter.cuh", [BEAM, MASK];
    MEASURE = "ann/graph/search/measure.cuh", [GAP, WARP];
    FINISH = "ann/graph/search/finish.cuh", [DISTANCE, KEYS];
    WIDE_BEAM = "ann/graph/search/wide_beam.cuh", [BEAM];

    CHECK_EDGES = "ann/store/check_edges.cu", [KEYS, WARP];
    CONVERT = "ann/vectors/convert.cu", [ROWS, WARP];
    DUPLICATES = "ann/graph/duplicates.cu", [KEYS, ROWS, WARP];
    EMIT = "ann/segment/emit.cu", [KEYS, MASK, WARP];
    ENCODE = "ann/quantize/encode.cu", [ENCODE_ROW];
    ENTRIES = "ann/graph/build/entries.cu", [KEYS, WARP];
    GROUP = "ann/kmeans/group.cu", [KEYS, WARP];
    LINK = "ann/graph/build/link.cu", [KEYS, WARP];
    MARKS = "ann/recall/marks.cu", [KEYS, WARP];
    MEANS = "ann/kmeans/means.cu", [CODES];
    MEMBERS = "ann/segment/members.cu", [WARP];
    MERGE_HITS = "ann/segment/merge_hits.cu", [KEYS, WARP];
    NEAREST = "ann/distance/nearest.cu", [SHORTLIST, TILE];
    ORDER_WALKS = "ann/graph/search/order_walks.cu", [KEYS, SCAN];
    PACK = "ann/graph/pack.cu", [GAP, WARP];
    PLACE = "ann/kmeans/place.cu", [CODES, WARP];
    PROVE = "ann/flat/prove.cu", [CODES, ROWS, WARP];
    PRUNE = "ann/graph/build/prune.cu", [KEYS, WARP];
    RERANK = "ann/distance/rerank.cu", [DISTANCE, KEYS];
    SCATTER = "ann/flat/scatter.cu", [WARP];
    BLOCK_SEARCH = "ann/graph/search/block_search.cu", [ENCODE_ROW, FINISH, MEASURE, POST_FILTER, WIDE_BEAM];
    STATISTICS = "ann/vectors/statistics.cu", [ROWS, WARP];
    UNRESOLVED = "ann/graph/search/unresolved.cu", [ENCODE_ROW];
    VOTE = "ann/graph/build/vote.cu", [KEYS, WARP];
    WARP_SEARCH = "ann/graph/search/warp_search.cu", [FINISH, MEASURE, POST_FILTER];
}
