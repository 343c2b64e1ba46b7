//! A scan's nulls are those of its input.

use warpline_device::{Backend, In, Kernel, Out, kernel_params};
use warpline_kernels::sort::scan as source;

use crate::{Bitmap, BitmapBuffer, Resources, Result, gather::pack_bits, tiling::thread_for_each};

kernel_params! {
    pub(super) struct CopyBitsParams<'a> {
        bits: In<'a, u8>,
        words: Out<'a, u32>,
        len: u64,
        first_bit: u32,
    }
}

pub(super) static COPY_BITS: Kernel<CopyBitsParams<'static>> = Kernel::new(&source::COPY_BITS, "copy_bits");

pub(super) fn copy_bits(res: &Resources, bitmap: Bitmap) -> Result<BitmapBuffer> {
    let len = bitmap.len();
    let mut copy = BitmapBuffer::scratch(res, len)?;
    match res.backend() {
        Backend::Cpu(cpu) => {
            let bits = Bitmap::host(Some(bitmap), cpu)?;
            pack_bits(cpu, copy.words_mut().host_mut(cpu)?, len, |i| bits.get(i));
        }
        Backend::Cuda(gpu) => {
            let (bits, first_bit) = Bitmap::read(Some(bitmap), gpu)?;
            let params = CopyBitsParams { bits, words: copy.words_mut().write(gpu)?, len: len as u64, first_bit };
            // SAFETY: The bitmap holds `len` bits from `first_bit` on, and each thread writes its own word of them.
            unsafe { gpu.launch(&COPY_BITS, 0, thread_for_each(len.div_ceil(32)), params) }?;
        }
    }
    Ok(copy)
}
