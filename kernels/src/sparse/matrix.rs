//! Validation and conversions.

use crate::common::{TYPES, WARP};

sources! {
    INDICES = "sparse/matrix/indices.cuh", [TYPES];
    REAL = "sparse/matrix/real.cuh", [TYPES];
    REPORT = "sparse/matrix/report.cuh", [WARP];
    FIND_ENTRY_ROWS = "sparse/matrix/entry_rows.cuh", [WARP];
    MERGE_MAP = "sparse/matrix/merge_map.cuh", [WARP, INDICES, REAL];
    CHECK_ROWS = "sparse/matrix/check_rows.cu", [REPORT, INDICES];
    CHECK_INDICES = "sparse/matrix/check_indices.cu", [REPORT, INDICES];
    DIAGONAL = "sparse/matrix/diagonal.cu", [WARP, INDICES];
    ENTRY_ROWS = "sparse/matrix/entry_rows.cu", [FIND_ENTRY_ROWS];
    COO_TO_DENSE = "sparse/matrix/coo_to_dense.cu", [WARP, INDICES];
    MAP_INDICES = "sparse/matrix/map_indices.cu", [WARP, INDICES];
    MAP_VALUES = "sparse/matrix/map_values.cu", [WARP, INDICES, REAL];
    FLAG_HEADS = "sparse/matrix/flag_heads.cu", [WARP, INDICES];
    FLAG_NONZERO = "sparse/matrix/flag_nonzero.cu", [WARP, INDICES];
    RUN_ROWS = "sparse/matrix/run_rows.cu", [FIND_ENTRY_ROWS, INDICES];
    SUM_DUPLICATES = "sparse/matrix/sum_duplicates.cu", [MERGE_MAP];
}
