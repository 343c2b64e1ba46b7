//! `warpline search`. Everything that can be checked is checked before the build, which is the slow part.

mod args;
mod results;
mod truth;

use std::path::PathBuf;

pub use args::Args;

use crate::Result;
use crate::global::Global;
use crate::id_list::IdList;
use crate::input::VectorFile;
use crate::job::Job;
use crate::source::Source;
use crate::summary::{Summary, count};
use results::Outputs;
use truth::Truth;

pub fn run(args: &Args, global: &Global) -> Result<Summary> {
    args.search_params(args.k.min(1)).check()?;
    let outputs = Outputs::new(args)?;
    let mut job = Job::start(global)?;

    job.reading.set_inputs([&args.source, &args.queries].into_iter().chain(&args.allow).map(PathBuf::as_path));
    let queries = VectorFile::read_queries(&args.queries, &args.columns.query_reader(), &mut job)?;
    let source = Source::read(&args.source, &args.columns, args.metric, &mut job)?;
    let allowed = source.with_names(|names| {
        outputs.check_holds(names)?;
        args.allow.as_deref().map(|path| IdList::read(path, names, &mut job)).transpose()
    })?;
    queries.check_dim(&args.source, source.dim())?;
    let query_count = queries.rows();
    // Ranks past the last row are all missing, so they take no memory on the device.
    let k = args.k.min(source.rows().max(1));
    let mut params = args.search_params(k);
    params.check()?;
    outputs.check_size(query_count, source.rows())?;
    let truth = args.truth.as_deref().map(|path| Truth::read(path, query_count, &source, k, &mut job.summary));
    let (truth, queries) = (truth.transpose()?, queries.into_queries(&job.res)?);

    let index = source.into_index(query_count, &params, &mut job)?;
    if let Some(allowed) = allowed {
        let filter = index.allow_ids(&job.res, &allowed.labels)?;
        job.summary.line("allowed", count(filter.allowed(), "row", "rows")).field("allowed", filter.allowed());
        allowed.note_unknown(filter.unknown(), &mut job.summary);
        params = params.filter(&filter);
    }

    let asked = format!("{query_count}, k = {}", args.k);
    job.summary.line("queries", asked).field("queries", query_count).field("k", args.k);
    let hits = job.timed("search", |res| Ok(index.search(res, &queries, &params)?))?;
    job.summary.method(hits.method());

    job.stage("checking");
    if let Some(truth) = truth {
        truth.measure(&job.res, &index, &queries, &hits, &mut job.summary)?;
    } else if args.check {
        let recall = hits.recall(&job.res, &index.search(&job.res, &queries, &params.exact())?)?;
        job.summary.recall(recall, "exact search");
    }

    job.end_progress();
    outputs.write(&job.res, &hits, &index, &mut job.summary)?;
    Ok(job.finish())
}
