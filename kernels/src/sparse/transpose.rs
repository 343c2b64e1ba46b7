//! Transpose.

use super::matrix::FIND_ENTRY_ROWS;
use crate::common::WARP;
use crate::sort::radix::RANKING;

sources! {
    COUNT_TILE_DIGITS = "sparse/transpose/count_tile_digits.cu", [WARP];
    MOVE_ENTRIES = "sparse/transpose/move_entries.cu", [RANKING, FIND_ENTRY_ROWS];
}
