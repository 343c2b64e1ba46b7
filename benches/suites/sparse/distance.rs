//! Distances between documents, preparation included. A few queries are checked against every row.

use std::cell::LazyCell;
use std::path::Path;

use rayon::prelude::*;
use warpline_benches::{Bench, Case, Outcome};
use warpline_sparse::{Buffer, Csr, Metric, NearestParams, Resources, Result, WithinParams};
use warpline_sparse::{group_rows, nearest_rows, pairwise_distances_into, rows_within};

use super::documents::{self, distance};
use super::host::HostCsr;

const METRICS: [Metric; 6] =
    [Metric::Cosine, Metric::Euclidean, Metric::Manhattan, Metric::Canberra, Metric::JensenShannon, Metric::Chebyshev];
/// All their distances take 900 MB.
const MOST_DOCUMENTS: usize = 15_000;
const CHECKED_QUERIES: usize = 6;
const K: usize = 10;
/// The cosine distance within which two documents are near.
const NEAR: f64 = 0.2;

/// Calls `run` with a name, the number of rows, and a way to get the documents: the file's, or else made-up ones.
fn with_documents(
    bench: &Bench,
    file: Option<&Path>,
    most_rows: usize,
    (usual_rows, words): (usize, usize),
    run: impl for<'a> FnOnce(&str, usize, &'a dyn Fn() -> &'a HostCsr),
) {
    let Some(file) = file else {
        let rows = bench.side(usual_rows, 2).max(2 * K);
        let host = LazyCell::new(|| documents::made_up(rows, words));
        return run("made-up documents", rows, &|| &host);
    };
    let name = file.file_stem().unwrap_or_default().to_string_lossy().escape_debug().to_string();
    match documents::read(file, most_rows) {
        Ok(host) => run(&name, host.rows(), &|| &host),
        Err(error) => bench.fail(error),
    }
}

pub fn run(bench: &Bench) {
    let res = bench.res;
    with_documents(bench, bench.options.documents.as_deref(), MOST_DOCUMENTS, (12_000, 45), |name, rows, host| {
        for metric in METRICS {
            bench.measure(&format!("{metric} distances of {name}"), rows, |case| {
                let (host, file) = (host(), bench.scratch(&format!("documents-{rows}.csr")));
                host.write(&file)?;
                case.items(rows * rows).bytes(4 * rows * rows).job(&[&"distances", &file.display(), &metric]);
                let (matrix, mut out) = (host.upload(res)?, Buffer::filled(res, rows * rows, f32::NAN)?);
                case.on_host_clock().time(|| pairwise_distances_into(res, &matrix, &matrix, out.view_mut(), metric))?;
                host.sampled_rows(CHECKED_QUERIES).try_fold(true, |all, query| {
                    let line = out.slice(query * rows..(query + 1) * rows).to_vec(res)?.into_par_iter().enumerate();
                    Ok(all && line.all(|(row, found)| is_close(found, distance(host, query, row, metric), metric)))
                })
            });
        }
    });
}

fn is_close(found: f32, expected: f64, metric: Metric) -> bool {
    (f64::from(found) - expected).abs() <= 1e-4 * if metric == Metric::Cosine { 1.0 } else { expected.max(1e-3) }
}

/// The sparse part of the suite `neighbors`.
pub fn neighbors(bench: &Bench) {
    let (res, within) = (bench.res, &WithinParams::new(Metric::Cosine, NEAR));
    with_documents(bench, bench.options.collection.as_deref(), usize::MAX, (126_000, 18), |name, rows, host| {
        bench.measure(&format!("{K} nearest in {name}"), rows, |case| {
            let (host, params) = (host(), &NearestParams::new(Metric::Cosine, K).skip_self());
            let ids = time_metered(bench, case, host, |res, x| nearest_rows(res, x, x, params))?.ids().to_vec(res)?;
            Ok(host.sampled_rows(CHECKED_QUERIES).all(|query| {
                let gap = |row| if row == query { f64::INFINITY } else { distance(host, query, row, Metric::Cosine) };
                let mut least: Vec<_> = (0..rows).into_par_iter().map(gap).collect();
                least.par_sort_by(f64::total_cmp);
                ids[query * K..][..K].iter().zip(least).all(|(&id, least)| gap(id as usize) - least < 1e-6)
            }))
        });
        bench.measure(&format!("near pairs in {name}"), rows, |case| {
            let pairs = time_metered(bench, case, host(), |res, x| rows_within(res, x, x, within))?;
            let pairs = HostCsr::download(res, &pairs)?;
            Ok(agrees(host(), |query, row, is_near| pairs.row(query).any(|hit| hit.0 as usize == row) == is_near))
        });
        bench.measure(&format!("groups in {name}"), rows, |case| {
            let groups = time_metered(bench, case, host(), |res, x| group_rows(res, x, within))?.to_vec(res)?;
            Ok(agrees(host(), |query, row, is_near| !is_near || groups[query] == groups[row]))
        });
    });
}

/// Times `run`, and notes the peak memory of one more run, with its input.
fn time_metered<R>(
    bench: &Bench,
    case: &mut Case,
    host: &HostCsr,
    run: impl Fn(&Resources, &Csr<f32>) -> Result<R>,
) -> Outcome<R> {
    let metered = bench.metered()?;
    let matrix = host.upload(&metered)?;
    run(&metered, &matrix)?;
    metered.synchronize()?;
    case.note(format!("peak {} MiB", metered.device().peak_bytes() >> 20)).time(|| run(bench.res, &matrix))
}

/// `holds` takes a query, a row, and whether they are near. Pairs at the very edge may go either way.
fn agrees(host: &HostCsr, holds: impl Fn(usize, usize, bool) -> bool + Sync) -> bool {
    host.sampled_rows(CHECKED_QUERIES).all(|query| {
        (0..host.rows()).into_par_iter().all(|row| {
            let gap = distance(host, query, row, Metric::Cosine) - NEAR;
            gap.abs() < 1e-6 || holds(query, row, gap < 0.0)
        })
    })
}
