//! `warpline cluster`.

use std::path::{Path, PathBuf};

use clap::ArgGroup;
use warpline_ann::{Centres, Clustering, KMeansParams, Metric, kmeans_in_chunks};
use warpline_io::{DistancesWriter, Error, List, NpyWriter, RowIds, Staged, VectorReader};

use crate::Result;
use crate::columns::Columns;
use crate::destination::{self, Kind};
use crate::global::Global;
use crate::input::VectorFile;
use crate::job::Job;
use crate::summary::{Summary, count};
use crate::table::Table;

#[derive(clap::Args)]
#[command(group = ArgGroup::new("question").required(true))]
pub struct Args {
    /// The vectors, in any format that search reads
    vectors: PathBuf,
    /// Find N clusters
    #[arg(short, value_name = "N", group = "question")]
    k: Option<usize>,
    /// Find none, but give each row the nearest of these centres
    #[arg(long, value_name = "CENTRES", group = "question", conflicts_with_all = ["centres", "seed", "max_rounds"])]
    predict: Option<PathBuf>,
    /// Write each row's cluster here, and print none: .npy, or a table of id and cluster as .tsv, .csv or .parquet
    #[arg(short, long, value_name = "LABELS")]
    output: Option<PathBuf>,
    /// Write the centres here: .npy, .fbin, .fvecs, .csv or .tsv
    #[arg(long, alias = "centers", value_name = "FILE")]
    centres: Option<PathBuf>,
    /// l2 or cosine
    #[arg(long, value_name = "M", default_value_t = Metric::L2)]
    metric: Metric,
    /// Draw other first centres
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// End after N rounds, even if the centres still move [default: 300]
    #[arg(long, value_name = "N")]
    max_rounds: Option<usize>,
    #[command(flatten)]
    columns: Columns,
}

pub fn run(args: &Args, global: &Global) -> Result<Summary> {
    let params = KMeansParams::new(args.k.unwrap_or(1)).metric(args.metric).seed(args.seed);
    let params = args.max_rounds.into_iter().fold(params, KMeansParams::max_rounds);
    params.check()?;
    let inputs = Vec::from_iter([&*args.vectors].into_iter().chain(args.predict.as_deref()));
    let output = Output::new(args.output.as_deref())?;
    let centres_writer = args.centres.as_deref().map(DistancesWriter::for_vectors).transpose()?;
    let centres_output = centres_writer.as_ref().map(|writer| (writer.destination(), Kind::Matrix));
    let outputs = Vec::from_iter(output.destination().into_iter().chain(centres_output));
    destination::check_distinct(&Vec::from_iter(outputs.iter().map(|output| output.0)), &inputs)?;
    outputs.into_iter().try_for_each(|(path, kind)| destination::check_kind(path, kind))?;

    let mut job = Job::start(global)?;
    job.reading.set_inputs(inputs);
    let vectors = VectorFile::read(&args.vectors, &args.columns, &mut job)?;
    let (dim, file_rows, rows) = (vectors.dim(), vectors.rows_in_file(), Vec::from_iter(vectors.row_numbers()));
    let (ids, element) = (vectors.ids().cloned(), vectors.element()?);
    let read = |take: &mut dyn FnMut(&[u8]) -> _| vectors.read_chunks(take);
    let found = match &args.predict {
        Some(path) => {
            let stored = VectorFile::read_queries(path, VectorReader::new(), false, &mut job)?;
            stored.check_dim(&args.vectors, dim)?;
            let centres = stored.with_matrix(&job.res, |stored| Centres::new(&job.res, stored, args.metric))?;
            job.timed("predict", |res| centres.predict_in_chunks(res, element, rows.len(), dim, read))
        }
        None => job.timed("cluster", |res| kmeans_in_chunks(res, element, rows.len(), dim, &params, read)),
    }
    .map_err(vectors.blame())?;
    drop(vectors);
    let (labels, centres) = (found.labels.to_vec(&job.res)?, found.centres.matrix());
    describe(&found, &labels, &mut job.summary);

    job.end_progress();
    let centres = match centres_writer {
        Some(writer) => Some(writer.stage(&centres.to_vec(&job.res)?, dim)?),
        None => None,
    };
    let labels = match output {
        Output::Array(writer) => {
            // A skipped row keeps its place.
            let mut all = vec![-1; file_rows];
            rows.iter().zip(labels).for_each(|(&row, label)| all[row] = label.into());
            Some(writer.stage(&List::I64(all))?)
        }
        Output::Table(table) => {
            let ids = ids.unwrap_or_else(|| RowIds::Integers(rows.iter().map(|&row| row as i128).collect()));
            table.write_clusters(&ids, &labels)?
        }
    };
    Staged::publish_all(centres.into_iter().chain(labels))?;
    Ok(job.finish())
}

fn describe(found: &Clustering, labels: &[u32], summary: &mut Summary) {
    let (centres, metric) = (found.centres.matrix(), found.centres.metric());
    let (clusters, dim, mut sizes) = (centres.rows(), centres.dim(), vec![0usize; centres.rows()]);
    labels.iter().for_each(|&label| sizes[label as usize] += 1);
    sizes.sort_unstable();
    summary.line("vectors", format!("{} of {dim}, {metric}", labels.len()));
    summary.line("clusters", format!("{clusters}, of {} to {}", sizes[0], count(sizes[clusters - 1], "row", "rows")));
    summary.line("inertia", format!("{:?} after {}", found.inertia as f32, count(found.rounds, "round", "rounds")));
    summary.field("rows", labels.len()).field("dim", dim).field("metric", metric.to_string());
    summary.field("clusters", clusters).field("inertia", found.inertia).field("rounds", found.rounds);
    if sizes[0] == 0 && found.rounds > 0 {
        summary.note("some clusters are empty, as there are fewer distinct rows than clusters".into());
    }
}

enum Output {
    Array(NpyWriter),
    Table(Table),
}

impl Output {
    fn new(path: Option<&Path>) -> Result<Self> {
        match path.map(NpyWriter::new) {
            None | Some(Err(Error::Extension { .. })) => {
                Table::new(path).map(Self::Table).map_err(|error| match error {
                    Error::Extension { .. } => format!("{error}, or .npy").into(),
                    _ => error.into(),
                })
            }
            Some(writer) => Ok(Self::Array(writer?)),
        }
    }

    fn destination(&self) -> Option<(&Path, Kind<'static>)> {
        match self {
            Self::Array(writer) => Some((writer.destination(), Kind::List)),
            Self::Table(table) => table.destination().map(|path| (path, Kind::Results)),
        }
    }
}
