//! Values of every size.

use crate::common::resources;
use crate::large::sized;
use crate::oracle::{Case, How, Key, MANY, awkward, masked};

/// Only the top and bottom digits vary, so that there are many ties.
fn check_full_tiles<K: Key>() {
    let (res, mask) = (resources(), 0xc0 << (8 * size_of::<K>() - 8) | 0x1f);
    let keys = masked::<K>(sized(1_400_003, 20_003), mask, 1);
    Case::new(&res, &keys, How::default()).check_pairs::<u32>().check_pairs::<u64>();
}

#[test]
fn narrow_keys_carry_their_values_stably_across_tiles() {
    check_full_tiles::<u8>();
    check_full_tiles::<i16>();
}

#[test]
fn wide_keys_carry_their_values_stably_across_tiles() {
    check_full_tiles::<f32>();
    check_full_tiles::<u64>();
}

#[test]
fn values_may_have_any_size_and_alignment() {
    let res = resources();
    for len in [0, 300, MANY + 77] {
        let keys = awkward::<i8>(len, 2);
        let case = Case::new(&res, &keys, How::numbered(1));
        case.check_pairs::<u8>().check_pairs::<[u8; 2]>().check_pairs::<[u8; 8]>();
        case.check_pairs::<[u8; 3]>().check_pairs::<[u32; 3]>().check_pairs::<[u64; 5]>();
    }
    Case::new(&res, &awkward::<f64>(300, 3), How::default()).check_pairs::<[u8; 3]>();
}

#[test]
fn keys_that_look_like_padding_keep_their_values() {
    let res = resources();
    for len in [70, MANY + 70] {
        let keys = Vec::from_iter(masked::<u16>(len, 0x0101, 4).iter().map(|key| !key));
        Case::new(&res, &keys, How::default()).check_pairs::<u32>();
        Case::new(&res, &masked::<u16>(len, 0x0101, 5), How::numbered(1)).check_pairs::<u16>();
    }
}
