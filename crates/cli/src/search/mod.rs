//! `warpline search`. Everything that can be checked is checked before the build, which is the slow part.

mod args;
mod promise;
mod results;
mod truth;

use std::time::{Duration, Instant};

use warpline_ann::{Method, SearchParams};
use warpline_device::Resources;

pub use args::Args;

use crate::Result;
use crate::global::Global;
use crate::input::VectorFile;
use crate::progress::Bar;
use crate::summary::{Summary, count};
use results::Outputs;
use truth::Truth;

pub fn run(args: &Args, global: &Global) -> Result<Summary> {
    args.search_params(args.k.min(1)).check()?;
    let outputs = Outputs::new(args)?;
    let device = global.open_device()?;
    let mut summary = Summary::new(&device, global.reason(&device));
    let bar = Bar::new(global.quiet);
    let res = Resources::new(&device)?.with_progress(bar.callback());

    bar.stage("reading");
    let queries = VectorFile::read(&args.queries, &mut summary)?;
    let vectors = VectorFile::read(&args.vectors, &mut summary)?;
    queries.check_same_dim(&vectors)?;
    let (rows, dim, query_count) = (vectors.rows(), vectors.dim(), queries.rows());
    // Ranks past the last row are all missing, so they take no memory on the device.
    let k = args.k.min(rows.max(1));
    args.search_params(k).check()?;
    outputs.check_size(query_count, rows)?;
    let truth = args.truth.as_deref().map(|path| Truth::read(path, query_count, rows, k, &mut summary)).transpose()?;
    let queries = queries.into_queries(&res)?;

    bar.stage("building");
    let (index, build_time) = timed(&res, || {
        let index = vectors.into_index(&res, &args.build_params())?;
        if let Some(recall) = args.promised_recall() {
            promise::keep(&res, &index, &queries, k, recall, &mut summary)?;
        }
        Ok(index)
    })?;
    let built = format!("{} of dimension {dim}, {}", count(rows, "vector", "vectors"), args.metric);
    summary.line("build", format!("{built}, in {build_time:.2?}")).field("build_seconds", build_time.as_secs_f64());
    summary.field("rows", rows).field("dim", dim).field("metric", args.metric.to_string());

    bar.stage("searching");
    let (hits, search_time) = timed(&res, || Ok(index.search(&res, &queries, &args.search_params(k))?))?;
    let searched = format!("{}, k = {}, in {search_time:.2?}", count(query_count, "query", "queries"), args.k);
    summary.line("search", searched).field("search_seconds", search_time.as_secs_f64());
    summary.field("queries", query_count).field("k", args.k);
    match hits.method() {
        Method::Graph { beam, .. } => {
            summary.line("method", format!("graph, beam {beam}")).field("method", "graph").field("beam", beam)
        }
        _ => summary.line("method", "exact").field("method", "exact"),
    };

    bar.stage("checking");
    if let Some(truth) = truth {
        truth.measure(&res, &index, &queries, &hits, args.metric, &mut summary)?;
    } else if args.check {
        let recall = hits.recall(&res, &index.search(&res, &queries, &SearchParams::new(k).exact())?)?;
        summary.line("recall", format!("{recall:.4} against exact search")).field("recall", recall);
    }
    summary.peak_memory(&device);

    drop(bar);
    outputs.write(&res, &hits, &mut summary)?;
    Ok(summary)
}

/// Times `work` until the device has finished it.
fn timed<T>(res: &Resources, work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
    res.synchronize()?;
    let start = Instant::now();
    let value = work()?;
    res.synchronize()?;
    Ok((value, start.elapsed()))
}
