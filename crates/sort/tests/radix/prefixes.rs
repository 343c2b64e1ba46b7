//! Keys of 64 bits, which a GPU sorts by their top digits and then in runs.

use bytemuck::cast_slice;

use crate::common::resources;
use crate::large::sized;
use crate::oracle::{Case, How, MANY, masked, stable_order};

/// Random keys, among which a few share their top half, a few are equal, and a few are zeros or NaNs of either sign.
fn with_clusters(len: usize) -> Vec<u64> {
    let mut keys = masked::<u64>(len, !0, 1);
    for (i, key) in keys.iter_mut().step_by(7).take(3 * len.isqrt()).enumerate() {
        *key = match i % 12 {
            0 => *key & 1 << 63,
            1 => *key | 0x7ff8 << 48,
            2 => 0x1234 << 48,
            _ => *key & 0xff00_0f01 | 0x4321 << 48,
        };
    }
    keys
}

#[test]
fn keys_that_their_top_digits_mostly_tell_apart_sort() {
    let (res, keys) = (resources(), with_clusters(sized(3_000_001, MANY + 1)));
    Case::new(&res, &keys, How::default()).check_keys().check_pairs::<u8>();
    Case::new(&res, cast_slice::<_, i64>(&keys), How::numbered(1)).check_order();
    Case::new(&res, cast_slice::<_, f64>(&keys), How::default()).check_keys().check_pairs::<u64>();
}

#[test]
fn a_prefix_skips_constant_digits_and_those_past_key_bits() {
    let (res, len) = (resources(), sized(200_000, MANY));
    Case::new(&res, &masked::<u64>(len, 0x00ff_00ff_ff0f_000f, 2), How::default()).check_keys();
    let keys = masked::<u64>(len, !0, 3);
    let order = stable_order(len, &|a, b| (keys[a] << 21).cmp(&(keys[b] << 21)));
    Case::with_order(&res, &keys, How::default().params().key_bits(43), order).check_keys().check_order();
}
