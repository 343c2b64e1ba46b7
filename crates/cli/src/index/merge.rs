//! `warpline merge`.

use std::error::Error as AnyError;
use std::path::PathBuf;

use warpline_ann::{Error, Index, IndexFile, Names, RowMap};
use warpline_io::{FileWriter, Ids, IdsWriter};

use super::file::{self, Locked};
use crate::Result;
use crate::destination::{self, Kind};
use crate::global::Global;
use crate::job::Job;
use crate::summary::Summary;

#[derive(clap::Args)]
pub struct Args {
    /// Indexes of one dimension and metric, all with labels or all without
    #[arg(required = true, value_name = "INDEX")]
    indexes: Vec<PathBuf>,
    /// The result, which may be one of them
    #[arg(short, long, value_name = "INDEX")]
    output: PathBuf,
    /// Write where each new row came from: its index, counted from 0, and its number there. .npy, .csv, .tsv or .txt.
    /// Several indexes without labels need it, as their rows are numbered anew
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
}

pub fn run(args: &Args, global: &Global) -> Result<Summary> {
    let paths = Vec::from_iter(args.indexes.iter().map(PathBuf::as_path));
    let map_writer = args.map.as_ref().map(IdsWriter::new).transpose()?;
    if let Some(writer) = &map_writer {
        if !IndexFile::check_folder(&args.output).unwrap_or(true) {
            destination::check_distinct(&[writer.destination(), FileWriter::new(&args.output)?.destination()], &[])?;
        }
        destination::check(writer.destination(), Kind::Ids(&Names::default(), 2), &paths)?;
    }
    file::check_output(&args.output, &[])?;
    let mut job = Job::start(global)?;

    // An index that is there already may be one of the inputs, and must not change between the read and the save.
    let locked = Index::is_index_file(&args.output).then(|| Locked::take(&args.output, &job)).transpose()?;
    let inputs: Vec<Index> = job.timed("open", |res| paths.iter().map(|path| file::open(res, path)).collect())?;
    if inputs.len() > 1 && !inputs.iter().any(Index::is_labelled) {
        let Some(map) = &args.map else {
            let cause = "these indexes have no labels, so merging them numbers their rows anew";
            return Err(format!("{cause}; give --map FILE, which will list each row's old id").into());
        };
        job.summary.note(format!("the rows are numbered anew, from 0; {} lists their old ids", map.display()));
    }
    let (merged, maps) =
        job.timed("merge", |res| Index::merge(res, &Vec::from_iter(&inputs)).map_err(|error| blame(error, args)))?;
    drop(inputs);
    job.summary.index(&merged);

    let map_file = map_writer.map(|writer| writer.stage(&origins(&maps), 2)).transpose()?;
    locked.map_or_else(|| Locked::take(&args.output, &job), Ok)?.save_with(map_file, &merged, &mut job)?;
    Ok(job.finish())
}

/// For each new number, the index that its row came from and its number there. One that names no row has neither.
fn origins(maps: &[RowMap]) -> Vec<u64> {
    let mut origins = Vec::new();
    for (input, (old, new)) in (0..).zip(maps).flat_map(|(input, map)| map.iter().map(move |row| (input, row))) {
        origins.resize(2 * new as usize, Ids::MISSING);
        origins.extend([input, old]);
    }
    origins
}

fn blame(error: Error, args: &Args) -> Box<dyn AnyError> {
    match error {
        Error::InvalidData { what: "indexes", position, problem, .. } => {
            format!("{}: {problem}", args.indexes[position].display()).into()
        }
        _ => error.into(),
    }
}
