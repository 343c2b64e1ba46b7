//! `warpline add`.

use std::path::PathBuf;

use super::file::Locked;
use crate::Result;
use crate::columns::Columns;
use crate::global::Global;
use crate::input::VectorFile;
use crate::job::Job;
use crate::labels::Labels;
use crate::summary::{Summary, count};
use crate::tags::TagSource;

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
    tags: TagSource,
    #[command(flatten)]
    columns: Columns,
}

pub fn run(args: &Args, global: &Global) -> Result<Summary> {
    let mut job = Job::start(global)?;
    job.reading.set_inputs(
        [args.vectors.as_path()].into_iter().chain(args.labels.as_deref()).chain(args.tags.tags.as_deref()),
    );
    let mut vectors = VectorFile::read(&args.vectors, &args.columns, &mut job)?;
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
    let labels = Labels::of(&mut vectors, args.labels.as_deref(), Some(&index.names()), &mut job)?;
    if let Some(Labels { names, .. }) = &labels
        && names.is_text() != index.names().is_text()
    {
        let [new, old] = if names.is_text() { ["text", "integers"] } else { ["integers", "text"] };
        return Err(format!("the new ids are {new}, but the index's are {old}; give them one type").into());
    }
    if index.has_text_tags().is_some() && !args.tags.is_given() {
        return Err(format!("{name} has tags; give the new rows theirs with --tag, --tags or --tag-column").into());
    }
    let tags = args.tags.read(&vectors, Some(&index), &mut job)?;

    let rows = vectors.rows();
    let added = job.timed("add", |res| vectors.add_to(res, &index, labels, tags))?;
    let first = added.numbers.start;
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
