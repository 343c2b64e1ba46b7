//! SQ4: 4-bit scalar quantization, for beam search on a GPU, whose time goes on reading codes. Queries keep 8 bits.

use warpline_device::{Buffer, Gpu, Grid, In, Kernel, Out, Resources, Result, View, kernel_params};

use super::Graph;
use super::quantizer::{DEEPEST, DEPTHS_FOR_10};
use super::sample::{CalibrationSample, walk_some};
use crate::common::Scratch;
use crate::quantize::{BYTE_ZERO, Precision};
use crate::vectors::rows::Rows;

/// With 16 steps, clamping a few values pays for making the steps finer. The byte range is stretched by one of these.
const STRETCHES: [f32; 6] = [1.0, 1.1, 1.2, 1.35, 1.5, 1.7];
const STRETCH_SAMPLE_ROWS: usize = 256;
/// SQ4 codes are used if, with this beam and 10 hits, they miss at most this many times what bytes miss, and a little more.
const TESTED_BEAM: usize = 100;
const MISS_RATIO: f64 = 1.05;
const MISS_ALLOWANCE: f64 = 0.0005;
/// SQ4 codes that miss more get a second try with this beam, at which they are still the quicker.
const WIDER_BEAM: usize = 115;
/// Shorter codes take no less time to read when halved.
const LEAST_CODE_BYTES: usize = 128;

/// The codes that a walk on a GPU reads.
pub(crate) struct WalkedCodes<'a> {
    pub values: View<'a, u8>,
    /// Of 16 bytes, in each code.
    pub words: usize,
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Byte,
    Half,
    Single,
    Sq4,
}

impl Graph {
    /// Each node's SQ4 code.
    pub(crate) fn pack_sq4(&self, res: &Resources, gpu: &Gpu) -> Result<Buffer<u8>> {
        pack(res, gpu, self.codes.view().values, self.stretch())
    }

    pub(crate) fn stretch(&self) -> f32 {
        self.quantizer.sq4_stretch.unwrap_or(1.0) as f32
    }

    pub(crate) fn walked_codes(&self) -> WalkedCodes<'_> {
        let codes = self.codes.view();
        let (values, format) = match (&self.sq4_codes, codes.precision) {
            (Some(sq4_codes), _) => (sq4_codes.view(), Format::Sq4),
            (None, Precision::Byte) => (codes.values, Format::Byte),
            (None, Precision::Half) => (codes.values, Format::Half),
            (None, Precision::Single) => (codes.values, Format::Single),
        };
        WalkedCodes { values, words: values.len() / codes.len() / 16, format }
    }

    /// Switches the walk to SQ4 codes if a deeper re-rank or a slightly wider beam makes up for their coarseness.
    pub(crate) fn try_sq4(
        &mut self,
        res: &Resources,
        gpu: &Gpu,
        rows: Rows,
        sampled: &CalibrationSample,
        node_of: &[u32],
    ) -> Result<()> {
        let codes = self.codes.view();
        if codes.precision != Precision::Byte || codes.code_bytes < LEAST_CODE_BYTES {
            return Ok(());
        }
        let all: Vec<u32> = (0..sampled.queries().len() as u32).collect();
        let misses_by_depth = |graph: &Self, beam| -> Result<_> {
            let keys = walk_some(res, graph, rows, sampled, &all, node_of, (DEEPEST, beam))?;
            Ok(DEPTHS_FOR_10.map(|depth| (depth, 1.0 - sampled.mean_recall(&keys, depth, 10))))
        };
        let [.., (_, byte_misses)] = misses_by_depth(self, TESTED_BEAM)?;
        let sample = sampled.queries().slice(0..sampled.queries().len().min(STRETCH_SAMPLE_ROWS));
        let bytes = self.quantizer.for_rows().encode(res, sample)?.view().values.to_vec(res)?;
        self.quantizer.sq4_stretch = Some(best_stretch(&bytes).into());
        self.sq4_codes = Some(self.pack_sq4(res, gpu)?);
        let most_misses = MISS_RATIO * byte_misses + MISS_ALLOWANCE;
        for beam in [TESTED_BEAM, WIDER_BEAM] {
            if let Some((depth, _)) = misses_by_depth(self, beam)?.into_iter().find(|found| found.1 <= most_misses) {
                self.quantizer.depth_for_10 = depth;
                return Ok(());
            }
        }
        (self.sq4_codes, self.quantizer.sq4_stretch) = (None, None);
        Ok(())
    }
}

/// The SQ4 codes of byte codes, laid out as `pack.cu` says.
fn pack(res: &Resources, gpu: &Gpu, bytes: View<u8>, stretch: f32) -> Result<Buffer<u8>> {
    let mut sq4_codes = Buffer::<u8>::scratch(res, bytes.len() / 2)?;
    let count = sq4_codes.len() / 4;
    let params = PackParams {
        bytes: bytes.cast().read(gpu)?,
        sq4_codes: sq4_codes.view_mut().cast().write(gpu)?,
        count: count as u64,
        stretch,
    };
    // SAFETY: Codes are multiples of 32 bytes, so `count` is one of 4, and there are twice that many words of bytes.
    unsafe { gpu.launch(&PACK, 0, Grid::covering(count, 256, 256), params) }?;
    Ok(sq4_codes)
}

/// The stretch at which SQ4 codes are closest to these bytes.
fn best_stretch(bytes: &[u8]) -> f32 {
    let mut counts = [0.0; 256];
    bytes.iter().for_each(|&byte| counts[usize::from(byte)] += 1.0);
    let error = |stretch: f32| -> f32 {
        let each = (0..=u8::MAX).zip(counts).map(|(byte, count)| {
            let value = (f32::from(byte) - BYTE_ZERO) * stretch + BYTE_ZERO;
            // Any nibble may trail into this one's byte.
            let gap = |trail: f32| value - trail - 16.0 * ((value - trail) / 16.0).round().clamp(0.0, 15.0);
            count * (0..16u8).map(|trail| (gap(trail.into()) / stretch).powi(2)).sum::<f32>()
        });
        each.sum()
    };
    STRETCHES.into_iter().min_by(|&a, &b| error(a).total_cmp(&error(b))).expect("there are stretches")
}

kernel_params! {
    pub(crate) struct PackParams<'a> {
        bytes: In<'a, u32>,
        sq4_codes: Out<'a, u32>,
        count: u64,
        stretch: f32,
    }
}

pub(crate) static PACK: Kernel<PackParams<'static>> = Kernel::new(&warpline_kernels::ann::PACK, "pack");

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
