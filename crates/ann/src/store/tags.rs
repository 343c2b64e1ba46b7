//! A segment's tags in an index file. Those of deleted rows are left out.

use super::{FileResult, Section, SectionWriter};
use crate::distance::NO_ID;
use crate::segment::{Segment, TagKind};
use crate::{Tag, Tags};

pub(super) const KIND: &str = "tags";

pub(super) fn store_kind(kind: TagKind, out: &mut SectionWriter) {
    kind.inspect(|&is_text| out.value(KIND, if is_text { "text" } else { "integers" }));
}

pub(super) fn load_kind(file: &Section) -> FileResult<TagKind> {
    let kind = file.optional::<String>(KIND)?;
    file.require(KIND, matches!(kind.as_deref(), None | Some("text" | "integers")), "must be text or integers")?;
    Ok(kind.map(|kind| kind == "text"))
}

pub(super) fn store(segment: &Segment, out: &mut SectionWriter) {
    if segment.tagged.is_some() {
        let tags =
            Tags::from_iter((0..segment.core.len()).map(|row| segment.tag_of(row).filter(|_| segment.is_live(row))));
        out.on_host("tags", &tags.codes, 1);
        out.texts("tag_", tags.distinct.iter());
    }
}

pub(super) fn load(file: &mut Section, is_text: bool, segment: Segment) -> FileResult<Segment> {
    let (codes, texts): (Vec<u32>, _) = (file.on_host("tags", 1)?, file.texts("tag_")?);
    if codes.is_empty() {
        return Ok(segment);
    }
    let tag = |text: String| if is_text { Some(Tag::from(text)) } else { text.parse().ok().map(Tag::Integer) };
    let distinct: Option<Vec<_>> = texts.into_iter().map(tag).collect();
    let distinct = distinct.ok_or_else(|| file.damaged("tag_bytes", "must be integers"))?;
    let are_known = codes.iter().all(|&code| code == NO_ID || (code as usize) < distinct.len());
    file.require("tags", are_known && codes.len() == segment.core.len(), "must name a tag or none for each row")?;
    Ok(segment.with_tags(codes.iter().map(|&code| distinct.get(code as usize)).collect()))
}
