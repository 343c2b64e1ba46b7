//! The offsets of segments.

use crate::common::{PTX, TYPES, WARP};

sources! {
    OFFSETS = "sort/offsets/offsets.cuh", [TYPES];
    CHECK_OFFSETS = "sort/offsets/check_offsets.cu", [OFFSETS, PTX, WARP];
}
