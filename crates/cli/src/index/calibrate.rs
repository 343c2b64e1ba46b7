//! `warpline calibrate`.

use std::path::PathBuf;

use warpline_ann::SearchParams;
use warpline_io::VectorReader;

use super::file::Locked;
use crate::Result;
use crate::global::Global;
use crate::input::VectorFile;
use crate::job::Job;
use crate::summary::Summary;

/// The search whose recall is reported.
const USUAL_K: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// The index, which is changed in place
    index: PathBuf,
    /// Queries like those that it is to serve, in any format that search reads. A thousand or more are best
    queries: PathBuf,
    /// In a file that has several columns or arrays of vectors, the one to read
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// Pass over queries that are null or not finite
    #[arg(long)]
    skip_invalid: bool,
}

pub fn run(args: &Args, global: &Global) -> Result<Summary> {
    let mut job = Job::start(global)?;
    let reader = args.column.iter().fold(VectorReader::new(), VectorReader::column);
    let queries = VectorFile::read_queries(&args.queries, reader, args.skip_invalid, &mut job)?;
    let (file, index) = Locked::open(&args.index, &mut job)?;
    queries.check_dim(&args.index, index.dim())?;
    let queries = queries.into_queries(&job.res)?;
    job.summary.index(&index);
    job.summary.line("queries", queries.len().to_string()).field("queries", queries.len());

    let hits = job.timed("calibrate", |res| {
        index.recalibrate(res, &queries)?;
        Ok(index.search(res, &queries, &SearchParams::new(USUAL_K))?)
    })?;
    job.summary.method(hits.method());
    if let Some(recall) = index.stats().audited_recall {
        job.summary.line("audited recall", format!("{recall:.4} for k = {USUAL_K}")).field("audited_recall", recall);
    }
    file.save(&index, &mut job)?;
    Ok(job.finish())
}
