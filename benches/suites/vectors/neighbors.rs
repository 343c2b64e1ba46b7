//! Questions about a whole collection, by L2 whatever the set's metric. Each time includes the build.

use warpline_ann::{BuildParams, Index, Matrix, Metric, SearchParams, WithinParams};
use warpline_benches::{Bench, Case, Outcome};

use super::set::{Data, Set};
use super::{USUAL_RECALL, holds};

const NEIGHBORS: usize = 15;
/// The first rows, on which recall is counted by id, as `cuvs_search.py` counts it.
const CHECKED_ROWS: usize = 5000;
/// One near-copy is planted for this many rows: 50,000 in a million.
const ROWS_PER_COPY: f64 = 19.7;
/// A copy's squared distance from its row, and the one within which rows are joined, as shares of the squared length.
const NOISE: f32 = 0.02;
const WITHIN: f32 = 0.04;

pub fn run(bench: &Bench) {
    for set in Set::each(bench) {
        set.measure(&format!("{NEIGHBORS} nearest of every row"), nearest);
        set.measure("groups", groups);
    }
    crate::sparse::neighbors(bench);
}

fn build_params() -> BuildParams {
    BuildParams::new(Metric::L2)
}

fn nearest(case: &mut Case, data: &Data) -> Outcome<bool> {
    let (res, checked) = (data.res, data.file.matrix(data.res, 0..CHECKED_ROWS.min(data.base.rows()))?);
    let exact = data.build(&build_params().exact_only())?;
    let truth = exact.search(res, &checked, &SearchParams::new(NEIGHBORS + 1))?.ids().to_vec(res)?;
    case.job(&[&"neighbors", &data.folder.display()]);
    let graph = case.time(|| data.build(&build_params())?.neighbors(res, &SearchParams::new(NEIGHBORS)))?;
    let found = graph.csr().pattern().columns().to_vec(res)?;
    let rows = (0..).zip(truth.chunks(NEIGHBORS + 1)).zip(found.chunks(NEIGHBORS));
    let matched = rows.map(|((row, truth), found)| {
        let others = truth.iter().filter(|&&id| id != row).take(NEIGHBORS);
        others.filter(|&&id| found.contains(&(id as u32))).count()
    });
    let recall = matched.sum::<usize>() as f64 / (checked.rows() * NEIGHBORS) as f64;
    case.recall(recall).note(format!("{:?}", graph.method()));
    Ok(holds(recall, USUAL_RECALL, checked.rows()))
}

/// Plants near-copies of random rows after the rest. The graph must join no rows that exact search keeps apart.
fn groups(case: &mut Case, data: &Data) -> Outcome<bool> {
    let (res, rows, dim) = (data.res, data.base.rows(), data.base.dim());
    let (mut values, mut rng) = (data.file.floats(0..rows)?, fastrand::Rng::with_seed(1));
    let square = values[..dim].iter().map(|value| value * value).sum::<f32>();
    let spread = (12.0 * NOISE * square / dim as f32).sqrt();
    let sources = Vec::from_iter((0..(rows as f64 / ROWS_PER_COPY) as usize).map(|_| rng.usize(..rows)));
    for at in sources.iter().flat_map(|source| source * dim..(source + 1) * dim) {
        values.push(values[at] + spread * (rng.f32() - 0.5));
    }
    let (planted, within) = (Matrix::from_host(res, &values, dim)?, WithinParams::new(WITHIN * square));
    let groups = case.time(|| Index::build(res, &planted, &build_params())?.groups(res, &within))?;
    let exact = Index::build(res, &planted, &build_params().exact_only())?.groups(res, &within.exact())?;
    let (firsts, exact) = (groups.firsts(), exact.firsts());
    let found =
        |firsts: &[u32]| sources.iter().zip(&firsts[rows..]).filter(|&(&row, &first)| firsts[row] == first).count();
    case.note(format!("{} of {} near-copies found", found(firsts), sources.len()));
    let joins_rightly = firsts.iter().zip(exact).all(|(&first, &own)| exact[first as usize] == own);
    Ok(joins_rightly && holds(found(firsts) as f64 / found(exact) as f64, USUAL_RECALL, sources.len()))
}
