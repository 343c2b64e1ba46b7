//! The table of names in an index file. Those of deleted rows are left out.

use super::{FileResult, Section, SectionWriter};
use crate::Names;

pub(super) fn store_kind(names: &Names, out: &mut SectionWriter) {
    if names.is_text() {
        out.value("are_text", true);
    }
}

/// An empty table.
pub(super) fn load_kind(file: &Section) -> FileResult<Names> {
    Ok(if file.optional("are_text")? == Some(true) { Names::of_text() } else { Names::of_integers() })
}

pub(super) fn store<'n>(live: impl Iterator<Item = (u64, &'n str)>, mut out: SectionWriter) {
    let (labels, names): (Vec<_>, Vec<_>) = live.unzip();
    out.on_host("labels", &labels, 1);
    out.texts("", names.into_iter());
}

pub(super) fn load(file: &mut Section, names: &mut Names) -> FileResult<()> {
    let (labels, texts): (Vec<u64>, _) = (file.on_host("labels", 1)?, file.texts("")?);
    file.require("ends", texts.len() == labels.len(), "must number as many as the labels")?;
    for (label, name) in labels.into_iter().zip(texts) {
        file.require("labels", names.bind(&name, label), "must differ, as must their names")?;
    }
    Ok(())
}
