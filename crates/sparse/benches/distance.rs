//! Times distances between the rows of matrices of word counts, preparation included.
//!
//! `WARPLINE_BENCH_DOCUMENTS` names the matrix for all distances, of which the first 15,000 rows are used, and
//! `WARPLINE_BENCH_NEAREST` the one for neighbours. Without them, it makes up documents of about the same shape.
//! The peers are `cuvs_distances.py` and `sklearn_distances.py` in `benches/peers/`.

#[path = "../tests/common/mod.rs"]
mod common;
#[path = "../tests/distance/oracle.rs"]
mod oracle;
mod support;

use std::error::Error;

use common::Host;
use fastrand::Rng;
use oracle::Pair;
use rayon::prelude::*;
use support::{is_chosen, report, time};
use warpline_io::{Reals, read_sparse};
use warpline_sparse::{
    Buffer, Metric, NearestOptions, Resources, WithinOptions, group_rows, nearest_rows, pairwise_distances_into,
    rows_within,
};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// The queries whose results are checked against the oracle.
const CHECKED_QUERIES: usize = 6;
/// The cosine distance within which two documents are near.
const NEAR: f64 = 0.2;

fn main() -> Outcome {
    let res = common::resources();
    let runs = if res.device().is_gpu() { 7 } else { 1 };
    let mut documents = read_or_make("WARPLINE_BENCH_DOCUMENTS", 12_000, 45)?;
    documents.rows.truncate(15_000);
    for &metric in Metric::ALL {
        let metric = if let Metric::Minkowski(_) = metric { Metric::Minkowski(3.0) } else { metric };
        all_distances(&res, &format!("distances {metric}"), &documents, metric, runs)?;
    }
    // A few rows that are far longer than the rest, and that share most of their columns.
    let skewed = Host::skewed(4000, 200_000, 300_000, 1).canonical();
    all_distances(&res, "long rows euclidean", &skewed, Metric::Euclidean, runs)?;
    let collection = read_or_make("WARPLINE_BENCH_NEAREST", 126_000, 18)?;
    nearest(&limited(&res)?, &collection, runs.min(3))?;
    within(&limited(&res)?, &collection, runs.min(3))?;
    groups(&limited(&res)?, "groups cosine", &collection, runs.min(3))?;
    let copies = Host { rows: vec![documents.rows[0].clone(); 100_000], ..documents };
    groups(&limited(&res)?, "groups of copies", &copies, 1)
}

/// Resources with 2 GiB, and a peak of their own.
fn limited(res: &Resources) -> Outcome<Resources> {
    Ok(Resources::new(&res.device().with_memory_limit(2 << 30))?)
}

fn all_distances(res: &Resources, name: &str, host: &Host<f32>, metric: Metric, runs: usize) -> Outcome {
    if !is_chosen(name) {
        return Ok(());
    }
    let (matrix, rows) = (host.upload::<u32>(res), host.rows.len());
    let mut out = Buffer::filled(res, rows * rows, f32::NAN)?;
    let milliseconds = time(res, runs, || pairwise_distances_into(res, &matrix, &matrix, out.view_mut(), metric))?;
    for query in (0..rows).rev().step_by(rows.div_ceil(CHECKED_QUERIES)) {
        let line = out.slice(query * rows..(query + 1) * rows).to_vec(res)?;
        line.par_iter().enumerate().for_each(|(row, &found)| {
            assert!(pair(host, query, row).allows(metric, found), "{metric} of {query} and {row} is not {found}");
        });
    }
    report(&format!("{name}, {rows} rows"), milliseconds);
    Ok(())
}

fn nearest(res: &Resources, host: &Host<f32>, runs: usize) -> Outcome {
    const K: usize = 10;
    if !is_chosen("nearest cosine") {
        return Ok(());
    }
    let (matrix, rows, mut found) = (host.upload::<u32>(res), host.rows.len(), None);
    let options = NearestOptions::new(Metric::Cosine, K).skip_self();
    let milliseconds =
        time(res, runs, || nearest_rows(res, &matrix, &matrix, &options).map(|hits| found = Some(hits)))?;
    let ids = found.ok_or("nothing ran")?.ids().to_vec(res)?;
    for query in (0..rows).rev().step_by(rows.div_ceil(CHECKED_QUERIES)) {
        let distance = |row| if row == query { f64::INFINITY } else { pair(host, query, row).distance(Metric::Cosine) };
        let mut least: Vec<_> = (0..rows).into_par_iter().map(distance).collect();
        least.par_sort_by(f64::total_cmp);
        let mut hits = ids[query * K..][..K].iter().zip(least);
        assert!(hits.all(|(&id, least)| distance(id as usize) - least < 1e-6), "query {query} missed a nearer row");
    }
    report_with_memory(res, &format!("nearest cosine, {rows} rows"), milliseconds);
    Ok(())
}

fn within(res: &Resources, host: &Host<f32>, runs: usize) -> Outcome {
    if !is_chosen("within cosine") {
        return Ok(());
    }
    let (matrix, mut found) = (host.upload::<u32>(res), None);
    let options = WithinOptions::new(Metric::Cosine, NEAR);
    let milliseconds = time(res, runs, || rows_within(res, &matrix, &matrix, &options).map(|hits| found = Some(hits)))?;
    let found = Host::download(res, &found.ok_or("nothing ran")?);
    check_near_rows(host, |query, row, is_near| found.rows[query].iter().any(|hit| hit.0 == row) == is_near);
    report_with_memory(res, &format!("within cosine, {} pairs", found.triples().count()), milliseconds);
    Ok(())
}

fn groups(res: &Resources, name: &str, host: &Host<f32>, runs: usize) -> Outcome {
    if !is_chosen(name) {
        return Ok(());
    }
    let (matrix, mut found) = (host.upload::<u32>(res), None);
    let options = WithinOptions::new(Metric::Cosine, NEAR);
    let milliseconds = time(res, runs, || group_rows(res, &matrix, &options).map(|groups| found = Some(groups)))?;
    let groups = found.ok_or("nothing ran")?.to_vec(res)?;
    check_near_rows(host, |query, row, is_near| !is_near || groups[query] == groups[row]);
    let count = (0..).zip(&groups).filter(|&(row, &group)| row == group).count();
    report_with_memory(res, &format!("{name}, {count} in {} rows", groups.len()), milliseconds);
    Ok(())
}

/// `agrees` takes a query, a row, and whether the oracle finds them near. Pairs at the very edge may go either way.
fn check_near_rows(host: &Host<f32>, agrees: impl Fn(usize, usize, bool) -> bool + Sync) {
    let rows = host.rows.len();
    for query in (0..rows).rev().step_by(rows.div_ceil(CHECKED_QUERIES)) {
        (0..rows).into_par_iter().for_each(|row| {
            let gap = pair(host, query, row).distance(Metric::Cosine) - NEAR;
            assert!(gap.abs() < 1e-6 || agrees(query, row, gap < 0.0), "rows {query} and {row}");
        });
    }
}

fn report_with_memory(res: &Resources, name: &str, milliseconds: f64) {
    report(&format!("{name}, {} MiB", res.device().peak_bytes() >> 20), milliseconds);
}

fn pair(host: &Host<f32>, query: usize, row: usize) -> Pair {
    Pair::new(&host.rows[query], &host.rows[row], host.column_count)
}

/// The file that `variable` names, or else documents of about `words` words each, drawn by Zipf's law.
fn read_or_make(variable: &str, rows: usize, words: usize) -> Outcome<Host<f32>> {
    let Some(path) = std::env::var_os(variable) else {
        let (mut rng, column_count) = (Rng::with_seed(1), 50_000);
        let mut document = || {
            let words = rng.usize(1..2 * words);
            (0..words).map(|_| ((column_count as f64).powf(rng.f64()) as usize, 1.0)).collect()
        };
        return Ok(Host { rows: (0..rows).map(|_| document()).collect(), column_count }.canonical());
    };
    let file = read_sparse(path)?;
    let Reals::F32(values) = file.values() else { return Err(format!("{variable} must name an .npz of f32").into()) };
    let row = |ends: &[u64]| {
        (ends[0]..ends[1]).map(|at| (file.columns()[at as usize] as usize, values[at as usize])).collect()
    };
    Ok(Host { rows: file.offsets().windows(2).map(row).collect(), column_count: file.column_count() }.canonical())
}
