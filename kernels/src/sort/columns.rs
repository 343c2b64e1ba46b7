//! Bitmaps, and the order of keys.

use crate::common::{TYPES, WARP};

sources! {
    ORDER = "sort/columns/order.cuh", [TYPES];
    BITMAP = "sort/columns/bitmap.cuh", [WARP];
    PACK_BITS = "sort/columns/pack_bits.cu", [BITMAP];
    UNPACK_BITS = "sort/columns/unpack_bits.cu", [BITMAP];
}
