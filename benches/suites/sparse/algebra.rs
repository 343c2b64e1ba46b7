//! Add and transpose, in one call and by a plan. One call's time includes freeing its result, as the peers' does.

use rayon::prelude::*;
use warpline_benches::{Bench, Case, Outcome};
use warpline_sparse::{AddPlan, Csr, Resources, TransposePlan, add, transpose};

use super::host::HostCsr;
use super::matrices::Input;

pub fn run(bench: &Bench) {
    let (res, stencil) = (bench.res, Input::stencil(bench, 128));
    for (a, b) in [(&Input::rmat(bench, 22, 1), &Input::rmat(bench, 22, 2)), (&stencil, &stencil)] {
        let (name, rows) = (a.name, a.rows);
        bench.measure(&format!("add {name}"), rows, |case| {
            time_add(res, case.job(&[&"add", &a.file.display(), &b.file.display()]), a.get()?, b.get()?)
        });
        bench.measure(&format!("add {name} by a plan"), rows, |case| time_add_plan(res, case, a.get()?, b.get()?));
        bench.measure(&format!("transpose {name}"), rows, |case| {
            let (host, matrix) = (a.get()?, a.get()?.upload(res)?);
            case.items(matrix.entries()).bytes(2 * host.bytes()).job(&[&"transpose", &a.file.display()]);
            case.time(|| transpose(res, &matrix).map(drop))?;
            is_transpose(res, &transpose(res, &matrix)?, host)
        });
        bench.measure(&format!("transpose {name} by a plan"), rows, |case| {
            let matrix = a.get()?.upload(res)?;
            let plan = TransposePlan::new(res, matrix.pattern())?;
            let mut out = plan.run(res, &matrix)?;
            out.values_mut().fill(res, f32::NAN)?;
            case.items(matrix.entries()).bytes(8 * matrix.entries()).time(|| plan.run_into(res, &matrix, &mut out))?;
            is_transpose(res, &out, a.get()?)
        });
    }
    // The sum of two equal patterns shares one of them. Here neither covers the other, so its columns are written.
    bench.measure("add stencil, patterns that differ", stencil.rows, |case| {
        time_add(res, case, &without(stencil.get()?, 0), &without(stencil.get()?, 1))
    });
}

/// The matrix without one column of its first row.
fn without(matrix: &HostCsr, column: u32) -> HostCsr {
    let row = |at| matrix.row(at).filter(move |entry| (at, entry.0) != (0, column));
    HostCsr::from_rows((0..matrix.rows()).map(row), matrix.column_count)
}

fn time_add(res: &Resources, case: &mut Case, a: &HostCsr, b: &HostCsr) -> Outcome<bool> {
    let (on_a, on_b) = (a.upload(res)?, b.upload(res)?);
    case.items(on_a.entries() + on_b.entries()).time(|| add(res, 1.0, &on_a, 1.0, &on_b).map(drop))?;
    is_sum(res, &add(res, 1.0, &on_a, 1.0, &on_b)?, a, b)
}

fn time_add_plan(res: &Resources, case: &mut Case, a: &HostCsr, b: &HostCsr) -> Outcome<bool> {
    let (on_a, on_b) = (a.upload(res)?, b.upload(res)?);
    let plan = AddPlan::new(res, on_a.pattern(), on_b.pattern())?;
    let (mut sum, entries) = (plan.run(res, 0.0, &on_a, 0.0, &on_b)?, on_a.entries() + on_b.entries());
    // Only what any method must move counts: each value of the three matrices once, and nothing of the plan.
    case.items(entries).bytes(4 * (entries + sum.entries()));
    case.time(|| plan.run_into(res, 1.0, &on_a, 1.0, &on_b, &mut sum))?;
    is_sum(res, &sum, a, b)
}

fn is_sum(res: &Resources, sum: &Csr<f32>, a: &HostCsr, b: &HostCsr) -> Outcome<bool> {
    let sum = HostCsr::download(res, sum)?;
    Ok((0..a.rows()).into_par_iter().all(|at| {
        let mut terms = Vec::from_iter(a.row(at).chain(b.row(at)));
        terms.sort_by_key(|term| term.0);
        terms.chunk_by(|x, y| x.0 == y.0).map(|same| (same[0].0, same.iter().map(|term| term.1).sum())).eq(sum.row(at))
    }))
}

/// Whether the rows of `found` rise, and `matrix` has each of its entries at the mirrored place, and no others.
fn is_transpose(res: &Resources, found: &Csr<f32>, matrix: &HostCsr) -> Outcome<bool> {
    let holds = |at: usize, column: u32, value: f32| {
        let (start, end) = (matrix.offsets[at] as usize, matrix.offsets[at + 1] as usize);
        matrix.columns[start..end].binary_search(&column).is_ok_and(|i| matrix.values[start + i] == value)
    };
    let found = HostCsr::download(res, found)?;
    let is_mirrored = |at: usize| {
        found.row(at).is_sorted_by(|x, y| x.0 < y.0) && found.row(at).all(|(row, x)| holds(row as usize, at as u32, x))
    };
    Ok(found.values.len() == matrix.values.len() && (0..found.rows()).into_par_iter().all(is_mirrored))
}
