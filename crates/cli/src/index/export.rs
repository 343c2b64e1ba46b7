//! `warpline export`.

use std::path::PathBuf;

use warpline_ann::Metric;
use warpline_io::FileWriter;

use super::file;
use crate::global::Global;
use crate::job::Job;
use crate::labels::are_plain;
use crate::summary::Summary;
use crate::{Result, output};

#[derive(clap::Args)]
pub struct Args {
    /// The index
    index: PathBuf,
    /// The file for hnswlib
    #[arg(short, long, value_name = "FILE.hnsw")]
    output: PathBuf,
}

pub fn run(args: &Args, global: &Global) -> Result<Summary> {
    let writer = FileWriter::new(&args.output)?;
    output::check_distinct(&[writer.destination()], &[&args.index])?;
    let mut job = Job::start(global)?;
    let index = job.timed("open", |res| file::open(res, &args.index))?;
    job.summary.index(&index);
    let staged = job.timed("export", |res| {
        writer.stage(|out| index.export_hnswlib(res, out).map_err(|error| file::blame("write", &args.output, error)))
    })?;
    staged.publish()?;

    if !are_plain(&index.names()) {
        let way_back = "the tensors `names.*` of the index file lead back to them";
        job.summary
            .note(format!("hnswlib's labels are unsigned, so text or negative ids are hashes there; {way_back}"));
    }
    // The file says neither, and hnswlib gives wrong answers in silence if they are wrong.
    let space = match index.metric() {
        Metric::Cosine => "cosine",
        Metric::Dot => "ip",
        _ => "l2",
    };
    job.summary.line("load with", format!("hnswlib.Index(space='{space}', dim={})", index.dim())).field("space", space);
    Ok(job.finish())
}
