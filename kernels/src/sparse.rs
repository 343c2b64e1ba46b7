//! Kernels of `warpline-sparse`.

use crate::common::WARP;

sources! {
    CHECK_PATTERN = "sparse/check_pattern.cu", [WARP];
    ENTRY_ROWS = "sparse/entry_rows.cu", [WARP];
    COUNT_SORTED = "sparse/count_sorted.cu", [WARP];
}
