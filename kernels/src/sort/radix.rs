//! Radix sort.

use super::columns::{BITMAP, ORDER};
use crate::common::{PTX, SCAN, TYPES, WARP};

sources! {
    DIGITS = "sort/radix/digits.cuh", [ORDER];
    LOOK_BACK = "sort/radix/look_back.cuh", [PTX, DIGITS];
    RANKING = "sort/radix/ranking.cuh", [PTX, SCAN, DIGITS];
    VALUES = "sort/radix/values.cuh", [TYPES];
    ONESWEEP = "sort/radix/onesweep.cuh", [LOOK_BACK, RANKING, VALUES];
    DIGIT_HISTOGRAM = "sort/radix/digit_histogram.cu", [WARP, DIGITS];
    GATHER_KEYS = "sort/radix/gather_keys.cu", [BITMAP, VALUES];
    RADIX_SWEEP = "sort/radix/radix_sweep.cu", [ONESWEEP];
    RANK_SORT = "sort/radix/rank_sort.cu", [WARP, ORDER, VALUES];
}
