//! Radix sort.

use super::columns::{BITMAP, ORDER};
use crate::common::{PTX, SCAN, TYPES, WARP};

sources! {
    DIGITS = "sort/radix/digits.cuh", [ORDER];
    LOOK_BACK = "sort/radix/look_back.cuh", [PTX, DIGITS];
    RANKING = "sort/radix/ranking.cuh", [PTX, SCAN, DIGITS];
    VALUES = "sort/radix/values.cuh", [TYPES];
    TILE = "sort/radix/tile.cuh", [LOOK_BACK, RANKING, VALUES];
    COUNT_DIGITS = "sort/radix/count_digits.cu", [WARP, DIGITS];
    KEYS_IN_ORDER = "sort/radix/keys_in_order.cu", [BITMAP, VALUES];
    RADIX_SWEEP = "sort/radix/radix_sweep.cu", [TILE];
    SORT_BY_COUNTING = "sort/radix/sort_by_counting.cu", [WARP, ORDER, VALUES];
}
