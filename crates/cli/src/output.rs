//! Standard output, and the rule that an output file replaces nothing that the command needs.

use std::io::{self, BufWriter, StdoutLock, Write};
use std::path::Path;

use warpline_io::{RowIds, is_hidden_name};

use crate::Result;
use crate::summary::Summary;

/// Writes results. A reader that leaves early, as `head` does, is no error.
pub fn print(write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write to standard output: {cause}").into())
        }
        _ => Ok(()),
    }
}

/// Refuses an output that is an input or another output. `outputs` are resolved paths, as the writers give them.
pub fn check_distinct(outputs: &[&Path], inputs: &[&Path]) -> Result<()> {
    let inputs = Vec::from_iter(inputs.iter().filter_map(|input| Some((input.display(), input.canonicalize().ok()?))));
    for (position, output) in outputs.iter().enumerate() {
        if let Some((input, _)) = inputs.iter().find(|(_, resolved)| resolved == output) {
            return Err(format!("{input} is both an input and an output; write to another file").into());
        }
        if let Some((folder, _)) = inputs.iter().find(|(_, resolved)| is_listed_in(resolved, output)) {
            return Err(format!("an output in {folder} would be read as a shard next time; write it elsewhere").into());
        }
        if outputs[..position].contains(output) {
            return Err(format!("{} is named for two outputs; give each its own file", output.display()).into());
        }
    }
    Ok(())
}

/// Whether reading `folder` as shards would come upon `file`.
fn is_listed_in(folder: &Path, file: &Path) -> bool {
    file.strip_prefix(folder).is_ok_and(|inner| !inner.iter().any(is_hidden_name))
}

/// Ids come out as they went in, so one that looks like a formula cannot be disarmed.
pub fn note_formulas(ids: &RowIds, table: &Path, summary: &mut Summary) {
    let is_text = table.extension().is_some_and(|extension| !extension.eq_ignore_ascii_case("parquet"));
    if let RowIds::Texts(ids) = ids
        && let Some(id) = ids.iter().find(|id| is_text && id.starts_with(['=', '+', '-', '@']))
    {
        summary.note(format!("a spreadsheet may take the id {id:?} for a formula; import the columns as text"));
    }
}
