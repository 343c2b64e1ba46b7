//! Ids that are not u64 labels: text, and negative integers.

use rpds::HashTrieMapSync;

use crate::Hits;
use crate::common::mix;

/// A table between the caller's ids and labels, for ids that cannot be labels themselves. An index keeps it, also in its
/// file: see [`Index::add_named`](crate::Index::add_named). A clone shares the entries, and takes no time.
///
/// An id's label comes from a hash of it, so indexes that were built apart can be merged.
///
/// ```
/// # use warpline_ann::*;
/// # let res = Resources::new(&Device::auto()?)?;
/// let vectors = Matrix::from_host(&res, &[1.0f32, 9.0], 1)?;
/// let index = Index::build_named(&res, &vectors, &["near", "far"], &BuildParams::new(Metric::L2))?;
/// let hits = index.search_one(&res, &[0.0], &SearchParams::new(1))?;
/// assert_eq!(index.names().name(hits[0].id), Some("near"));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    is_text: bool,
    names: HashTrieMapSync<u64, Box<str>>,
    /// The names whose hash was taken, and the labels that they got in its place.
    displaced: HashTrieMapSync<Box<str>, u64>,
}

impl Names {
    /// An empty table for ids that are text.
    pub fn of_text() -> Self {
        Self { is_text: true, ..Self::default() }
    }

    /// An empty table for ids that are integers. It need hold only those that are no labels, written in decimal.
    pub fn of_integers() -> Self {
        Self::default()
    }

    /// Whether the ids are text.
    pub fn is_text(&self) -> bool {
        self.is_text
    }

    /// Whether the table holds no id.
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// The label of `name`, which gets one if it has none yet.
    pub fn insert(&mut self, name: &str) -> u64 {
        self.label(name).unwrap_or_else(|| {
            let mut label = hash_of(name);
            while label == Hits::MISSING || !self.bind(name, label) {
                label = label.wrapping_add(1);
            }
            label
        })
    }

    /// The label of `name`.
    pub fn label(&self, name: &str) -> Option<u64> {
        let hash = hash_of(name);
        if self.name(hash) == Some(name) { Some(hash) } else { self.displaced.get(name).copied() }
    }

    /// As [`insert`](Self::insert), for an integer. One that is a label itself needs no entry.
    pub fn insert_integer(&mut self, id: i128) -> u64 {
        own_label(id).unwrap_or_else(|| self.insert(&id.to_string()))
    }

    /// As [`label`](Self::label), for an integer.
    pub fn integer_label(&self, id: i128) -> Option<u64> {
        own_label(id).or_else(|| self.label(&id.to_string()))
    }

    /// The id that has this label.
    pub fn name(&self, label: u64) -> Option<&str> {
        self.names.get(&label).map(|name| &**name)
    }

    /// Adds the pair, unless either half is taken.
    pub(crate) fn bind(&mut self, name: &str, label: u64) -> bool {
        let is_free = !self.names.contains_key(&label) && self.label(name).is_none();
        if is_free {
            self.names.insert_mut(label, name.into());
            if label != hash_of(name) {
                self.displaced.insert_mut(name.into(), label);
            }
        }
        is_free
    }

    pub(crate) fn remove(&mut self, label: u64) {
        if let Some(name) = self.names.get(&label) {
            self.displaced.remove_mut(name);
            self.names.remove_mut(&label);
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (u64, &str)> {
        self.names.iter().map(|(&label, name)| (label, &**name))
    }
}

fn own_label(id: i128) -> Option<u64> {
    u64::try_from(id).ok().filter(|&label| label != Hits::MISSING)
}

fn hash_of(name: &str) -> u64 {
    name.bytes().fold(mix(!(name.len() as u64)), |hash, byte| mix(hash ^ u64::from(byte)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_whose_hash_is_taken_keeps_its_label_when_the_other_goes() {
        let mut names = Names::of_text();
        assert!(names.bind("other", hash_of("name")));
        let label = names.insert("name");
        assert_ne!(label, hash_of("name"));
        names.remove(hash_of("name"));
        assert_eq!((names.label("name"), names.insert("name"), names.label("other")), (Some(label), label, None));
    }
}
