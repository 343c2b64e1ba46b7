//! `warpline merge`.

use std::error::Error as AnyError;
use std::path::PathBuf;

use warpline_ann::{Error, Index, RowMap};
use warpline_io::{FileWriter, IdsWriter};

use super::file::{self, Locked};
use crate::global::Global;
use crate::job::Job;
use crate::summary::Summary;
use crate::{Result, output};

#[derive(clap::Args)]
pub struct Args {
    /// Indexes of one dimension and metric, all with labels or all without
    #[arg(required = true, value_name = "INDEX")]
    indexes: Vec<PathBuf>,
    /// The result, which may be one of them
    #[arg(short, long, value_name = "INDEX")]
    output: PathBuf,
    /// Write where each new row came from: its index, counted from 0, and its number there. .npy, .csv, .tsv or .txt
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
}

pub fn run(args: &Args, global: &Global) -> Result<Summary> {
    let (target, map_writer) = (FileWriter::new(&args.output)?, args.map.as_ref().map(IdsWriter::new).transpose()?);
    let paths = Vec::from_iter(args.indexes.iter().map(PathBuf::as_path));
    if let Some(writer) = &map_writer {
        output::check_distinct(&[writer.destination()], &paths)?;
        output::check_distinct(&[writer.destination(), target.destination()], &[])?;
    }
    let mut job = Job::start(global)?;

    // An index that is there already may be one of the inputs, and must not change between the read and the save.
    let locked = Index::is_index_file(&args.output).then(|| Locked::take(&args.output, &job)).transpose()?;
    let inputs: Vec<Index> = job.timed("open", |res| paths.iter().map(|path| file::open(res, path)).collect())?;
    let (merged, maps) =
        job.timed("merge", |res| Index::merge(res, &Vec::from_iter(&inputs)).map_err(|error| blame(error, args)))?;
    drop(inputs);
    job.summary.index(&merged);
    if !merged.is_labelled() && maps.iter().flat_map(RowMap::iter).any(|(old, new)| old != new) {
        job.summary.note("the rows are numbered anew, in order and from 0; --map FILE lists their old ids".into());
    }

    let origins = (0..).zip(&maps).flat_map(|(input, map)| map.iter().flat_map(move |(old, _)| [input, old]));
    let map_file = map_writer.map(|writer| writer.stage(&Vec::from_iter(origins), 2)).transpose()?;
    locked.map_or_else(|| Locked::take(&args.output, &job), Ok)?.save(&merged, &mut job)?;
    map_file.map(|file| file.publish()).transpose()?;
    Ok(job.finish())
}

fn blame(error: Error, args: &Args) -> Box<dyn AnyError> {
    match error {
        Error::InvalidData { what: "indexes", position, problem, .. } => {
            format!("{}: {problem}", args.indexes[position].display()).into()
        }
        _ => error.into(),
    }
}
