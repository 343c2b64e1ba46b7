//! Add, its plan, and transpose, on the matrices that `benches/peers/cusparse.cu` and `scipy_sparse.py` get.

mod support;

use rayon::prelude::*;
use support::{HostCsr, is_chosen, report, time};
use warpline_sparse::{AddPlan, Buffer, Csr, Device, Resources, Result, TransposePlan, add, transpose};

fn main() -> Result<()> {
    let res = Resources::new(&Device::from_env()?)?;
    let runs = if res.device().is_gpu() { 11 } else { 3 };
    println!("{}", res.device().name());
    let copy_rate = copy_rate(&res, runs)?;
    let chosen = |name: &str| ["add", "transpose"].map(|operation| is_chosen(&format!("{operation} {name}")));

    if let chosen @ ([true, _] | [_, true]) = chosen("rmat 22") {
        let a = HostCsr::rmat(22, 1);
        if chosen[0] {
            time_add(&res, runs, "rmat 22", &a, &HostCsr::rmat(22, 2), copy_rate)?;
        }
        if chosen[1] {
            time_transpose(&res, runs, "rmat 22", &a)?;
        }
    }
    if let chosen @ ([true, _] | [_, true]) = chosen("stencil 128") {
        let a = HostCsr::stencil(128);
        if chosen[0] {
            time_add(&res, runs, "stencil 128", &a, &a, copy_rate)?;
            // The sum of two equal patterns shares one of them. Here neither covers the other, so its columns are written.
            time_add(&res, runs, "stencil 128, unequal", &without(&a, 0), &without(&a, 1), copy_rate)?;
        }
        if chosen[1] {
            time_transpose(&res, runs, "stencil 128", &a)?;
        }
    }
    Ok(())
}

/// The bytes read and written in a millisecond by a large copy.
fn copy_rate(res: &Resources, runs: usize) -> Result<f64> {
    const BYTES: usize = 1 << 29;
    let (from, mut to) = (Buffer::filled(res, BYTES, 1u8)?, Buffer::filled(res, BYTES, 2u8)?);
    let rate = 2.0 * BYTES as f64 / time(res, runs, || to.view_mut().copy_from(res, from.view()))?;
    println!("copy: {:.0} GB/s", rate / 1e6);
    Ok(rate)
}

/// The matrix without one entry of its first row.
fn without(matrix: &HostCsr, entry: usize) -> HostCsr {
    let offsets = matrix.offsets.iter().map(|offset| offset.saturating_sub(1)).collect();
    let columns = [&matrix.columns[..entry], &matrix.columns[entry + 1..]].concat();
    HostCsr { offsets, columns, values: [&matrix.values[..entry], &matrix.values[entry + 1..]].concat() }
}

fn time_add(res: &Resources, runs: usize, name: &str, a: &HostCsr, b: &HostCsr, copy_rate: f64) -> Result<()> {
    let (on_a, on_b) = (a.upload(res)?, b.upload(res)?);
    let plan = AddPlan::new(res, on_a.pattern(), on_b.pattern())?;
    let mut sum = plan.run(res, 1.0, &on_a, 1.0, &on_b)?;
    let found = download(res, &sum)?;
    assert!((0..a.rows()).into_par_iter().all(|at| {
        let mut terms: Vec<_> = row(a, at).chain(row(b, at)).collect();
        terms.sort_by_key(|term| term.0);
        terms
            .chunk_by(|x, y| x.0 == y.0)
            .map(|same| (same[0].0, same.iter().map(|term| term.1).sum()))
            .eq(row(&found, at))
    }));

    report(&format!("add {name}"), time(res, runs, || add(res, 1.0, &on_a, 1.0, &on_b).map(drop))?);
    let numeric = time(res, runs, || plan.run_into(res, 1.0, &on_a, 1.0, &on_b, &mut sum))?;
    report(&format!("add {name}, numeric"), numeric);
    // Only what any method must move counts: each value of the three matrices once, and nothing of the plan.
    let rate = (size_of::<f32>() * (on_a.entries() + on_b.entries() + sum.entries())) as f64 / numeric;
    println!("  {:.0} GB/s of values, {:.0}% of a copy", rate / 1e6, 100.0 * rate / copy_rate);
    Ok(())
}

fn time_transpose(res: &Resources, runs: usize, name: &str, host: &HostCsr) -> Result<()> {
    let matrix = host.upload(res)?;
    let found = download(res, &transpose(res, &matrix)?)?;
    assert!(found.columns.len() == host.columns.len() && is_within(&found, host));
    report(&format!("transpose {name}"), time(res, runs, || transpose(res, &matrix).map(drop))?);

    let plan = TransposePlan::new(res, matrix.pattern())?;
    let mut out = plan.run(res, &matrix)?;
    assert!(out.values().to_vec(res)? == found.values);
    report(&format!("transpose {name}, numeric"), time(res, runs, || plan.run_into(res, &matrix, &mut out))?);
    Ok(())
}

/// Whether the rows of `transposed` rise, and `matrix` has each of its entries at the mirrored place.
fn is_within(transposed: &HostCsr, matrix: &HostCsr) -> bool {
    let holds = |at: usize, column: u32, value: f32| {
        let (start, end) = (matrix.offsets[at] as usize, matrix.offsets[at + 1] as usize);
        matrix.columns[start..end].binary_search(&column).is_ok_and(|i| matrix.values[start + i] == value)
    };
    (0..transposed.rows()).into_par_iter().all(|at| {
        row(transposed, at).is_sorted_by(|x, y| x.0 < y.0)
            && row(transposed, at).all(|(column, value)| holds(column as usize, at as u32, value))
    })
}

fn row(matrix: &HostCsr, at: usize) -> impl Iterator<Item = (u32, f32)> {
    (matrix.offsets[at] as usize..matrix.offsets[at + 1] as usize).map(|i| (matrix.columns[i], matrix.values[i]))
}

fn download(res: &Resources, matrix: &Csr<f32>) -> Result<HostCsr> {
    let (offsets, columns) = (matrix.pattern().offsets().to_vec(res)?, matrix.pattern().columns().to_vec(res)?);
    Ok(HostCsr { offsets, columns, values: matrix.values().to_vec(res)? })
}
