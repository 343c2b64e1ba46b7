//! Faults in the use of mbarriers, bulk copies and `wgmma`.

use crate::cuda::{DEFAULT, Kernel, call, sys, unwritten, upload};

fn run(name: &str, bug: bool) {
    let (kernel, mut map) = (Kernel::load(name, bug), sys::CUtensorMap { opaque: [0; 16] });
    call!(cuTensorMapEncodeTiled(
        &mut map,
        sys::CUtensorMapDataType::CU_TENSOR_MAP_DATA_TYPE_UINT8,
        2,
        upload(&[0; 128 * 32]) as *mut _,
        [128, 128].as_ptr(),
        [128].as_ptr(),
        [128, 128].as_ptr(),
        [1, 1].as_ptr(),
        sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
        sys::CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_128B,
        sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_NONE,
        sys::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE
    ));
    let words = map.opaque.map(|word| [word as u32, (word >> 32) as u32]);
    kernel.launch(DEFAULT, [1, 128, 128 * 128 + 16], &[upload(words.as_flattened()), unwritten(128)]);
    call!(cuCtxSynchronize());
}

macro_rules! kernels {
    ($($kind:literal: $($name:ident),*;)*) => {
        planted! { $($($name: $kind, |bug| run(stringify!($name), bug);)*)* }
    };
}

kernels! {
    "race": too_few_bytes_expected, barrier_not_fenced, tile_not_fenced, stage_released_before_its_product;
    "race": product_not_begun, sums_changed_in_flight;
    "unwritten": bulk_copy_not_waited_for, product_not_committed, product_not_waited_for;
    "divergence": part_of_a_warpgroup;
    "deadlock": too_many_bytes_expected;
}
