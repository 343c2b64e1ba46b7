//! Estimating distances from RaBitQ codes. Each estimate needs the query's distance to the code's centre: a GPU
//! tabulates those for all lists on tensor cores, and a CPU makes each when it first needs it.

use bytemuck::cast_slice;
use warpline_device::{Buffer, Cpu, Gpu, In, Kernel, Out, Resources, Result, kernel_params};

use super::lists::cuda::{PIPELINES, Pipeline};
use super::rank_of;
use crate::common::{Scratch, Simd, WARP, prefetch};
use crate::quantize::rabitq::list_of;
use crate::quantize::{CodesView, Encoding};

/// The distances to centres that a CPU thread remembers.
const KNOWN_CENTRES: usize = 1024;

/// Queries and the lists' centres, as fp16 codes of one size.
#[derive(Clone, Copy)]
pub(crate) struct ToCentres<'a> {
    pub queries: CodesView<'a>,
    pub centres: CodesView<'a>,
}

impl ToCentres<'_> {
    /// The length of a query's row in the table.
    pub(crate) fn padded_lists(&self) -> usize {
        self.centres.len().next_multiple_of(WARP)
    }

    /// Each query's squared distance to each centre. There is at least one query.
    pub(crate) fn table(&self, res: &Resources, gpu: &Gpu) -> Result<Buffer<f32>> {
        let (Self { queries, centres }, padded_lists) = (*self, self.padded_lists());
        assert!(
            [queries, centres].iter().all(|own| (own.encoding, own.code_bytes) == (Encoding::Fp16, queries.code_bytes))
        );
        let (grid, splits, split_lists) = Pipeline::new(gpu, queries).split(queries.len(), centres.len());
        let mut out = Buffer::scratch(res, queries.len() * padded_lists)?;
        let params = CentreDistancesParams {
            queries: queries.values.read(gpu)?,
            query_biases: queries.biases.read(gpu)?,
            centres: centres.values.read(gpu)?,
            biases: centres.biases.read(gpu)?,
            out: out.write(gpu)?,
            query_count: queries.len() as u32,
            lists: centres.len() as u32,
            padded_lists: padded_lists as u32,
            splits: splits as u32,
            split_lists: split_lists as u32,
            words: (queries.code_bytes / 16) as u32,
        };
        // SAFETY: Both sets of codes have `words`, and each query has a row that is padded to whole parts.
        unsafe { gpu.launch(&CENTRE_DISTANCES, 0, grid, params) }?;
        Ok(out)
    }
}

/// Rotated queries and RaBitQ codes on the CPU. Each thread has its own clone.
#[derive(Clone)]
pub(crate) struct Estimator<'a> {
    simd: Simd,
    bits: usize,
    columns: usize,
    half_bytes: usize,
    codes: &'a [u8],
    terms: &'a [[f32; 2]],
    queries: &'a [u8],
    query_terms: &'a [[f32; 2]],
    halves: &'a [u8],
    centres: &'a [u8],
    lists: usize,
    /// By the low bits of the list: a query, a list and their distance.
    known: Vec<(u32, u32, f32)>,
}

impl<'a> Estimator<'a> {
    pub(crate) fn new(cpu: &Cpu, queries: CodesView<'a>, codes: CodesView<'a>, to: ToCentres<'a>) -> Result<Self> {
        Ok(Self {
            simd: Simd::detect(),
            bits: codes.encoding.bits(),
            columns: queries.code_bytes,
            half_bytes: to.centres.code_bytes,
            codes: codes.values.host(cpu)?,
            terms: cast_slice(codes.biases.host(cpu)?),
            queries: queries.values.host(cpu)?,
            query_terms: cast_slice(queries.biases.host(cpu)?),
            halves: to.queries.values.host(cpu)?,
            centres: to.centres.values.host(cpu)?,
            lists: to.centres.len(),
            known: vec![(u32::MAX, 0, 0.0); KNOWN_CENTRES],
        })
    }

    #[inline]
    pub(crate) fn prefetch_terms(&self, id: u32) {
        prefetch(&self.terms[id as usize]);
    }

    /// Writes the rank of the estimated distance from this query to each of the codes `ids`.
    #[inline]
    pub(crate) fn ranks(&mut self, query: usize, ids: &[u32], out: &mut [u32]) {
        let (bytes, [scale, offset]) = (&self.queries[query * self.columns..][..self.columns], self.query_terms[query]);
        self.simd.level_products(self.bits, bytes, self.codes, ids, out);
        for (out, &id) in out.iter_mut().zip(ids) {
            let [bias, factor] = self.terms[id as usize];
            let to_centre = self.distance_to_centre(query, list_of(factor.to_bits(), self.lists) as u32);
            *out = rank_of(to_centre + (bias - (*out as i32 as f32 + offset) * scale * factor));
        }
    }

    #[inline]
    fn distance_to_centre(&mut self, query: usize, list: u32) -> f32 {
        let known = &mut self.known[list as usize % KNOWN_CENTRES];
        if (known.0, known.1) != (query as u32, list) {
            let (halves, mut out) = (&self.halves[query * self.half_bytes..][..self.half_bytes], [0; 4]);
            self.simd.distances(Encoding::Fp16, halves, self.centres, &[list], &mut out);
            *known = (query as u32, list, f32::from_bits(out[0]));
        }
        known.2
    }
}

kernel_params! {
    pub(crate) struct CentreDistancesParams<'a> {
        queries: In<'a, u8>,
        query_biases: In<'a, u32>,
        centres: In<'a, u8>,
        biases: In<'a, u32>,
        out: Out<'a, f32>,
        query_count: u32,
        lists: u32,
        padded_lists: u32,
        splits: u32,
        split_lists: u32,
        words: u32,
    }
}

pub(crate) static CENTRE_DISTANCES: Kernel<CentreDistancesParams<'static>> =
    Kernel::new(&warpline_kernels::ann::CENTRE_DISTANCES, "centre_distances").with_variants(PIPELINES.split_at(2).1);
