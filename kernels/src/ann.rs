//! Kernels of `warpline-ann`.

use crate::common::{HOPPER, MIX, PTX, SCAN, TYPES, WARP};

sources! {
    KEYS = "ann/distance/keys.cuh", [TYPES];
    ROWS = "ann/vectors/rows.cuh", [PTX];
    CODES = "ann/quantize/codes.cuh", [KEYS, PTX];
    TILE = "ann/distance/tile.cuh", [CODES, WARP];
    SHORTLIST = "ann/distance/shortlist.cuh", [KEYS, WARP];
    ROW_SPANS = "ann/distance/row_spans.cuh", [WARP];
    SELECTION = "ann/distance/selection.cuh", [ROW_SPANS, SHORTLIST, TILE];
    WORD_DISTANCE = "ann/distance/word_distance.cuh", [CODES];
    BEAM = "ann/graph/search/beam.cuh", [KEYS, WARP];
    DISTANCE = "ann/distance/distance.cuh", [ROWS, WARP];
    ENCODE_ROW = "ann/quantize/encode.cuh", [CODES, ROWS, WARP];
    SEPARATION = "ann/kmeans/separation.cuh", [CODES];
    MASK = "ann/graph/search/mask.cuh", [TYPES];
    POST_FILTER = "ann/graph/search/post_filter.cuh", [BEAM, MASK];
    CODE_DISTANCE = "ann/distance/code_distance.cuh", [WORD_DISTANCE, WARP];
    FINISH = "ann/graph/search/finish.cuh", [DISTANCE, KEYS];
    LIST_JOBS = "ann/distance/lists/jobs.cuh", [LIST_MEMBERS, PIPELINE, SCHEDULE];
    LIST_MEMBERS = "ann/distance/lists/members.cuh", [TYPES];
    PIPELINE = "ann/distance/lists/pipeline.cuh", [TILE];
    SCHEDULE = "ann/distance/lists/schedule.cuh", [CODES];
    WIDE_BEAM = "ann/graph/search/wide_beam.cuh", [BEAM];

    CHECK_EDGES = "ann/store/check_edges.cu", [KEYS, WARP];
    CHOOSE_LISTS = "ann/ivf/choose_lists.cu", [SCHEDULE, SCAN];
    FILTER_LISTS = "ann/ivf/filter_lists.cu", [SCHEDULE, MASK, SCAN];
    FLOORS = "ann/flat/floors.cu", [CODES, ROWS, WARP];
    GROUP_PAIRS = "ann/ivf/group_pairs.cu", [SCHEDULE, WARP];
    PLAN_JOBS = "ann/ivf/plan_jobs.cu", [SCHEDULE, SCAN];
    PRODUCT_BIASES = "ann/ivf/product_biases.cu", [CODES, WARP];
    SCAN_LISTS = "ann/distance/lists/scan_lists.cu", [LIST_JOBS];
    SCAN_LISTS_HOPPER = "ann/distance/lists/scan_lists_hopper.cu", [LIST_JOBS, HOPPER];
    SCORE_CENTRES = "ann/ivf/score_centres.cu", [PIPELINE, SCHEDULE];
    TAKE_BEST = "ann/distance/lists/take_best.cu", [LIST_MEMBERS, SCHEDULE, SHORTLIST, TILE];
    CONVERT = "ann/vectors/convert.cu", [ROWS, WARP];
    DUPLICATES = "ann/graph/duplicates.cu", [KEYS, ROWS, WARP];
    EMIT = "ann/segment/emit.cu", [KEYS, MASK, WARP];
    ENCODE = "ann/quantize/encode.cu", [ENCODE_ROW];
    ENTRIES = "ann/graph/build/entries.cu", [KEYS, WARP];
    HALF_BIASES = "ann/flat/half_biases.cu", [ENCODE_ROW];
    SPLIT_KEYS = "ann/kmeans/split_keys.cu", [KEYS, WARP];
    LINK = "ann/graph/build/link.cu", [KEYS, WARP];
    SIGNATURES = "ann/recall/signatures.cu", [KEYS, WARP];
    MEANS = "ann/kmeans/means.cu", [ROWS, WARP];
    DRAW = "ann/kmeans/draw.cu", [MIX, SEPARATION, WARP];
    MEMBERS = "ann/segment/members.cu", [WARP];
    MERGE_HITS = "ann/segment/merge_hits.cu", [KEYS, WARP];
    NEAREST = "ann/distance/nearest.cu", [SELECTION];
    NEAREST_HOPPER = "ann/distance/nearest_hopper.cu", [HOPPER, SELECTION];
    ORDER_QUERIES = "ann/graph/search/order_queries.cu", [KEYS, SCAN];
    PACK_SQ4 = "ann/quantize/pack_sq4.cu", [CODES, WARP];
    ASSIGN = "ann/kmeans/assign.cu", [SEPARATION, WARP];
    PROVE = "ann/flat/prove.cu", [CODES, ROWS, WARP];
    PRUNE = "ann/graph/build/prune.cu", [KEYS, WARP];
    RERANK = "ann/distance/rerank.cu", [DISTANCE, KEYS];
    RERANK_FETCHED = "ann/distance/rerank_fetched.cu", [DISTANCE, KEYS];
    REVERSE_EDGES = "ann/graph/build/reverse_edges.cu", [KEYS, WARP];
    SCATTER = "ann/flat/scatter.cu", [WARP];
    BLOCK_SEARCH = "ann/graph/search/block_search.cu", [ENCODE_ROW, FINISH, CODE_DISTANCE, POST_FILTER, WIDE_BEAM];
    STATISTICS = "ann/vectors/statistics.cu", [MIX, ROWS, WARP];
    UNRESOLVED = "ann/graph/search/unresolved.cu", [ENCODE_ROW];
    VOTE = "ann/graph/build/vote.cu", [KEYS, WARP];
    WARP_SEARCH = "ann/graph/search/warp_search.cu", [FINISH, CODE_DISTANCE, POST_FILTER];
}
