//! RaBitQ (Gao and Long, 2024) and its extension to more bits: short codes that estimate a distance without bias.
//!
//! A row's *residual* r from its list's centre c is rotated at random by R, so that its columns are near to normal
//! whatever the data. Each is rounded to a *level* of 1, 2 or 4 bits, and v is the levels less their middle. With the
//! *factor* f = |r|² / <Rr, v>, the product of r with any vector is close to that of fv with the vector rotated. So
//!
//! ```text
//! |q - c - r|²  ≈  |q - c|²  +  (|r|² + 2f <Rc, v>)  -  2f <Rq, v>
//! ```
//!
//! The middle term is the code's *bias*, and a query is rotated once for all lists. The error is proportional to
//! |q - c| |r| over the root of the columns. Under a dot product the bias also takes away the row's squared length, so that
//! the estimates order as the products do, and no lift is needed.
//!
//! All this is in the quantizer's coordinates, and starts from fp16 codes. `rabitq.cuh` has the layout.

mod cpu;
pub(crate) mod cuda;
mod rotation;
#[cfg(test)]
mod tests;

use warpline_device::{Backend, Buffer, Resources, Result, View, ViewMut};

pub(super) use self::rotation::BLOCK;
use super::{Codes, CodesView, Encoder, Encoding, LIFT_DIMS, Quantizer};
use crate::common::{Scratch, Slicing, Tuning, sample};
use crate::vectors::Rows;
use crate::{ElementType, Metric};

/// The codes from which the typical error is judged.
const SAMPLE_CODES: usize = 1024;

/// The even steps that round a normal variable of variance 1 best (Max, 1960).
struct Levels {
    step: f64,
    squared_error: f64,
    middle: f32,
}

impl Levels {
    fn of(encoding: Encoding) -> Self {
        let (step, squared_error) = [(1.596, 0.3634), (0.9957, 0.1188), (0.3352, 0.01154)][encoding.bits() / 2];
        Self { step, squared_error, middle: ((1 << encoding.bits()) - 1) as f32 / 2.0 }
    }
}

/// The list that a code's factor names in its low half. A file may hold any bits there.
pub(crate) fn list_of(factor: u32, lists: usize) -> usize {
    (factor as usize & 0xffff).min(lists - 1)
}

/// Queries as RaBitQ codes are compared with them.
pub(crate) struct RotatedQueries {
    /// A signed byte for each rotated column. A query's two biases are twice its step, and what turns its product with
    /// levels into that with v.
    pub bytes: Codes,
    /// Not rotated, for their distances to the centres.
    pub halves: Codes,
}

/// The encoding of some rows, from place `first` among the lists.
struct Job<'a> {
    encoding: Encoding,
    dim: usize,
    halves: CodesView<'a>,
    centres: CodesView<'a>,
    offsets: View<'a, u32>,
    first: usize,
    /// Under a dot product, the quantizer's centre and scale.
    origin: Option<(View<'a, f32>, f64)>,
    codes: ViewMut<'a, u8>,
    terms: ViewMut<'a, u32>,
}

impl Quantizer {
    /// The codes that searches read, of `rows` that lie list by list. The lists start at the rising `offsets`, from 0, and
    /// have at most 2^16 `centres`. It holds only a slice of the rows at a time.
    pub(crate) fn encode_lists(
        &self,
        res: &Resources,
        rows: Rows,
        centres: CodesView,
        offsets: View<u32>,
    ) -> Result<Codes> {
        let Some(encoding) = self.rabitq else { return self.for_rows().encode(res, rows) };
        assert!(offsets.len() > centres.len() && (1..=1 << 16).contains(&centres.len()) && rows.dim == self.dim());
        let (encoder, dim, code_bytes) = (self.to_halves(self.for_rows()), rows.dim, encoding.code_bytes(rows.dim));
        let (mut values, mut biases) =
            (Buffer::scratch(res, rows.len() * code_bytes)?, Buffer::scratch(res, 2 * rows.len())?);
        let item_bytes = Encoding::Fp16.row_bytes(dim);
        let most = Tuning::of(res).scan_bytes / 8 / item_bytes;
        Slicing { most, unit: 1, item_bytes }.run(res, 0..rows.len(), |slice| {
            let halves = encoder.encode(res, rows.slice(slice.clone()))?;
            let job = Job {
                encoding,
                dim,
                halves: halves.view(),
                centres,
                offsets,
                first: slice.start,
                origin: (self.metric == Metric::Dot).then(|| (self.scaling.centre.view(), self.scaling.scale)),
                codes: values.slice_mut(slice.start * code_bytes..slice.end * code_bytes),
                terms: biases.slice_mut(2 * slice.start..2 * slice.end),
            };
            match res.backend() {
                Backend::Cpu(cpu) => cpu::encode(cpu, job),
                Backend::Cuda(gpu) => cuda::encode(gpu, job),
            }
        })?;
        Ok(Codes { encoding, code_bytes, values, biases })
    }

    /// The quantizer must have a RaBitQ encoding.
    pub(crate) fn rotate(&self, res: &Resources, queries: Rows) -> Result<RotatedQueries> {
        let encoding = self.rabitq.expect("only RaBitQ codes need rotated queries");
        let (dim, halves) = (queries.dim, self.to_halves(self.for_queries()).encode(res, queries)?);
        let (code_bytes, count) = (dim.next_multiple_of(BLOCK), queries.len());
        let (values, biases) = (Buffer::scratch(res, count * code_bytes)?, Buffer::scratch(res, 2 * count)?);
        let mut bytes = Codes { encoding, code_bytes, values, biases };
        match res.backend() {
            Backend::Cpu(cpu) => cpu::rotate_queries(cpu, halves.view(), dim, &mut bytes)?,
            Backend::Cuda(gpu) => cuda::rotate_queries(gpu, halves.view(), dim, &mut bytes)?,
        }
        Ok(RotatedQueries { bytes, halves })
    }

    /// The same centres as [`RotatedQueries::halves`] are compared with them. Waits for the device.
    pub(crate) fn half_centres(&self, res: &Resources, centres: CodesView) -> Result<Codes> {
        Codes::of_values(res, Encoding::Fp16, &centres.decode(res, self.dim())?, self.dim())
    }

    /// The columns, without any lift.
    fn dim(&self) -> usize {
        self.scaling.centre.len() - self.for_rows().lift_square.map_or(0, |_| LIFT_DIMS)
    }

    fn to_halves<'a>(&self, encoder: Encoder<'a>) -> Encoder<'a> {
        let centre = encoder.centre.map(|centre| centre.slice(..self.dim()));
        Encoder { encoding: Encoding::Fp16, lift_square: None, centre, ..encoder }
    }
}

impl CodesView<'_> {
    /// The standard deviation of a typical RaBitQ code's estimate, for a query near its row. Waits for the device.
    pub(crate) fn estimate_error(&self, res: &Resources) -> Result<f64> {
        let all = Rows::new(ElementType::U8, self.biases.cast(), 2 * size_of::<f32>());
        let terms = all.gather_raw::<f32>(res, &sample::ids(self.len(), SAMPLE_CODES, 9))?.to_vec(res)?;
        let mut factors = Vec::from_iter(terms.into_iter().skip(1).step_by(2));
        let (Levels { step, squared_error, .. }, middle) = (Levels::of(self.encoding), factors.len() / 2);
        // That of a residual's columns.
        let deviation =
            f64::from(*factors.select_nth_unstable_by(middle, f32::total_cmp).1) * (1.0 - squared_error) / step;
        let columns = self.encoding.columns(self.code_bytes) as f64;
        Ok(2.0 * deviation.powi(2) * (columns * squared_error / (1.0 - squared_error)).sqrt())
    }
}
