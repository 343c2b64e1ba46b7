//! Kernels of `warpline-sort`.

use crate::common::{BITONIC, LOOK_BACK, SCAN, TYPES, WARP};

sources! {
    DIGITS = "sort/digits.cuh", [TYPES];
    RANKED = "sort/ranked.cuh", [WARP];
    EXCLUSIVE_SUM = "sort/exclusive_sum.cu", [LOOK_BACK, SCAN];
    COUNT_DIGITS = "sort/count_digits.cu", [DIGITS];
    RADIX_PASS = "sort/radix_pass.cu", [LOOK_BACK, SCAN, DIGITS];
    TOP_K_WARP = "sort/top_k_warp.cu", [BITONIC, RANKED];
    TOP_K_BLOCK = "sort/top_k_block.cu", [BITONIC, SCAN, DIGITS, RANKED];
    ROWS_OF_ORDER = "sort/rows_of_order.cu", [WARP];
    TOP_K_GATHER = "sort/top_k_gather.cu", [WARP];
}
