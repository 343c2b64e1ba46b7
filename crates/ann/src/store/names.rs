//! The table of names in an index file. Those of deleted rows are left out.

use super::{FileResult, Section, SectionWriter};
use crate::Names;
use crate::segment::Snapshot;

pub(super) fn store(snapshot: &Snapshot, mut out: SectionWriter) {
    let (labels, names): (Vec<_>, Vec<_>) = snapshot.live_names().unzip();
    if snapshot.names.is_text() {
        out.value("are_text", true);
    }
    out.on_host("labels", &labels, 1);
    out.texts("", names.into_iter());
}

pub(super) fn load(file: &mut Section) -> FileResult<Names> {
    let mut names = if file.optional("are_text")? == Some(true) { Names::of_text() } else { Names::of_integers() };
    let (labels, texts): (Vec<u64>, _) = (file.on_host("labels", 1)?, file.texts("")?);
    file.require("ends", texts.len() == labels.len(), "must number as many as the labels")?;
    for (label, name) in labels.into_iter().zip(texts) {
        file.require("labels", names.bind(&name, label), "must differ, as must their names")?;
    }
    Ok(names)
}
