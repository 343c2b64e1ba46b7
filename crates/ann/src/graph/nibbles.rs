//! Four-bit codes for the walk on a GPU, whose time goes on reading codes. Queries keep their eight bits.

use warpline_device::{Buffer, Gpu, Grid, In, Kernel, Out, Resources, Result, View, kernel_params};

use super::Graph;
use super::calibration::walk_some;
use super::quantiser::{DEEPEST, DEPTHS_FOR_10};
use super::trial::Trial;
use crate::Scratch;
use crate::codes::{BYTE_ZERO, Precision};
use crate::rows::Rows;

/// With 16 steps, clamping a few values pays for making the steps finer. The byte range is stretched by one of these.
const STRETCHES: [f32; 6] = [1.0, 1.1, 1.2, 1.35, 1.5, 1.7];
const STRETCH_SAMPLE_ROWS: usize = 256;
/// Nibbles are used if, with this beam and 10 hits, they miss at most this many times what bytes miss, and a little more.
const TRIAL_BEAM: usize = 100;
const MISS_RATIO: f64 = 1.05;
const MISS_ALLOWANCE: f64 = 0.0005;
/// Nibbles that miss more get a second trial with this beam, at which they are still the quicker.
const WIDER_BEAM: usize = 115;
/// Shorter codes take no less time to read when halved.
const LEAST_CODE_BYTES: usize = 128;

/// The codes that a walk on a GPU reads.
pub(super) struct WalkedCodes<'a> {
    pub values: View<'a, u8>,
    /// Of 16 bytes, in each code.
    pub words: usize,
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Byte,
    Half,
    Single,
    Nibble,
}

impl Graph {
    /// Each node's nibbles.
    pub(super) fn pack_nibbles(&self, res: &Resources, gpu: &Gpu) -> Result<Buffer<u8>> {
        pack(res, gpu, self.codes.view().values, self.stretch())
    }

    pub(super) fn stretch(&self) -> f32 {
        self.quantiser.nibble_stretch.unwrap_or(1.0) as f32
    }

    pub(super) fn walked_codes(&self) -> WalkedCodes<'_> {
        let codes = self.codes.view();
        let (values, format) = match (&self.nibbles, codes.precision) {
            (Some(nibbles), _) => (nibbles.view(), Format::Nibble),
            (None, Precision::Byte) => (codes.values, Format::Byte),
            (None, Precision::Half) => (codes.values, Format::Half),
            (None, Precision::Single) => (codes.values, Format::Single),
        };
        WalkedCodes { values, words: values.len() / codes.len() / 16, format }
    }

    /// Switches the walk to nibbles if a deeper re-rank or a slightly wider beam makes up for their coarseness.
    pub(super) fn try_nibbles(
        &mut self,
        res: &Resources,
        gpu: &Gpu,
        rows: Rows,
        trial: &Trial,
        node_of: &[u32],
    ) -> Result<()> {
        let codes = self.codes.view();
        if codes.precision != Precision::Byte || codes.code_bytes < LEAST_CODE_BYTES {
            return Ok(());
        }
        let all: Vec<u32> = (0..trial.queries().len() as u32).collect();
        let misses_by_depth = |graph: &Self, beam| -> Result<_> {
            let keys = walk_some(res, graph, rows, trial, &all, node_of, (DEEPEST, beam))?;
            Ok(DEPTHS_FOR_10.map(|depth| (depth, 1.0 - trial.mean_recall(&keys, depth, 10))))
        };
        let [.., (_, byte_misses)] = misses_by_depth(self, TRIAL_BEAM)?;
        let sample = trial.queries().slice(0..trial.queries().len().min(STRETCH_SAMPLE_ROWS));
        let bytes = self.quantiser.for_rows().encode(res, sample)?.view().values.to_vec(res)?;
        self.quantiser.nibble_stretch = Some(best_stretch(&bytes).into());
        self.nibbles = Some(self.pack_nibbles(res, gpu)?);
        let most_misses = MISS_RATIO * byte_misses + MISS_ALLOWANCE;
        for beam in [TRIAL_BEAM, WIDER_BEAM] {
            if let Some((depth, _)) = misses_by_depth(self, beam)?.into_iter().find(|found| found.1 <= most_misses) {
                self.quantiser.depth_for_10 = depth;
                return Ok(());
            }
        }
        (self.nibbles, self.quantiser.nibble_stretch) = (None, None);
        Ok(())
    }
}

/// The nibbles of byte codes, laid out as `pack.cu` says.
fn pack(res: &Resources, gpu: &Gpu, bytes: View<u8>, stretch: f32) -> Result<Buffer<u8>> {
    let mut nibbles = Buffer::<u8>::scratch(res, bytes.len() / 2)?;
    let count = nibbles.len() / 4;
    let params = PackParams {
        bytes: bytes.cast().read(gpu)?,
        nibbles: nibbles.view_mut().cast().write(gpu)?,
        count: count as u64,
        stretch,
    };
    // SAFETY: Codes are multiples of 32 bytes, so `count` is one of 4, and there are twice that many words of bytes.
    unsafe { gpu.launch(&PACK, 0, Grid::covering(count, 256, 256), params) }?;
    Ok(nibbles)
}

/// The stretch at which nibbles are closest to these bytes.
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
        nibbles: Out<'a, u32>,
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
            let nibbles = pack(&res, res.gpu()?, Buffer::from_host(&res, &bytes)?.view(), stretch)?.to_vec(&res)?;
            for (bytes, nibbles) in bytes.chunks(32).zip(nibbles.chunks(16)) {
                let shifted = |by| nibbles.as_chunks().0.iter().map(move |&word| u32::from_le_bytes(word) << by);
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
