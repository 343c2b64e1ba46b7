//! Giving rows their tags.

use warpline_device::{Error, Resources, Result};

use super::named::labels_of;
use crate::segment::{Snapshot, joined_kind, live_tags};
use crate::{Added, AnyMatrix, Index, Tags};

/// The ids of rows that are added.
#[derive(Clone, Copy, Debug)]
pub enum NewIds<'a> {
    /// The next numbers, as [`Index::add`] gives.
    Numbers,
    /// As for [`Index::add_labelled`].
    Labels(&'a [u64]),
    /// As for [`Index::add_named`].
    Names(&'a [String]),
}

impl Index {
    /// Gives each row a tag or none, in the order of [`ids`](Self::ids) and in place of any that it had. The tags must be
    /// all integers or all text. They are saved with the index, and follow their rows through every change.
    ///
    /// ```
    /// # use warpline_ann::*;
    /// # let res = Resources::new(&Device::auto()?)?;
    /// let points = |values: &[f32]| Matrix::from_host(&res, values, 1);
    /// let index = Index::build(&res, &points(&[0.0, 1.0, 5.0])?, &BuildParams::new(Metric::L2))?;
    /// index.set_tags(&res, &Tags::new(["acme", "acme", "zenith"]))?;
    /// index.add_tagged(&res, &points(&[3.0])?.into(), NewIds::Numbers, Some(&Tags::new(["zenith"])))?;
    /// let params = SearchParams::new(1).tag_each(Tags::new(["zenith", "acme"]));
    /// assert_eq!(index.search(&res, &points(&[0.0, 9.0])?, &params)?.ids().to_vec(&res)?, [3, 1]);
    /// assert!(index.search_one(&res, &[0.0], &SearchParams::new(1).tag("nobody"))?.is_empty());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn set_tags(&self, res: &Resources, tags: &Tags) -> Result<()> {
        self.change(res, |snapshot| {
            check_count(tags, snapshot.len())?;
            snapshot.tag_kind = joined_kind(None, &tags.distinct)?;
            let mut tags = tags.iter();
            for segment in &mut snapshot.segments {
                let own =
                    (0..segment.core.len()).map(|row| segment.is_live(row).then(|| tags.next()).flatten().flatten());
                *segment = segment.clone().with_tags(own.collect());
            }
            Ok(())
        })
    }

    /// As [`add_any`](Self::add_any), with any kind of ids, and a tag or none for each row. Once an index has tags,
    /// new rows need `tags`, so that none lacks its own by mistake.
    pub fn add_tagged(&self, res: &Resources, vectors: &AnyMatrix, ids: NewIds, tags: Option<&Tags>) -> Result<Added> {
        tags.map(|tags| check_count(tags, vectors.rows())).transpose()?;
        self.change(res, |snapshot| {
            snapshot.tag_kind = joined_kind(snapshot.tag_kind, tags.into_iter().flat_map(|tags| &tags.distinct))?;
            let named = match ids {
                NewIds::Names(ids) => Some(labels_of(snapshot.names_mut()?, ids, vectors.rows())?),
                _ => None,
            };
            let labels = if let NewIds::Labels(labels) = ids { Some(labels) } else { named.as_deref() };
            snapshot.add(res, vectors.0.clone(), labels, tags)
        })
    }

    /// Each row's tag, in the order of [`ids`](Self::ids), or `None` if the index has no tags.
    pub fn tags(&self) -> Option<Tags> {
        let snapshot = self.snapshot();
        snapshot.tag_kind.map(|_| live_tags(&snapshot.segments).collect())
    }

    /// Whether its tags are text and not integers, or `None` if it has no tags.
    pub fn has_text_tags(&self) -> Option<bool> {
        self.snapshot().tag_kind
    }
}

impl Snapshot {
    /// Rows that lacked a tag by mistake would be found by no tenant.
    pub(super) fn check_tags_given(&self, tags: Option<&Tags>) -> Result<()> {
        if tags.is_none() && self.tag_kind.is_some() {
            return Err(Error::invalid("tags", "are needed, because the index has them; give each row a tag or none"));
        }
        Ok(())
    }
}

fn check_count(tags: &Tags, rows: usize) -> Result<()> {
    if tags.len() == rows {
        return Ok(());
    }
    Err(Error::invalid("tags", format!("number {}, and the vectors {rows}; give each row one", tags.len())))
}
