//! The table of names in an index file. Those of deleted rows are left out.

use super::{FileResult, Section, SectionWriter};
use crate::Names;
use crate::segment::Snapshot;

pub(super) fn store(snapshot: &Snapshot, mut out: SectionWriter) {
    let (mut labels, mut ends, mut text) = (Vec::new(), Vec::new(), String::new());
    for (label, name) in snapshot.live_names() {
        text.push_str(name);
        labels.push(label);
        ends.push(text.len() as u64);
    }
    if snapshot.names.is_text() {
        out.value("are_text", true);
    }
    out.on_host("labels", &labels, 1);
    out.on_host("ends", &ends, 1);
    out.on_host("bytes", text.as_bytes(), 1);
}

pub(super) fn load(file: &mut Section) -> FileResult<Names> {
    let mut names = if file.optional("are_text")? == Some(true) { Names::of_text() } else { Names::of_integers() };
    let (labels, ends): (Vec<u64>, Vec<u64>) = (file.on_host("labels", 1)?, file.on_host("ends", 1)?);
    let text = String::from_utf8(file.on_host("bytes", 1)?).map_err(|_| file.damaged("bytes", "must be UTF-8"))?;
    file.require("ends", ends.len() == labels.len(), "must number as many as the labels")?;
    let mut start = 0;
    for (label, end) in labels.into_iter().zip(ends) {
        let name = text.get(start..end as usize).ok_or_else(|| file.damaged("ends", "must rise through the bytes"))?;
        file.require("labels", names.bind(name, label), "must differ, as must their names")?;
        start = end as usize;
    }
    Ok(names)
}
