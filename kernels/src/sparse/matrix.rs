//! Validation and conversions.

use crate::common::WARP;

sources! {
    CHECK_PATTERN = "sparse/matrix/check_pattern.cu", [WARP];
}
