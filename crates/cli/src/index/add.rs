//! `warpline add`.

use std::path::PathBuf;

use super::file::Locked;
use crate::Result;
use crate::global::Global;
use crate::id_list::IdList;
use crate::input::VectorFile;
use crate::job::Job;
use crate::summary::{Summary, count};

#[derive(clap::Args)]
pub struct Args {
    /// The index to change
    index: PathBuf,
    /// The new rows, in any format that search reads
    vectors: PathBuf,
    /// Their ids, if the index has labels. A row that already has one of them is replaced
    #[arg(long, value_name = "IDS")]
    labels: Option<PathBuf>,
}

pub fn run(args: &Args, global: &Global) -> Result<Summary> {
    let mut job = Job::start(global)?;
    let vectors = VectorFile::read(&args.vectors, &mut job.summary)?;
    let labels =
        args.labels.as_deref().map(|path| IdList::read_labels(path, &vectors, &mut job.summary)).transpose()?;
    let (file, index) = Locked::open(&args.index, &mut job)?;
    vectors.check_dim(&args.index, index.dim())?;
    let name = args.index.display();
    match (index.is_labelled(), &labels) {
        (true, None) => return Err(format!("{name} has labels; give the new rows theirs with --labels").into()),
        (false, Some(_)) => {
            return Err(format!("{name} has no labels; leave out --labels, or build it with them").into());
        }
        _ => {}
    }

    let added = job.timed("add", |res| vectors.add_to(res, &index, labels.as_ref().map(IdList::ids)))?;
    let (first, rows) = (added.rows.start, (added.rows.end - added.rows.start) as usize);
    let detail = if labels.is_some() {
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
