//! Transpose.

use super::matrix::FIND_ENTRY_ROWS;
use crate::common::{SCAN, WARP};

sources! {
    RANKING = "sparse/transpose/ranking.cuh", [SCAN];
    COUNT_TILE_DIGITS = "sparse/transpose/count_tile_digits.cu", [WARP];
    MOVE_ENTRIES = "sparse/transpose/move_entries.cu", [RANKING, FIND_ENTRY_ROWS];
}
