//! Top-k.

use crate::common::{BITONIC, SCAN, TYPES, WARP};

sources! {
    DIGITS = "sort/top_k/digits.cuh", [TYPES];
    RANKED = "sort/top_k/ranked.cuh", [WARP];
    TOP_K_WARP = "sort/top_k/top_k_warp.cu", [BITONIC, RANKED];
    TOP_K_BLOCK = "sort/top_k/top_k_block.cu", [BITONIC, SCAN, DIGITS, RANKED];
    ROWS_OF_ORDER = "sort/top_k/rows_of_order.cu", [WARP];
    TOP_K_GATHER = "sort/top_k/top_k_gather.cu", [WARP];
}
