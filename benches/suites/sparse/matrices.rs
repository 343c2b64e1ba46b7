//! The square matrices of the algebra.

use std::cell::LazyCell;
use std::path::PathBuf;

use fastrand::Rng;
use rayon::prelude::*;
use warpline_benches::{Bench, Outcome};

use super::host::HostCsr;

type Make = Box<dyn FnOnce() -> HostCsr>;

/// A matrix that is made when a workload first needs it.
pub struct Input {
    pub name: &'static str,
    pub rows: usize,
    pub file: PathBuf,
    matrix: LazyCell<HostCsr, Make>,
}

impl Input {
    /// On a GPU it has 2^`usual_scale` rows.
    pub fn rmat(bench: &Bench, usual_scale: u32, seed: u64) -> Self {
        let scale = (bench.len(1 << usual_scale) as f64).log2().round() as u32;
        Self::new(bench, "rmat", 1 << scale, seed, Box::new(move || rmat(scale, seed)))
    }

    pub fn stencil(bench: &Bench, usual_side: usize) -> Self {
        let side = bench.side(usual_side, 3);
        Self::new(bench, "stencil", side.pow(3), 0, Box::new(move || stencil(side as u32)))
    }

    fn new(bench: &Bench, name: &'static str, rows: usize, seed: u64, make: Make) -> Self {
        Self { name, rows, file: bench.scratch(&format!("{name}-{rows}-{seed}.csr")), matrix: LazyCell::new(make) }
    }

    /// Also leaves the matrix in its file.
    pub fn get(&self) -> Outcome<&HostCsr> {
        if !self.file.exists() {
            self.matrix.write(&self.file)?;
        }
        Ok(&self.matrix)
    }
}

/// Graph500's generator (0.57, 0.19, 0.19, 0.05) on 2^`scale` vertices, with 16 edges for each and duplicates merged.
fn rmat(scale: u32, seed: u64) -> HostCsr {
    let edge = |number: u64| {
        let mut random = Rng::with_seed(Rng::with_seed(seed << 40 | number).u64(..));
        (0..scale).fold(0u64, |cell, _| {
            let draw = random.f32();
            cell << 1 | u64::from(draw >= 0.76) << 32 | u64::from((0.57..0.76).contains(&draw) || draw >= 0.95)
        })
    };
    let mut cells: Vec<u64> = (0..16u64 << scale).into_par_iter().map(edge).collect();
    cells.par_sort_unstable();
    cells.dedup();
    let start = |row: u64| cells.partition_point(|cell| cell >> 32 < row).try_into().expect("the offsets fit 32 bits");
    HostCsr {
        offsets: (0..=1u64 << scale).into_par_iter().map(start).collect(),
        columns: cells.par_iter().map(|&cell| cell as u32).collect(),
        values: cells.par_iter().map(|&cell| Rng::with_seed(cell ^ seed).f32()).collect(),
        column_count: 1 << scale,
    }
}

/// The 27-point stencil on a cube: the Kronecker cube of the tridiagonal (1, 2, 1).
fn stencil(side: u32) -> HostCsr {
    let line = |at: u32| (at.saturating_sub(1)..side.min(at + 2)).map(move |to| (to, if to == at { 2.0 } else { 1.0 }));
    let widen =
        |at: u32| move |(column, value): (u32, f32)| line(at).map(move |(to, x)| (column * side + to, value * x));
    let row = |at: u32| line(at / side / side).flat_map(widen(at / side % side)).flat_map(widen(at % side));
    HostCsr::from_rows((0..side.pow(3)).map(row), side.pow(3) as usize)
}
