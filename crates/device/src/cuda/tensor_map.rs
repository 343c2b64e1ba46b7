//! Tensor maps, which describe a matrix to the bulk copy engine (TMA) of compute capability 9.0 and later.

use std::marker::PhantomData;

use cudarc::driver::sys;

use super::Gpu;
use crate::{FieldType, Result, View};

/// The bytes of each row that a copy takes, which is as wide as the swizzle.
const BOX_BYTES: u32 = 128;

/// A kernel parameter from which `copy_tile` in `common/hopper.cuh` reads boxes of a matrix.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
pub struct TensorMap<'a> {
    words: [u64; 16],
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> TensorMap<'a> {
    /// For a kernel that makes no bulk copy.
    pub const NONE: Self = Self { words: [0; 16], borrow: PhantomData };

    /// Boxes of `box_rows` rows, at most 256, for a kernel on `gpu`. The driver refuses an empty matrix, and one whose
    /// rows are not aligned to 16 bytes.
    pub fn new(gpu: &Gpu, matrix: View<'a, u8>, row_bytes: usize, box_rows: usize) -> Result<Self> {
        let (start, mut map) = (matrix.read(gpu)?.address, sys::CUtensorMap { opaque: [0; 16] });
        let sizes = [row_bytes, matrix.len() / row_bytes].map(|size| size as u64);
        // SAFETY: The call writes one map, and reads two entries of each array but the strides, of which it reads one.
        gpu.stream.context.call("cuTensorMapEncodeTiled", || unsafe {
            sys::cuTensorMapEncodeTiled(
                &mut map,
                sys::CUtensorMapDataType::CU_TENSOR_MAP_DATA_TYPE_UINT8,
                2,
                start as *mut _,
                sizes.as_ptr(),
                sizes.as_ptr(),
                [BOX_BYTES, box_rows as u32].as_ptr(),
                [1, 1].as_ptr(),
                sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
                sys::CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_128B,
                sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
                sys::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
            )
        })?;
        Ok(Self { words: map.opaque, borrow: PhantomData })
    }
}

impl FieldType for TensorMap<'_> {
    fn cpp() -> String {
        "TensorMap".into()
    }
}
