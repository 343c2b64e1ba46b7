//! `warpline delete`.

use std::path::PathBuf;

use super::file::Locked;
use crate::Result;
use crate::global::Global;
use crate::id_list::IdList;
use crate::job::Job;
use crate::summary::{Summary, count};

#[derive(clap::Args)]
pub struct Args {
    /// The index to change
    index: PathBuf,
    /// The ids of the rows: text with one a line, .npy, Parquet or Arrow
    ids: PathBuf,
}

pub fn run(args: &Args, global: &Global) -> Result<Summary> {
    let mut job = Job::start(global)?;
    let (file, index) = Locked::open(&args.index, &mut job)?;
    let list = IdList::read(&args.ids, &index.names(), &mut job)?;
    let deleted = job.timed("delete", |res| Ok(index.delete(res, &list.labels)?))?;
    job.summary.line("deleted", count(deleted.rows, "row", "rows")).field("deleted", deleted.rows).index(&index);
    list.note_unknown(deleted.unknown, &mut job.summary);
    // By then they slow a search noticeably.
    if 10 * index.deleted_rows() > index.len() {
        let erased = count(index.deleted_rows(), "erased row", "erased rows");
        job.summary.note(format!("the file keeps room for {erased} until `warpline merge` frees it"));
    }
    // A reader may have held up the erasing of a folder's earlier deletions.
    if deleted.rows > 0 || args.index.is_dir() {
        file.save(&index, &mut job)?;
    }
    Ok(job.finish())
}
