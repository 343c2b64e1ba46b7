//! The digit histograms of every pass, in one read of the keys.

use warpline_device::{Gpu, In, Kernel, Out, kernel_params};
use warpline_kernels::sort::radix as source;

use crate::radix::job::{DIGITS, Ranks};
use crate::{Result, View, ViewMut, tiling::Tiling};

/// One for each lane, so that no two share a bank.
const MOST_COPIES: usize = 32;
/// A copy of the counters pays only if it has so many keys to count.
const KEYS_PER_COPY: usize = 16 * DIGITS;

kernel_params! {
    pub(crate) struct DigitHistogramParams<'a> {
        keys: In<'a, u8>,
        counts: Out<'a, u64>,
        len: u64,
        order: u32,
        key_bits: u32,
        copies: u32,
        count_width: u32,
    }
}

pub(crate) static DIGIT_HISTOGRAM: Kernel<DigitHistogramParams<'static>> =
    Kernel::new(&source::DIGIT_HISTOGRAM, "digit_histogram").with_variants(&[
        &[("KEY", "u8"), ("THREADS", "1024"), ("ITEMS", "16")],
        &[("KEY", "u16"), ("THREADS", "1024"), ("ITEMS", "16")],
        &[("KEY", "u32"), ("THREADS", "1024"), ("ITEMS", "16")],
        &[("KEY", "u64"), ("THREADS", "1024"), ("ITEMS", "8")],
    ]);

/// `counts` must start with a row of zeros, of `count_width` bytes each, for each byte of a key.
pub(super) fn count(
    gpu: &Gpu,
    keys: View<'_, u8>,
    ranks: Ranks,
    counts: ViewMut<'_, u64>,
    count_width: usize,
) -> Result<()> {
    let (len, variant) = (keys.len() / ranks.width, ranks.width.ilog2() as usize);
    let tiling = Tiling::new(&DIGIT_HISTOGRAM, variant, len);
    // A block counts in 32 bits.
    let blocks = tiling.tiles.min(gpu.multiprocessors().max(len.div_ceil(1 << 31)));
    let copy_bytes = ranks.width * DIGITS * size_of::<u32>();
    let room = MOST_COPIES.min(gpu.max_shared_bytes() / copy_bytes);
    let copies = 1 << (len / blocks / KEYS_PER_COPY).clamp(1, room).ilog2();
    let params = DigitHistogramParams {
        keys: keys.read(gpu)?,
        counts: counts.write(gpu)?,
        len: len as u64,
        order: ranks.order.code(),
        key_bits: ranks.bits,
        copies: copies as u32,
        count_width: count_width as u32,
    };
    // SAFETY: There are `len` keys of the variant's width, and for each of its bytes a row of counts and of counters.
    unsafe { gpu.launch(&DIGIT_HISTOGRAM, variant, tiling.grid_of_at_most(blocks).shared(copies * copy_bytes), params) }
}
