//! SQ4: 4-bit scalar quantization, for beam search on a GPU, whose time goes on reading codes. Queries keep 8 bits.

use warpline_device::{Buffer, Gpu, Grid, In, Kernel, Out, Resources, Result, View, kernel_params};

use super::{BYTE_ZERO, Codes, Encoding};
use crate::common::Scratch;

/// The mean squared error of an SQ8 value that is rounded to a step of 16.
pub(crate) const SQ4_ERROR: f64 = 16.0 * 16.0 / 12.0;
/// With 16 steps, clamping a few values pays for making the steps finer. The byte range is stretched by one of these.
const STRETCHES: [f32; 6] = [1.0, 1.1, 1.2, 1.35, 1.5, 1.7];

impl Codes {
    /// These SQ8 codes as SQ4.
    pub(crate) fn to_sq4(&self, res: &Resources, gpu: &Gpu, stretch: f32) -> Result<Self> {
        let (values, biases) = (pack(res, gpu, self.values.view(), stretch)?, Buffer::scratch(res, 0)?);
        Ok(Self { encoding: Encoding::Sq4, code_bytes: self.code_bytes / 2, values, biases })
    }
}

/// The SQ4 codes of byte codes, laid out as `pack_sq4.cu` says.
fn pack(res: &Resources, gpu: &Gpu, bytes: View<u8>, stretch: f32) -> Result<Buffer<u8>> {
    let mut sq4_codes = Buffer::<u8>::scratch(res, bytes.len() / 2)?;
    let count = sq4_codes.len() / 4;
    let params = PackSq4Params {
        bytes: bytes.cast().read(gpu)?,
        sq4_codes: sq4_codes.view_mut().cast().write(gpu)?,
        count: count as u64,
        stretch,
    };
    // SAFETY: Codes are multiples of 32 bytes, so `count` is one of 4, and there are twice that many words of bytes.
    unsafe { gpu.launch(&PACK_SQ4, 0, Grid::covering(count, 256, 256), params) }?;
    Ok(sq4_codes)
}

/// The stretch at which SQ4 codes are closest to these bytes.
pub(crate) fn best_stretch(bytes: &[u8]) -> f32 {
    let mut counts = [0.0; 256];
    bytes.iter().for_each(|&byte| counts[usize::from(byte)] += 1.0);
    let error = |stretch: f32| -> f32 {
        let each = (0..=u8::MAX).zip(counts).map(|(byte, count)| {
            let value = (f32::from(byte) - BYTE_ZERO) * stretch + BYTE_ZERO;
            // Any nibble may trail into this one's byte.
            let difference = |trail: f32| value - trail - 16.0 * ((value - trail) / 16.0).round().clamp(0.0, 15.0);
            count * (0..16u8).map(|trail| (difference(trail.into()) / stretch).powi(2)).sum::<f32>()
        });
        each.sum()
    };
    STRETCHES.into_iter().min_by(|&a, &b| error(a).total_cmp(&error(b))).expect("there are stretches")
}

kernel_params! {
    pub(crate) struct PackSq4Params<'a> {
        bytes: In<'a, u32>,
        sq4_codes: Out<'a, u32>,
        count: u64,
        stretch: f32,
    }
}

pub(crate) static PACK_SQ4: Kernel<PackSq4Params<'static>> = Kernel::new(&warpline_kernels::ann::PACK_SQ4, "pack_sq4");

#[cfg(test)]
mod tests {
    use warpline_device::Device;

    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn a_word_and_its_shift_come_as_near_to_their_bytes_as_four_bits_can() -> Result<()> {
        let (res, mut random) = (Resources::new(&Device::from_env()?)?, fastrand::Rng::with_seed(1));
        let bytes = Vec::from_iter((0..32 * 65).map(|_| random.u8(..)));
        for stretch in [1.0, 2.0] {
            let sq4_codes = pack(&res, res.gpu()?, Buffer::from_host(&res, &bytes)?.view(), stretch)?.to_vec(&res)?;
            for (bytes, sq4_codes) in bytes.chunks(32).zip(sq4_codes.chunks(16)) {
                let shifted = |by| sq4_codes.as_chunks().0.iter().map(move |&word| u32::from_le_bytes(word) << by);
                for (&byte, read) in bytes.iter().zip(shifted(0).chain(shifted(4)).flat_map(u32::to_le_bytes)) {
                    let wanted = ((f32::from(byte) - BYTE_ZERO) * stretch + BYTE_ZERO) as u8;
                    let least = (0..16).map(|nibble| wanted.abs_diff(nibble << 4 | read & 15)).min();
                    assert_eq!(Some(wanted.abs_diff(read)), least, "{byte} stretched by {stretch}");
                }
            }
        }
        Ok(())
    }
}
