//! `warpline export`.

use std::path::{Path, PathBuf};

use warpline_ann::{Element, ElementType, Index, Metric};
use warpline_device::{Resources, f16};
use warpline_io::{
    Cells, Error, FileWriter, List, NpyWriter, RecordsWriter, RowIds, Staged, is_data_name, may_be_text,
};

use super::file;
use crate::Result;
use crate::destination::{self, Kind};
use crate::global::Global;
use crate::job::Job;
use crate::labels::{are_plain, ids_of};
use crate::summary::Summary;
use crate::table::ID_COLUMN;

const VALUES_AT_ONCE: usize = 1 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// The index
    index: PathBuf,
    /// A file for hnswlib, or the vectors as .npy
    #[arg(short, long, value_name = "FILE.hnsw|VECTORS.npy")]
    output: PathBuf,
    /// Write the id of each of those vectors: .npy, .parquet, .csv, .tsv or .txt. Needed unless they are 0, 1, 2...
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,
}

pub fn run(args: &Args, global: &Global) -> Result<Summary> {
    match NpyWriter::new(&args.output) {
        Err(Error::Extension { .. })
            if is_data_name(&args.output) || !may_be_text(&args.output) || args.ids.is_some() =>
        {
            let choices = "use .npy for the vectors and their --ids, or .hnsw for hnswlib";
            Err(format!("{}: an export cannot have this extension; {choices}", args.output.display()).into())
        }
        Err(Error::Extension { .. }) => export_hnswlib(args, global),
        writer => export_vectors(writer?, args, global),
    }
}

fn export_hnswlib(args: &Args, global: &Global) -> Result<Summary> {
    let writer = FileWriter::new(&args.output)?;
    destination::check(writer.destination(), Kind::Hnswlib, &[&args.index])?;
    let (mut job, index) = open(args, global)?;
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

fn export_vectors(writer: NpyWriter, args: &Args, global: &Global) -> Result<Summary> {
    let list = args.ids.as_deref().map(ListWriter::new).transpose()?;
    let outputs = [writer.destination()].into_iter().chain(list.iter().map(ListWriter::destination));
    destination::check_distinct(&Vec::from_iter(outputs), &[&args.index])?;
    destination::check_kind(writer.destination(), Kind::Matrix)?;
    let (mut job, index) = open(args, global)?;
    let (labels, names) = (index.ids(), index.names());
    match &list {
        Some(ListWriter::Array(writer)) => destination::check_kind(writer.destination(), Kind::List)?,
        Some(ListWriter::Column(writer)) => destination::check_kind(writer.destination(), Kind::IdColumn(&names))?,
        None if are_plain(&names) && labels.iter().copied().eq(0..labels.len() as u64) => {}
        None => {
            let cause = format!("the ids of {} are not the numbers of its vectors' rows", args.index.display());
            return Err(format!("{cause}; give --ids FILE, which will list them").into());
        }
    }
    let stage_vectors = match index.element_type() {
        ElementType::F16 => stage_vectors::<f16>,
        ElementType::U8 => stage_vectors::<u8>,
        ElementType::I8 => stage_vectors::<i8>,
        // NumPy has no bf16.
        _ => stage_vectors::<f32>,
    };
    let vectors = job.timed("export", |res| stage_vectors(res, &index, &labels, writer))?;
    let ids = list.map(|list| list.stage(&ids_of(&labels, &names), labels.len())).transpose()?;
    Staged::publish_all(ids.into_iter().chain([vectors]))?;
    Ok(job.finish())
}

fn open(args: &Args, global: &Global) -> Result<(Job, Index)> {
    let mut job = Job::start(global)?;
    let index = job.timed("open", |res| file::open(res, &args.index))?;
    job.summary.index(&index);
    if index.has_text_tags().is_some() {
        job.summary.note("the rows' tags are not exported".into());
    }
    Ok((job, index))
}

fn stage_vectors<T: Element>(res: &Resources, index: &Index, labels: &[u64], writer: NpyWriter) -> Result<Staged>
where
    List: From<Vec<T>>,
{
    let parts = labels.chunks(VALUES_AT_ONCE / index.dim());
    let parts = parts.map(|labels| Ok(index.vectors::<T>(res, labels)?.to_vec(res)?.into()));
    // An empty part gives the array its type, even if it has no rows.
    writer.stage_parts(&[labels.len(), index.dim()], [Ok(Vec::new().into())].into_iter().chain(parts))
}

enum ListWriter {
    Array(NpyWriter),
    Column(RecordsWriter),
}

impl ListWriter {
    fn new(path: &Path) -> Result<Self> {
        match NpyWriter::new(path) {
            Err(Error::Extension { .. }) => RecordsWriter::new(path).map(Self::Column).map_err(|error| match error {
                Error::Extension { .. } => format!("{error}, or .npy").into(),
                _ => error.into(),
            }),
            writer => Ok(Self::Array(writer?)),
        }
    }

    fn destination(&self) -> &Path {
        match self {
            Self::Array(writer) => writer.destination(),
            Self::Column(writer) => writer.destination(),
        }
    }

    fn stage(self, ids: &RowIds, rows: usize) -> warpline_io::Result<Staged> {
        match self {
            Self::Array(writer) => writer.stage_ids(ids),
            Self::Column(writer) => writer.stage(&[(ID_COLUMN, Cells::Ids(ids, &Vec::from_iter(0..rows as u64)))]),
        }
    }
}
