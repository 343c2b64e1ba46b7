//! The update step of k-means.

use rayon::prelude::*;
use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, kernel_params};

use super::buckets::Buckets;
use crate::common::Scratch;
use crate::quantize::{Codes, CodesView, Encoder};
use crate::vectors::Rows;

/// The code of each group's mean. An empty group restarts from one of the codes, which `round` helps to pick.
pub(crate) fn means(res: &Resources, codes: CodesView, groups: &Buckets, round: usize) -> Result<Codes> {
    let (encoding, size, count) = (codes.encoding, codes.code_bytes, groups.offsets.len() - 1);
    let columns = encoding.columns(size);
    let mut means = Buffer::scratch(res, count * columns)?;
    match res.backend() {
        Backend::Cpu(cpu) => {
            let (values, offsets, members) =
                (codes.values.host(cpu)?, groups.offsets.host(cpu)?, groups.members.host(cpu)?);
            let each = means.host_mut(cpu)?.par_chunks_mut(columns).enumerate();
            cpu.install(|| {
                each.for_each(|(group, mean)| {
                    let restart = [((group * 2_654_435_761 + round) % codes.len()) as u32];
                    let members = &members[offsets[group] as usize..offsets[group + 1] as usize];
                    let members = if members.is_empty() { &restart } else { members };
                    let mut sums = vec![0.0; columns];
                    for code in members.iter().map(|&member| &values[member as usize * size..][..size]) {
                        sums.iter_mut().enumerate().for_each(|(at, sum)| *sum += f64::from(encoding.decode(code, at)));
                    }
                    mean.iter_mut().zip(sums).for_each(|(mean, sum)| *mean = (sum / members.len() as f64) as f32);
                })
            });
        }
        Backend::Cuda(gpu) => {
            let params = MeansParams {
                codes: codes.values.read(gpu)?,
                offsets: groups.offsets.read(gpu)?,
                members: groups.members.read(gpu)?,
                out: means.write(gpu)?,
                count: codes.len() as u32,
                code_bytes: size as u32,
                encoding: encoding as u32,
                round: round as u32,
            };
            // SAFETY: There is a block and a row of `out` for each group, whose members are positions of codes.
            unsafe { gpu.launch(&MEANS, 0, Grid::new(count, 128), params) }?;
        }
    }
    Encoder::plain(encoding).encode(res, Rows::of_floats(means.view(), columns))
}

kernel_params! {
    pub(crate) struct MeansParams<'a> {
        codes: In<'a, u8>,
        offsets: In<'a, u32>,
        members: In<'a, u32>,
        out: Out<'a, f32>,
        count: u32,
        code_bytes: u32,
        encoding: u32,
        round: u32,
    }
}

pub(crate) static MEANS: Kernel<MeansParams<'static>> = Kernel::new(&warpline_kernels::ann::MEANS, "means");
