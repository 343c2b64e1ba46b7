//! Radix sort.

use super::columns::{BITMAP, ORDER};
use super::reduce::KEYS;
use crate::common::{MIX, PTX, SCAN, TYPES, WARP};

sources! {
    DIGITS = "sort/radix/digits.cuh", [ORDER];
    LOOK_BACK = "sort/radix/look_back.cuh", [PTX, DIGITS];
    RANKING = "sort/radix/ranking.cuh", [PTX, SCAN, DIGITS];
    VALUES = "sort/radix/values.cuh", [TYPES];
    ONESWEEP = "sort/radix/onesweep.cuh", [LOOK_BACK, RANKING, VALUES];
    PREFIXES = "sort/radix/prefixes.cuh", [DIGITS];
    DIGIT_HISTOGRAM = "sort/radix/digit_histogram.cu", [WARP, DIGITS];
    GATHER_KEYS = "sort/radix/gather_keys.cu", [BITMAP, VALUES];
    RADIX_SWEEP = "sort/radix/radix_sweep.cu", [ONESWEEP, PREFIXES];
    RANK_SORT = "sort/radix/rank_sort.cu", [WARP, ORDER, VALUES];
    SAMPLE_PREFIXES = "sort/radix/sample_prefixes.cu", [MIX, WARP, PREFIXES];
    SORT_LONG_RUNS = "sort/radix/sort_long_runs.cu", [PREFIXES, RANKING, VALUES];
    SORT_SHORT_RUNS = "sort/radix/sort_short_runs.cu", [WARP, PREFIXES, VALUES, KEYS];
}
