//! Scans.

use crate::common::{LOOK_BACK, SCAN};

sources! {
    EXCLUSIVE_SUM = "sort/scan/exclusive_sum.cu", [LOOK_BACK, SCAN];
}
