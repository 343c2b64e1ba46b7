//! Top-k.

use super::columns::ORDER;
use super::offsets::OFFSETS;
use super::segmented::VALIDITY;
use crate::common::{BITONIC, SCAN, WARP};

sources! {
    RANKED = "sort/top_k/ranked.cuh", [WARP];
    LEVELS = "sort/top_k/levels.cuh", [ORDER, OFFSETS, VALIDITY];
    RADIX_SELECT = "sort/top_k/radix_select.cuh", [SCAN, LEVELS];
    DESCENT = "sort/top_k/descent.cuh", [LEVELS];
    MERGE_SORT = "sort/top_k/merge_sort.cuh", [LEVELS];
    TOP_K_WARP = "sort/top_k/top_k_warp.cu", [BITONIC, LEVELS, RANKED];
    TOP_K_MINIMA = "sort/top_k/top_k_minima.cu", [LEVELS];
    TOP_K_BLOCK = "sort/top_k/top_k_block.cu", [RADIX_SELECT, DESCENT, MERGE_SORT];
    TOP_K_GRID = "sort/top_k/top_k_grid.cu", [SCAN, DESCENT];
    TOP_K_OF_ORDER = "sort/top_k/top_k_of_order.cu", [LEVELS];
    TOP_K_LENGTHS = "sort/top_k/top_k_lengths.cu", [WARP, OFFSETS];
}
