//! SQ4: 4-bit scalar quantization, for beam search, whose time goes on reading codes. Queries keep 8 bits.

use std::array::from_fn;

use rayon::prelude::*;
use warpline_device::{Backend, Buffer, Gpu, Grid, In, Kernel, Out, Resources, Result, View, kernel_params};

use super::{BYTE_ZERO, Codes, Encoding};
use crate::common::Scratch;

/// The mean squared error of an SQ8 value that is rounded to a step of 16.
pub(crate) const SQ4_ERROR: f64 = 16.0 * 16.0 / 12.0;
/// With 16 steps, clamping a few values pays for making the steps finer. The byte range is stretched by one of these.
const STRETCHES: [f32; 6] = [1.0, 1.1, 1.2, 1.35, 1.5, 1.7];
const TASK_WORDS: usize = 1 << 12;

impl Codes {
    /// These SQ8 codes as SQ4.
    pub(crate) fn to_sq4(&self, res: &Resources, stretch: f32) -> Result<Self> {
        let (values, biases) = (pack(res, self.values.view(), stretch)?, Buffer::scratch(res, 0)?);
        Ok(Self { encoding: Encoding::Sq4, code_bytes: self.code_bytes / 2, values, biases })
    }
}

/// Stretches bytes about their zero, as far as bytes reach. This is the twin of `stretch_bytes` in `codes.cuh`.
pub(crate) fn stretch_table(stretch: f32) -> [u8; 256] {
    from_fn(|byte| (byte as f32 - BYTE_ZERO).mul_add(stretch, BYTE_ZERO).round_ties_even() as u8)
}

/// The SQ4 codes of byte codes, laid out as `pack_sq4.cu` says.
fn pack(res: &Resources, bytes: View<u8>, stretch: f32) -> Result<Buffer<u8>> {
    let mut sq4_codes = Buffer::<u8>::scratch(res, bytes.len() / 2)?;
    match res.backend() {
        Backend::Cpu(cpu) => {
            let (words, table) = (sq4_codes.host_mut(cpu)?.as_chunks_mut().0, stretch_table(stretch));
            let pairs = words.par_iter_mut().zip(bytes.host(cpu)?.as_chunks().0).with_min_len(TASK_WORDS);
            cpu.install(|| pairs.for_each(|(words, bytes)| *words = pack_words(bytes, &table)));
        }
        Backend::Cuda(gpu) => pack_on_gpu(gpu, bytes, stretch, &mut sq4_codes)?,
    }
    Ok(sq4_codes)
}

#[inline]
fn pack_words(bytes: &[u8; 32], stretched: &[u8; 256]) -> [u8; 16] {
    let mut words = [0; 16];
    for (at, word) in words.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        let mut nibble = 0;
        let mut round = |at: usize| {
            nibble = ((u32::from(stretched[usize::from(bytes[at])]) + 8).saturating_sub(nibble) / 16).min(15);
            nibble as u8
        };
        *word = from_fn(|byte| round(16 + 4 * at + byte) | round(4 * at + byte) << 4);
    }
    words
}

fn pack_on_gpu(gpu: &Gpu, bytes: View<u8>, stretch: f32, sq4_codes: &mut Buffer<u8>) -> Result<()> {
    let count = sq4_codes.len() / 4;
    let params = PackSq4Params {
        bytes: bytes.cast().read(gpu)?,
        sq4_codes: sq4_codes.view_mut().cast().write(gpu)?,
        count: count as u64,
        stretch,
    };
    // SAFETY: Codes are multiples of 32 bytes, so `count` is one of 4, and there are twice that many words of bytes.
    unsafe { gpu.launch(&PACK_SQ4, 0, Grid::covering(count, 256, 256), params) }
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
    fn a_word_and_its_shift_come_as_near_to_their_bytes_as_four_bits_can() -> Result<()> {
        let (res, mut random) = (Resources::new(&Device::from_env()?)?, fastrand::Rng::with_seed(1));
        let bytes = Vec::from_iter((0..32 * 65).map(|_| random.u8(..)));
        for stretch in [1.0, 2.0] {
            let sq4_codes = pack(&res, Buffer::from_host(&res, &bytes)?.view(), stretch)?.to_vec(&res)?;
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
