//! Validation and conversions.

use crate::common::{TYPES, WARP};

sources! {
    INDICES = "sparse/matrix/indices.cuh", [TYPES];
    REAL = "sparse/matrix/real.cuh", [TYPES];
    FINDINGS = "sparse/matrix/findings.cuh", [WARP];
    CHECK_ROWS = "sparse/matrix/check_rows.cu", [FINDINGS, INDICES];
    CHECK_INDICES = "sparse/matrix/check_indices.cu", [FINDINGS, INDICES];
}
