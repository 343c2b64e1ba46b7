//! Products with a vector, with 32 dense columns, and of a matrix with itself. A sample of the rows is checked.

use std::collections::BTreeMap;

use rayon::prelude::*;
use warpline_benches::{Bench, Case, Outcome};
use warpline_sparse::{Buffer, Csr, Matrix, MultiplyPlan, Resources, multiply, multiply_dense_into};

use super::host::HostCsr;
use super::matrices::Input;

const CHECKED_ROWS: usize = 200;

pub fn run(bench: &Bench) {
    let res = bench.res;
    for a in [Input::rmat(bench, 22, 1), Input::stencil(bench, 128)] {
        for (what, job, dim) in [("a vector", "times-vector", 1), ("32 dense columns", "times-dense", 32)] {
            bench.measure(&format!("{} times {what}", a.name), a.rows, |case| {
                times_dense(res, case.job(&[&job, &a.file.display()]), a.get()?, dim)
            });
        }
    }
    for a in [Input::rmat(bench, 16, 1), Input::stencil(bench, 96)] {
        bench.measure(&format!("square {}", a.name), a.rows, |case| {
            let matrix = a.get()?.upload(res)?;
            case.job(&[&"square", &a.file.display()]).time(|| multiply(res, &matrix, &matrix).map(drop))?;
            is_square(res, case, &multiply(res, &matrix, &matrix)?, a.get()?)
        });
        bench.measure(&format!("square {} by a plan", a.name), a.rows, |case| {
            let matrix = a.get()?.upload(res)?;
            let plan = MultiplyPlan::new(res, matrix.pattern(), matrix.pattern())?;
            let mut product = plan.run(res, &matrix, &matrix)?;
            product.values_mut().fill(res, f32::NAN)?;
            case.time(|| plan.run_into(res, &matrix, &matrix, &mut product))?;
            is_square(res, case, &product, a.get()?)
        });
    }
}

fn times_dense(res: &Resources, case: &mut Case, host: &HostCsr, dim: usize) -> Outcome<bool> {
    let (cells, cell) = (host.rows() * dim, |at: usize| (at % 1021) as f32 / 1021.0);
    let x = Matrix::from_host(res, &(0..cells).into_par_iter().map(cell).collect::<Vec<_>>(), dim)?;
    let (a, mut y) = (host.upload(res)?, Buffer::filled(res, cells, f32::NAN)?);
    case.items(a.entries()).bytes(host.bytes() + 8 * cells);
    case.time(|| multiply_dense_into(res, 1.0, &a, &x, 0.0, y.view_mut()))?;
    let y = y.to_vec(res)?;
    Ok(host.sampled_rows(CHECKED_ROWS).flat_map(|row| row * dim..(row + 1) * dim).all(|at| {
        let terms = host.row(at / dim).map(|(inner, value)| f64::from(value * cell(inner as usize * dim + at % dim)));
        let sum: f64 = terms.sum();
        (f64::from(y[at]) - sum).abs() <= 1e-4 * sum
    }))
}

/// Also counts the items: the terms that are summed.
fn is_square(res: &Resources, case: &mut Case, product: &Csr<f32>, host: &HostCsr) -> Outcome<bool> {
    case.items(host.columns.par_iter().map(|&inner| host.row(inner as usize).size_hint().0).sum());
    let offsets = product.pattern().offsets().to_vec(res)?;
    host.sampled_rows(CHECKED_ROWS).try_fold(true, |all, row| {
        let mut sums = BTreeMap::new();
        for (inner, left) in host.row(row) {
            host.row(inner as usize).for_each(|(column, right)| *sums.entry(column).or_insert(0.0) += left * right);
        }
        let cells = offsets[row] as usize..offsets[row + 1] as usize;
        let columns = product.pattern().columns().slice(cells.clone()).to_vec(res)?;
        Ok(all && columns.into_iter().zip(product.values().slice(cells).to_vec(res)?).eq(sums))
    })
}
