//! The offsets of segments.

use crate::common::{TYPES, WARP};

sources! {
    OFFSETS = "sort/offsets/offsets.cuh", [TYPES];
    CHECK_OFFSETS = "sort/offsets/check_offsets.cu", [OFFSETS, WARP];
}
