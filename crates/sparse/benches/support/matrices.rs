//! The matrices of the benchmarks, kept in files so that the peers get the very same ones.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::PathBuf;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use rayon::prelude::*;
use warpline_sparse::{Buffer, Csr, Pattern, Resources, Result};

/// A square matrix with sorted, merged rows. Its file holds the u32 rows and entries, and then the three arrays.
pub struct HostCsr {
    pub offsets: Vec<u32>,
    pub columns: Vec<u32>,
    pub values: Vec<f32>,
}

impl HostCsr {
    /// Graph500's generator (0.57, 0.19, 0.19, 0.05) on 2^`scale` vertices, with 16 edges for each and duplicates merged.
    pub fn rmat(scale: u32, seed: u64) -> Self {
        Self::kept_as(&format!("rmat-{scale}-{seed}"), || {
            let edge = |number: u64| {
                let mut random = fastrand::Rng::with_seed(fastrand::Rng::with_seed(seed << 40 | number).u64(..));
                (0..scale).fold(0u64, |cell, _| {
                    let draw = random.f32();
                    cell << 1 | u64::from(draw >= 0.76) << 32 | u64::from((0.57..0.76).contains(&draw) || draw >= 0.95)
                })
            };
            let mut cells: Vec<u64> = (0..16u64 << scale).into_par_iter().map(edge).collect();
            cells.par_sort_unstable();
            cells.dedup();
            let start = |row: u64| cells.partition_point(|cell| cell >> 32 < row) as u32;
            Self {
                offsets: (0..=1u64 << scale).into_par_iter().map(start).collect(),
                columns: cells.par_iter().map(|&cell| cell as u32).collect(),
                values: cells.par_iter().map(|&cell| fastrand::Rng::with_seed(cell ^ seed).f32()).collect(),
            }
        })
    }

    /// The 27-point stencil on a cube: the Kronecker cube of the tridiagonal (1, 2, 1).
    pub fn stencil(side: u32) -> Self {
        Self::kept_as(&format!("stencil-{side}"), || {
            let line = |at: u32| (at.saturating_sub(1)..side.min(at + 2)).map(move |to| (to, 1 + u8::from(to == at)));
            let mut matrix = Self { offsets: vec![0], columns: Vec::new(), values: Vec::new() };
            for row in 0..side.pow(3) {
                for (x, first) in line(row / side / side) {
                    for (y, second) in line(row / side % side) {
                        for (z, third) in line(row % side) {
                            matrix.columns.push((x * side + y) * side + z);
                            matrix.values.push((first * second * third).into());
                        }
                    }
                }
                matrix.offsets.push(matrix.columns.len() as u32);
            }
            matrix
        })
    }

    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn upload(&self, res: &Resources) -> Result<Csr<f32>> {
        let (offsets, columns) = (Buffer::from_host(res, &self.offsets)?, Buffer::from_host(res, &self.columns)?);
        Csr::new(Pattern::new(res, offsets, columns, self.rows())?, Buffer::from_host(res, &self.values)?)
    }

    /// Reads `NAME.csr` in the folder `WARPLINE_BENCH_MATRICES`, or makes the matrix and leaves it there.
    fn kept_as(name: &str, make: impl FnOnce() -> Self) -> Self {
        let Some(folder) = std::env::var_os("WARPLINE_BENCH_MATRICES").map(PathBuf::from) else { return make() };
        let path = folder.join(name).with_extension("csr");
        if let Ok(mut file) = File::open(&path) {
            let sizes: Vec<u32> = read(&mut file, 2);
            let (offsets, columns) = (read(&mut file, sizes[0] + 1), read(&mut file, sizes[1]));
            return Self { offsets, columns, values: read(&mut file, sizes[1]) };
        }
        let matrix = make();
        let sizes = [matrix.rows() as u32, matrix.columns.len() as u32];
        let parts = [&sizes[..], &matrix.offsets, &matrix.columns, cast_slice(&matrix.values)];
        let unfinished = path.with_extension(std::process::id().to_string());
        let file = fs::create_dir_all(&folder).and_then(|()| File::create(&unfinished));
        file.and_then(|mut file| parts.iter().try_for_each(|part| file.write_all(cast_slice(part))))
            .and_then(|()| fs::rename(&unfinished, &path))
            .expect("the folder of matrices can be written");
        matrix
    }
}

fn read<T: Pod>(file: &mut File, len: u32) -> Vec<T> {
    let mut values = bytemuck::zeroed_vec(len as usize);
    file.read_exact(cast_slice_mut(&mut values)).expect("the matrix's file is whole");
    values
}
