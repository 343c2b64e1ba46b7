//! `warpline neighbors`.

mod dense;
mod results;
mod sparse;

use std::path::{Path, PathBuf};

use clap::ArgGroup;

use crate::Result;
use crate::columns::Columns;
use crate::global::Global;
use crate::job::Job;
use crate::sparse_file::SparseFile;
use crate::summary::Summary;
use results::Output;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true, group = ArgGroup::new("question").required(true))]
pub struct Args {
    /// A saved index; vectors, in any format that search reads; or a sparse matrix: .mtx, .mtx.gz or .npz
    #[arg(value_name = "INDEX|VECTORS|SPARSE")]
    source: PathBuf,
    /// Find each row's N nearest others
    #[arg(short, value_name = "N", group = "question")]
    k: Option<usize>,
    /// Find all others at this distance or less; for dot, with this product or more
    #[arg(long, value_name = "D", group = "question")]
    within: Option<f64>,
    /// Join those rows into groups, and give each row the id of its group's first
    #[arg(long, conflicts_with = "k")]
    groups: bool,
    /// l2 (the squared distance), cosine, dot or hamming; for a sparse matrix, also any of `sparse distance`
    /// [default: the index's, or l2]
    #[arg(long, value_name = "M")]
    metric: Option<String>,
    /// The power of minkowski, above 0 [default: 2]
    #[arg(long)]
    p: Option<f64>,
    /// The share of the true neighbours to find, above 0 and at most 1 [default: 0.95]
    #[arg(long, value_name = "R", conflicts_with = "exact")]
    recall: Option<f64>,
    /// Compare every pair, and build no graph. Sparse rows always are
    #[arg(long)]
    exact: bool,
    /// Leave out every row but those whose ids this file lists
    #[arg(long, value_name = "IDS")]
    allow: Option<PathBuf>,
    /// Measure recall against exact search: of every row, or of a sample if there are over 46,000
    #[arg(long)]
    check: bool,
    /// Write the result here, and print none: .tsv, .csv, .parquet, or .npz for a matrix of distances, in
    /// which each row lists itself first
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    columns: Columns,
}

impl Args {
    fn inputs(&self) -> Vec<&Path> {
        [&*self.source].into_iter().chain(self.allow.as_deref()).collect()
    }

    /// The output, if it is to be a matrix.
    fn matrix_path(&self) -> Option<&Path> {
        let is_npz = |path: &&Path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz"));
        self.output.as_deref().filter(|path| is_npz(path) && !self.groups)
    }
}

#[derive(Clone, Copy)]
enum Question {
    Nearest(usize),
    Within(f64),
    Groups(f64),
}

pub fn run(args: &Args, global: &Global) -> Result<Summary> {
    let question = match args.within {
        Some(distance) if args.groups => Question::Groups(distance),
        Some(distance) => Question::Within(distance),
        None => Question::Nearest(args.k.unwrap_or_default()),
    };
    args.search_params().check()?;
    let output = Output::new(args)?;
    let mut job = Job::start(global)?;
    job.reading.set_inputs(args.inputs());
    match SparseFile::read(&args.source) {
        Ok(file) => output.write(sparse::answer(file, question, args, &mut job)?, &mut job),
        Err(error) if matches!(error.downcast_ref(), Some(warpline_io::Error::Extension { .. })) => {
            dense::answer(question, args, output, &mut job)
        }
        Err(error) => Err(error),
    }?;
    Ok(job.finish())
}
