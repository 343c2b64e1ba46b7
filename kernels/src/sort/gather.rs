//! Gather and scatter.

use super::{columns::BITMAP, offsets::OFFSETS};
use crate::common::{PTX, WARP};

sources! {
    CHECK_INDICES = "sort/gather/check_indices.cu", [OFFSETS, PTX, WARP];
    MOVE_ROWS = "sort/gather/move_rows.cu", [OFFSETS, WARP];
    GATHER_BITS = "sort/gather/gather_bits.cu", [BITMAP, OFFSETS];
    CLAIM_ROWS = "sort/gather/claim_rows.cu", [OFFSETS, PTX, WARP];
}
