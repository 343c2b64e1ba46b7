//! Transpose.

use crate::common::WARP;

sources! {
    ENTRY_ROWS = "sparse/transpose/entry_rows.cu", [WARP];
    COUNT_SORTED = "sparse/transpose/count_sorted.cu", [WARP];
}
