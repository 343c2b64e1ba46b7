//! Bitmaps, and the order of keys.

use crate::common::{TYPES, WARP};

sources! {
    ORDER = "sort/columns/order.cuh", [TYPES];
    BITMAP = "sort/columns/bitmap.cuh", [WARP];
    BIT_RUNS = "sort/columns/bit_runs.cuh", [WARP];
    COPY_BITS = "sort/columns/copy_bits.cu", [BIT_RUNS];
    PACK_BITS = "sort/columns/pack_bits.cu", [BITMAP];
    UNPACK_BITS = "sort/columns/unpack_bits.cu", [BITMAP];
}
