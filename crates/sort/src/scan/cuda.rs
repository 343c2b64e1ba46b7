//! One pass, with look-back between tiles.

use warpline_device::{Gpu, In, Kernel, Out, kernel_params};
use warpline_kernels::sort::scan as source;

use crate::{Buffer, Number, Resources, Result, View, ViewMut, element::width_variant, tiling::Tiling};

kernel_params! {
    pub(crate) struct ScanParams<'a> {
        input: In<'a, u8>,
        out: Out<'a, u8>,
        states: Out<'a, u64>,
        n: u64,
    }
}

pub(crate) static EXCLUSIVE_SUM: Kernel<ScanParams<'static>> = Kernel::new(&source::EXCLUSIVE_SUM, "exclusive_sum")
    .with_variants(&[
        // Untuned defaults.
        &[("NUMBER", "u32"), ("THREADS", "256"), ("ITEMS", "15")],
        &[("NUMBER", "u64"), ("THREADS", "256"), ("ITEMS", "15")],
    ]);

pub(super) fn exclusive_sum<T: Number>(
    res: &Resources,
    gpu: &Gpu,
    input: View<'_, T>,
    out: ViewMut<'_, T>,
) -> Result<()> {
    let variant = width_variant::<T>();
    let tiling = Tiling::new(&EXCLUSIVE_SUM, variant, input.len());
    let mut states = Buffer::filled(res, 1 + tiling.tiles * (size_of::<T>() / 4), 0u64)?;
    let params = ScanParams {
        input: input.cast().read(gpu)?,
        out: out.cast().write(gpu)?,
        states: states.write(gpu)?,
        n: input.len() as u64,
    };
    // SAFETY: Both views hold `n` elements of the variant's type. `states` is zeroed, and holds the ticket and a word
    // for each 32 bits of each tile's sum.
    unsafe { gpu.launch(&EXCLUSIVE_SUM, variant, tiling.grid(), params) }
}
