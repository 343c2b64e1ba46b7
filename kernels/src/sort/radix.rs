//! Radix sort.

use crate::common::{LOOK_BACK, SCAN, TYPES};

sources! {
    DIGITS = "sort/radix/digits.cuh", [TYPES];
    COUNT_DIGITS = "sort/radix/count_digits.cu", [DIGITS];
    RADIX_PASS = "sort/radix/radix_pass.cu", [LOOK_BACK, SCAN, DIGITS];
}
