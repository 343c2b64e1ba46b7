//! Scoring codes by their plain product with a query, for [`Metric::Dot`](crate::Metric::Dot).
//!
//! A graph needs a distance, and so lifts the rows and centres the queries on them. A scan needs neither. Each of its
//! queries gets a scale of its own, so that one which is unlike the rows is not clamped to their range.

use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, kernel_params};

use crate::common::Scratch;
use crate::quantize::{BYTE_ZERO, Codes, CodesView, Encoder, Encoding};
use crate::vectors::Rows;

pub(super) struct Products {
    /// The lists' centres without their lift.
    pub centres: Codes,
}

impl Products {
    pub(super) fn new(res: &Resources, centres: CodesView, dim: usize) -> Result<Self> {
        let centres = scoring_products(res, Codes::of_values(res, centres.encoding, &centres.decode(res, dim)?, dim)?)?;
        Ok(Self { centres })
    }

    pub(super) fn encode(&self, res: &Resources, queries: Rows) -> Result<Codes> {
        let encoder = Encoder { peak: i8::MAX.into(), ..Encoder::plain(self.centres.view().encoding) };
        scoring_products(res, encoder.encode(res, queries)?)
    }

    /// The same codes of rows, with the biases that a scan needs. Beam search reads none, and RaBitQ codes have theirs.
    pub(super) fn of_rows(&self, res: &Resources, codes: Codes) -> Result<Codes> {
        if codes.view().encoding.is_rabitq() {
            return Ok(codes);
        }
        let biases = product_biases(res, codes.view(), self.centres.view().code_bytes)?;
        Ok(codes.with_biases(biases))
    }
}

fn scoring_products(res: &Resources, codes: Codes) -> Result<Codes> {
    let biases = product_biases(res, codes.view(), codes.view().code_bytes)?;
    Ok(codes.with_biases(biases))
}

/// With these, the biases of two codes and the product of their first `bytes` sum to the product of their values.
fn product_biases(res: &Resources, codes: CodesView, bytes: usize) -> Result<Buffer<u32>> {
    if codes.encoding != Encoding::Sq8 {
        return Buffer::filled(res, codes.len(), 0f32.to_bits());
    }
    let mut biases = Buffer::scratch(res, codes.len())?;
    match res.backend() {
        Backend::Cpu(cpu) => {
            let zero = BYTE_ZERO as i32;
            for (bias, code) in biases.host_mut(cpu)?.iter_mut().zip(codes.values.host(cpu)?.chunks(codes.code_bytes)) {
                *bias = code[..bytes].iter().map(|&byte| zero * (zero / 2 - i32::from(byte))).sum::<i32>() as u32;
            }
        }
        Backend::Cuda(gpu) => {
            let params = ProductBiasesParams {
                codes: codes.values.read(gpu)?,
                biases: biases.write(gpu)?,
                count: codes.len() as u64,
                words: (bytes / 16) as u32,
                code_bytes: codes.code_bytes as u32,
            };
            // SAFETY: Each code has a bias and at least `words`.
            unsafe { gpu.launch(&PRODUCT_BIASES, 0, Grid::covering(codes.len(), 128, 128), params) }?;
        }
    }
    Ok(biases)
}

kernel_params! {
    pub(crate) struct ProductBiasesParams<'a> {
        codes: In<'a, u8>,
        biases: Out<'a, u32>,
        count: u64,
        words: u32,
        code_bytes: u32,
    }
}

pub(crate) static PRODUCT_BIASES: Kernel<ProductBiasesParams<'static>> =
    Kernel::new(&warpline_kernels::ann::PRODUCT_BIASES, "product_biases");
