//! Products, and arithmetic on vectors.

use super::matrix::{INDICES, REAL};
use crate::common::{BITONIC, PTX, SCAN, TYPES, WARP};

sources! {
    AXPBY = "sparse/multiply/vector/axpby.cu", [WARP, REAL];
    DOT = "sparse/multiply/vector/dot.cu", [PTX, WARP];

    PATH = "sparse/multiply/dense/path.cuh", [WARP];
    CUT_ROWS = "sparse/multiply/dense/cut_rows.cu", [INDICES, PATH];
    TIMES_VECTOR = "sparse/multiply/dense/times_vector.cu", [PATH];
    TIMES_DENSE = "sparse/multiply/dense/times_dense.cu", [PATH];
    JOIN_ROWS = "sparse/multiply/dense/join_rows.cu", [INDICES, PATH];

    TERMS = "sparse/multiply/sparse/terms.cuh", [SCAN, INDICES];
    STRIPS = "sparse/multiply/sparse/strips.cuh", [TYPES];
    RANK_COLUMNS = "sparse/multiply/sparse/rank_columns.cu", [TERMS];
    COUNT_TERMS = "sparse/multiply/sparse/count_terms.cu", [TERMS];
    LIST_ROWS = "sparse/multiply/sparse/list_rows.cu", [TERMS];
    HASH_COLUMNS = "sparse/multiply/sparse/hash_columns.cu", [BITONIC, TERMS];
    MARK_COLUMNS = "sparse/multiply/sparse/mark_columns.cu", [TERMS];
    LIST_STRIPS = "sparse/multiply/sparse/list_strips.cu", [STRIPS, TERMS];
    SUM_STRIPS = "sparse/multiply/sparse/sum_strips.cu", [REAL, STRIPS, TERMS];
    COUNT_LISTED = "sparse/multiply/sparse/count_listed.cu", [TERMS];
    EXPAND_TERMS = "sparse/multiply/sparse/expand_terms.cu", [REAL, TERMS];
    PLACE_KEYS = "sparse/multiply/sparse/place_keys.cu", [TERMS];
    ADD_SORTED = "sparse/multiply/sparse/add_sorted.cu", [REAL, TERMS];
}
