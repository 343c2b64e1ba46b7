//! `warpline build`.

use std::path::PathBuf;

use warpline_ann::{BuildParams, ElementType, Metric};

use super::file::{self, Locked};
use crate::Result;
use crate::columns::Columns;
use crate::global::Global;
use crate::input::VectorFile;
use crate::job::Job;
use crate::labels::Labels;
use crate::summary::Summary;
use crate::tags::TagSource;

#[derive(clap::Args)]
pub struct Args {
    /// The vectors, in any format that search reads
    vectors: PathBuf,
    /// The index: one file, or a folder if it ends in a slash
    #[arg(short, long, value_name = "INDEX")]
    output: PathBuf,
    /// l2 (the squared distance), cosine (1 - cos), dot (the product, largest first) or hamming (of bits packed into u8)
    #[arg(long, value_name = "M", default_value_t = Metric::L2)]
    metric: Metric,
    /// The edges for each row, from 2 to 128 [default: 32, or on a GPU 64 if the data needs it]
    #[arg(long, value_name = "N")]
    degree: Option<usize>,
    /// Keep the vectors as f32, f16, bf16, u8 or i8; f16 halves the memory of f32 [default: their own type]
    #[arg(long, value_name = "TYPE")]
    store: Option<ElementType>,
    /// A different id for each row, in place of its number: text with one a line, .npy, Parquet or Arrow
    #[arg(long, value_name = "IDS", conflicts_with = "id_column")]
    labels: Option<PathBuf>,
    #[command(flatten)]
    tags: TagSource,
    #[command(flatten)]
    columns: Columns,
}

pub fn run(args: &Args, global: &Global) -> Result<Summary> {
    let params = args.degree.into_iter().fold(BuildParams::new(args.metric), BuildParams::degree);
    params.check(0, 1)?;
    let inputs =
        Vec::from_iter([&args.vectors].into_iter().chain(&args.labels).chain(&args.tags.tags).map(PathBuf::as_path));
    file::check_output(&args.output, &inputs)?;
    let mut job = Job::start(global)?;

    job.reading.set_inputs(inputs);
    let mut vectors = VectorFile::read(&args.vectors, &args.columns, &mut job)?;
    let labels = Labels::of(&mut vectors, args.labels.as_deref(), None, &mut job)?;
    let tags = args.tags.read(&vectors, None, &mut job)?.map(|tags| tags.of(&vectors));
    let index = job.timed("build", |res| vectors.into_index(res, &params, args.store, labels))?;
    tags.map(|tags| index.set_tags(&job.res, &tags)).transpose()?;
    job.summary.index(&index);
    Locked::take(&args.output, &job)?.save(&index, &mut job)?;
    Ok(job.finish())
}
