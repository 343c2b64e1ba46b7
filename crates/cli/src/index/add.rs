//! `warpline add`.

use std::path::PathBuf;

use super::file::Locked;
use crate::Result;
use crate::global::Global;
use crate::input::{Columns, VectorFile};
use crate::job::Job;
use crate::labels::Labels;
use crate::summary::{Summary, count};

#[derive(clap::Args)]
pub struct Args {
    /// The index to change
    index: PathBuf,
    /// The new rows, in any format that search reads
    vectors: PathBuf,
    /// Their ids, if the index has labels. A row that already has one of them is replaced
    #[arg(long, value_name = "IDS", conflicts_with = "id_column")]
    labels: Option<PathBuf>,
    #[command(flatten)]
    columns: Columns,
}

pub fn run(args: &Args, global: &Global) -> Result<Summary> {
    let mut job = Job::start(global)?;
    let vectors = VectorFile::read(&args.vectors, &args.columns.reader(), &mut job.summary)?;
    let (file, index) = Locked::open(&args.index, &mut job)?;
    vectors.check_dim(&args.index, index.dim())?;
    let name = args.index.display();
    match (index.is_labelled(), args.labels.is_some() || vectors.ids().is_some()) {
        (true, false) => {
            return Err(format!("{name} has ids; give the new rows theirs with --labels or --id-column").into());
        }
        (false, true) => {
            return Err(format!("{name} has no labels; give the new rows none, or build it with them").into());
        }
        _ => {}
    }
    let labels = Labels::of(&vectors, args.labels.as_deref(), Some(&index.names()), &mut job.summary)?;

    let added = job.timed("add", |res| vectors.add_to(res, &index, labels))?;
    let (first, rows) = (added.numbers.start, (added.numbers.end - added.numbers.start) as usize);
    let detail = if index.is_labelled() {
        format!("replacing {}", added.replaced)
    } else {
        job.summary.field("first_id", first);
        format!("with ids from {first}")
    };
    job.summary.line("added", format!("{}, {detail}", count(rows, "row", "rows")));
    job.summary.field("added", rows).field("replaced", added.replaced).index(&index);
    file.save(&index, &mut job)?;
    Ok(job.finish())
}
