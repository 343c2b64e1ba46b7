//! Finding the queries whose hits the codes are too coarse to have chosen.
//!
//! A query's code is off by its rounding, and by far more if it was clamped, and so are those of the rows around it. If
//! its last hit is not well clear of that error, as among near-duplicates or outliers, nearer rows may have been missed.
//! Under a dot product no row is near a query, and it is the first hit that must be clear of the last.

use rayon::prelude::*;
use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, View, kernel_params};

use crate::Metric;
use crate::common::Scratch;
use crate::distance::{Keys, NO_ID, distance_of, key_rank};
use crate::graph::Graph;
use crate::quantize::{Encoding, SQ4_ERROR};
use crate::vectors::{Rows, read_optional, squared_length};

/// The last hit's squared distance must be this many times the squared error.
const CLEARANCE: f64 = 16.0;
/// Less will do for a clamped query, since its neighbours are clamped alike.
const CLAMPED_CLEARANCE: f64 = 4.0;
/// With RaBitQ codes, it must also be this many times the error of an estimate.
const ESTIMATE_CLEARANCE: f64 = 2.0;

/// The queries that a beam search for more hits may serve, and those whose codes are clamped, which none will.
pub(crate) struct Unresolved {
    pub blurred: Vec<u32>,
    pub clamped: Vec<u32>,
}

impl Graph {
    /// The queries whose sorted `keys` cannot be trusted, or lack the equal row that their seed is. A last key as near as
    /// `enough` will always do. Waits for the device.
    pub(crate) fn unresolved(
        &self,
        res: &Resources,
        queries: Rows,
        seeds: Option<View<u32>>,
        keys: &Keys,
        enough: f32,
    ) -> Result<Unresolved> {
        let (encoder, dim, width) = (self.ivf.quantizer.for_queries(), queries.dim, keys.width);
        let (codes, centre) = (encoder.encode(res, queries)?, self.ivf.quantizer.scaling.centre.view());
        let (codes, is_dot) = (codes.view(), self.metric == Metric::Dot);
        let resolution = if is_dot { f32::INFINITY } else { self.metric.resolution() };
        let clearances = if is_dot { [1.0; 2] } else { [CLEARANCE, CLAMPED_CLEARANCE] };
        // Between unit vectors the squared distance is twice the cosine distance.
        let to_code_units = encoder.scale.powi(2) * if self.metric == Metric::Cosine { 2.0 } else { 1.0 };
        // Bits are not rounded.
        let (columns, rounded) = (self.metric.columns(dim), if encoder.unpacks_bits { 0 } else { dim });
        let sq4_error = SQ4_ERROR * columns as f64 / f64::from(self.ivf.quantizer.stretch()).powi(2);
        let least_square = match self.ivf.searched_codes() {
            nodes if nodes.encoding.is_rabitq() => {
                let clear = ESTIMATE_CLEARANCE * nodes.estimate_error(res)?;
                // Products are judged by their squared spread, for a query of length 1 and one direction in `dim`.
                if is_dot { (clear / (2.0 * encoder.scale * encoder.length)).powi(2) * dim as f64 } else { clear }
            }
            nodes if nodes.encoding == Encoding::Sq4 => sq4_error,
            _ => 0.0,
        };
        // Rounding to a byte is off by half a step at most. Wider codes leave room for all but the wildest outliers.
        let most_rounding = if codes.encoding == Encoding::Sq8 { dim as f64 / 4.0 } else { f64::INFINITY };
        let mut flags = Buffer::scratch(res, queries.len())?;
        match res.backend() {
            Backend::Cpu(cpu) => {
                let (seeds, centre) = (seeds.map(|seeds| seeds.host(cpu)).transpose()?, centre.host(cpu)?);
                let inputs = queries.floats().host(cpu)?.par_chunks(dim);
                let inputs = inputs.zip(codes.values.host(cpu)?.par_chunks(codes.code_bytes));
                let each = flags.host_mut(cpu)?.par_iter_mut().zip(keys.buffer.host(cpu)?.par_chunks(width));
                let judge =
                    |shaped: &mut Vec<f64>, (at, ((flag, keys), (query, code))): (usize, ((&mut u8, &[u64]), _))| {
                        let is_blank = encoder.shape(query, shaped);
                        let value = |column: usize| (shaped[column] - f64::from(centre[column])) * encoder.scale;
                        let difference = |column: usize| value(column) - f64::from(codes.encoding.decode(code, column));
                        let error: f64 = (0..rounded).map(|column| difference(column).powi(2)).sum();
                        let [first, last] = [keys[0], keys[width - 1]].map(|key| distance_of(key_rank(key)));
                        let is_clamped = error > most_rounding;
                        // A product takes the error of one direction in `dim`.
                        let spread = || (f64::from(last - first)).powi(2) * dim as f64 / squared_length(query);
                        let square = if is_dot { spread() } else { last.into() };
                        let blur = least_square.max(clearances[usize::from(is_clamped)] * error);
                        let is_blurred = square * to_code_units < blur;
                        let lost_its_equal = seeds.is_some_and(|seeds| seeds[at] != NO_ID) && first > resolution;
                        let is_unresolved = !is_blank && last > enough && (is_blurred || lost_its_equal);
                        *flag = u8::from(is_unresolved) << u8::from(is_clamped);
                    };
                cpu.install(|| each.zip(inputs).enumerate().for_each_init(|| vec![0.0; columns], judge));
            }
            Backend::Cuda(gpu) => {
                let params = UnresolvedParams {
                    queries: queries.floats().read(gpu)?,
                    codes: codes.values.read(gpu)?,
                    centre: centre.read(gpu)?,
                    seeds: read_optional(gpu, seeds)?,
                    keys: keys.buffer.read(gpu)?,
                    flags: flags.write(gpu)?,
                    length: encoder.length,
                    scale: encoder.scale,
                    to_code_units,
                    clearance: clearances[0],
                    clamped_clearance: clearances[1],
                    most_rounding,
                    least_square,
                    enough,
                    resolution,
                    query_count: queries.len() as u32,
                    dim: rounded as u32,
                    code_bytes: codes.code_bytes as u32,
                    encoding: codes.encoding as u32,
                    width: width as u32,
                    is_dot: is_dot.into(),
                };
                // SAFETY: Each query has `dim` values, a code, `width` keys, a flag and, if any has, a seed.
                unsafe { gpu.launch(&UNRESOLVED, 0, Grid::covering(queries.len(), 8, 256), params) }?;
            }
        }
        let flags = flags.to_vec(res)?;
        let [blurred, clamped] =
            [1, 2].map(|value| (0..).zip(&flags).filter(|&(_, &flag)| flag == value).map(|(at, _)| at).collect());
        Ok(Unresolved { blurred, clamped })
    }
}

kernel_params! {
    pub(crate) struct UnresolvedParams<'a> {
        queries: In<'a, f32>,
        codes: In<'a, u8>,
        centre: In<'a, f32>,
        seeds: In<'a, u32>,
        keys: In<'a, u64>,
        flags: Out<'a, u8>,
        length: f64,
        scale: f64,
        to_code_units: f64,
        clearance: f64,
        clamped_clearance: f64,
        most_rounding: f64,
        least_square: f64,
        enough: f32,
        resolution: f32,
        query_count: u32,
        dim: u32,
        code_bytes: u32,
        encoding: u32,
        width: u32,
        is_dot: u32,
    }
}

pub(crate) static UNRESOLVED: Kernel<UnresolvedParams<'static>> =
    Kernel::new(&warpline_kernels::ann::UNRESOLVED, "unresolved");
