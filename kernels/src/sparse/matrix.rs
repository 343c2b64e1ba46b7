//! Validation and conversions.

use crate::common::{TYPES, WARP};

sources! {
    INDICES = "sparse/matrix/indices.cuh", [TYPES];
    REAL = "sparse/matrix/real.cuh", [TYPES];
    FINDINGS = "sparse/matrix/findings.cuh", [WARP];
    FIND_ENTRY_ROWS = "sparse/matrix/entry_rows.cuh", [WARP];
    SUMMANDS = "sparse/matrix/summands.cuh", [WARP, INDICES, REAL];
    CHECK_ROWS = "sparse/matrix/check_rows.cu", [FINDINGS, INDICES];
    CHECK_INDICES = "sparse/matrix/check_indices.cu", [FINDINGS, INDICES];
    DIAGONAL = "sparse/matrix/diagonal.cu", [WARP, INDICES];
    ENTRY_ROWS = "sparse/matrix/entry_rows.cu", [FIND_ENTRY_ROWS];
    FILL_CELLS = "sparse/matrix/fill_cells.cu", [WARP, INDICES];
    MAP_INDICES = "sparse/matrix/map_indices.cu", [WARP, INDICES];
    MAP_VALUES = "sparse/matrix/map_values.cu", [WARP, INDICES, REAL];
    MARK_NEW_PLACES = "sparse/matrix/mark_new_places.cu", [WARP, INDICES];
    MARK_NONZERO = "sparse/matrix/mark_nonzero.cu", [WARP, INDICES];
    RUN_ROWS = "sparse/matrix/run_rows.cu", [FIND_ENTRY_ROWS, INDICES];
    SUM_DUPLICATES = "sparse/matrix/sum_duplicates.cu", [SUMMANDS];
}
