//! Products with a vector, with 32 dense columns, and of a matrix with itself. `rmat 18` needs 12 GiB, and must be named.

mod support;

use std::collections::BTreeMap;

use rayon::prelude::*;
use support::{HostCsr, is_chosen, report, time};
use warpline_sparse::{Buffer, Device, Matrix, MultiplyPlan, Resources, Result, multiply, multiply_dense_into};

fn main() -> Result<()> {
    let res = Resources::new(&Device::from_env()?)?;
    let runs = if res.device().is_gpu() { 11 } else { 3 };
    for (name, make) in [("rmat 22", (|| HostCsr::rmat(22, 1)) as fn() -> _), ("stencil 128", || HostCsr::stencil(128))]
    {
        let mut a = None;
        for (kind, dim) in [("vector", 1), ("dense", 32)] {
            let name = format!("times {kind} {name}");
            if is_chosen(&name) {
                times_dense(&res, &name, a.get_or_insert_with(make), dim, runs)?;
            }
        }
    }
    for (name, make) in [("rmat 16", (|| HostCsr::rmat(16, 1)) as fn() -> _), ("stencil 96", || HostCsr::stencil(96))] {
        if is_chosen(&format!("square {name}")) {
            square(&res, name, &make(), runs / 2)?;
        }
    }
    if std::env::args().any(|argument| argument == "square rmat 18") {
        square(&res, "rmat 18", &HostCsr::rmat(18, 1), 1)?;
    }
    Ok(())
}

fn entries(matrix: &HostCsr, row: usize) -> impl Iterator<Item = (usize, f32)> {
    let entries = matrix.offsets[row] as usize..matrix.offsets[row + 1] as usize;
    entries.map(|entry| (matrix.columns[entry] as usize, matrix.values[entry]))
}

fn times_dense(res: &Resources, name: &str, host: &HostCsr, dim: usize, runs: usize) -> Result<()> {
    let cell = |at: usize| (at % 1021) as f32 / 1021.0;
    let x = Matrix::from_host(res, &(0..host.rows() * dim).into_par_iter().map(cell).collect::<Vec<_>>(), dim)?;
    let (a, mut y) = (host.upload(res)?, Buffer::filled(res, host.rows() * dim, f32::NAN)?);
    let milliseconds = time(res, runs, || multiply_dense_into(res, 1.0, &a, &x, 0.0, y.view_mut()))?;
    for row in (0..host.rows()).step_by(host.rows() / 200 + 1) {
        for (column, found) in y.slice(row * dim..(row + 1) * dim).to_vec(res)?.into_iter().enumerate().step_by(7) {
            let sum: f64 = entries(host, row).map(|(inner, value)| f64::from(value * cell(inner * dim + column))).sum();
            assert!((f64::from(found) - sum).abs() <= 1e-4 * sum, "row {row} has {found}, not {sum}");
        }
    }
    report(name, milliseconds);
    Ok(())
}

fn square(res: &Resources, name: &str, host: &HostCsr, runs: usize) -> Result<()> {
    let a = host.upload(res)?;
    let whole = time(res, runs, || multiply(res, &a, &a).map(drop))?;
    let plan = MultiplyPlan::new(res, a.pattern(), a.pattern())?;
    let mut product = plan.run(res, &a, &a)?;
    let numeric = time(res, runs, || plan.run_into(res, &a, &a, &mut product))?;
    drop(product);

    let product = multiply(res, &a, &a)?;
    let offsets = product.pattern().offsets().to_vec(res)?;
    for row in (0..host.rows()).step_by(host.rows() / 100 + 1) {
        let mut sums = BTreeMap::new();
        for (inner, left) in entries(host, row) {
            entries(host, inner).for_each(|(column, right)| *sums.entry(column as u32).or_insert(0.0) += left * right);
        }
        let cells = offsets[row] as usize..offsets[row + 1] as usize;
        let columns = product.pattern().columns().slice(cells.clone()).to_vec(res)?;
        assert!(columns.into_iter().zip(product.values().slice(cells).to_vec(res)?).eq(sums), "row {row}");
    }
    report(&format!("square {name}"), whole);
    report(&format!("square {name}, numeric phase"), numeric);
    Ok(())
}
