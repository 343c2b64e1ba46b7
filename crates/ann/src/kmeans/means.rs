//! The update step of k-means.

use rayon::prelude::*;
use warpline_device::{Backend, Buffer, Cpu, Gpu, Grid, In, Kernel, Out, Resources, Result, View, kernel_params};

use super::buckets::Buckets;
use crate::ElementType;
use crate::common::{Scratch, Simd};
use crate::quantize::{BYTE_ZERO, CodesView, Encoding};
use crate::vectors::{Rows, read_optional};

/// The sums of shorter runs would add much to the bytes that are read.
const LEAST_RUN_LEN: usize = 256;

/// The means of groups of these rows.
pub(super) struct Means<'a> {
    /// With no selection.
    pub rows: Rows<'a>,
    /// The value that stands for zero.
    pub zero: f32,
    /// A factor for each row.
    pub weights: Option<View<'a, f64>>,
    /// An empty group restarts from one of the rows, which this helps to pick.
    pub round: usize,
}

impl<'a> Means<'a> {
    pub(super) fn of_rows(rows: Rows<'a>) -> Self {
        Self { rows, zero: 0.0, weights: None, round: 0 }
    }

    pub(super) fn of_codes(codes: CodesView<'a>) -> Self {
        let (kind, zero) = match codes.encoding {
            Encoding::Fp16 => (ElementType::F16, 0.0),
            Encoding::Fp32 => (ElementType::F32, 0.0),
            _ => (ElementType::U8, BYTE_ZERO),
        };
        Self { zero, ..Self::of_rows(Rows::new(kind, codes.values, codes.encoding.columns(codes.code_bytes))) }
    }

    /// A row for each group.
    pub(super) fn run(&self, res: &Resources, groups: &Buckets) -> Result<Buffer<f32>> {
        assert!(self.rows.ids.is_none());
        assert!(self.weights.is_none_or(|weights| weights.len() == self.rows.len()));
        let mut means = Buffer::scratch(res, groups.len() * self.rows.dim)?;
        match res.backend() {
            Backend::Cpu(cpu) => self.on_cpu(cpu, groups, means.host_mut(cpu)?)?,
            Backend::Cuda(gpu) => self.on_gpu(res, gpu, groups, &mut means)?,
        }
        Ok(means)
    }

    /// The members that are summed in one go. A huge group then has about as many runs as each has members.
    fn run_len(&self) -> usize {
        (self.rows.len().isqrt() / 4).max(LEAST_RUN_LEN).next_multiple_of(8)
    }

    fn on_cpu(&self, cpu: &Cpu, groups: &Buckets, means: &mut [f32]) -> Result<()> {
        let (rows, offsets, members) = (self.rows.host(cpu)?, groups.offsets.host(cpu)?, groups.members.host(cpu)?);
        let (simd, weights) = (Simd::detect(), self.weights.map(|weights| weights.host(cpu)).transpose()?);
        let sum_run = |run: &[u32]| {
            let (mut sums, mut room) = (vec![0.0; rows.dim], vec![0.0; rows.dim]);
            simd.vectorise(
                #[inline(always)]
                || {
                    for member in run.iter().map(|&member| member as usize) {
                        let weight = weights.map_or(1.0, |weights| weights[member]);
                        let row = rows.as_floats(member, &mut room);
                        sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += weight * f64::from(value));
                    }
                },
            );
            sums
        };
        cpu.install(|| {
            means.par_chunks_mut(rows.dim).enumerate().for_each(|(group, mean)| {
                let restart = [((group * 2_654_435_761 + self.round) % self.rows.len()) as u32];
                let members = &members[offsets[group] as usize..offsets[group + 1] as usize];
                let members = if members.is_empty() { &restart } else { members };
                let runs: Vec<Vec<f64>> = members.par_chunks(self.run_len()).map(sum_run).collect();
                for (column, mean) in mean.iter_mut().enumerate() {
                    let sum: f64 = runs.iter().map(|sums| sums[column]).sum();
                    *mean = (sum / members.len() as f64 - f64::from(self.zero)) as f32;
                }
            })
        });
        Ok(())
    }

    fn on_gpu(&self, res: &Resources, gpu: &Gpu, groups: &Buckets, means: &mut Buffer<f32>) -> Result<()> {
        let (rows, runs, quads) = (self.rows, groups.members.len() / self.run_len(), self.rows.dim.div_ceil(4));
        let mut run_sums = Buffer::scratch(res, runs * 4 * quads)?;
        for (jobs, out) in [(runs, Out::null()), (groups.len(), means.write(gpu)?)] {
            let params = MeansParams {
                values: rows.values.read(gpu)?,
                weights: read_optional(gpu, self.weights)?,
                offsets: groups.offsets.read(gpu)?,
                members: groups.members.read(gpu)?,
                run_sums: run_sums.write(gpu)?,
                out,
                zero: self.zero,
                rows: rows.len() as u32,
                dim: rows.dim as u32,
                kind: rows.kind as u32,
                groups: groups.len() as u32,
                jobs: jobs as u32,
                run_len: self.run_len() as u32,
                round: self.round as u32,
            };
            // SAFETY: The members are rows, each with a weight if any has. Every whole run has `quads` quads of
            // sums, and every group a row of `out`.
            unsafe { gpu.launch(&MEANS, 0, Grid::covering(jobs * quads, 128, 128), params) }?;
        }
        Ok(())
    }
}

kernel_params! {
    pub(crate) struct MeansParams<'a> {
        values: In<'a, u8>,
        weights: In<'a, f64>,
        offsets: In<'a, u32>,
        members: In<'a, u32>,
        run_sums: Out<'a, f64>,
        out: Out<'a, f32>,
        zero: f32,
        rows: u32,
        dim: u32,
        kind: u32,
        groups: u32,
        jobs: u32,
        run_len: u32,
        round: u32,
    }
}

pub(crate) static MEANS: Kernel<MeansParams<'static>> = Kernel::new(&warpline_kernels::ann::MEANS, "means");
