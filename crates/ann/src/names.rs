//! Ids that are not u64 labels: text, and negative integers.

use std::collections::HashMap;
use std::sync::Arc;

use crate::Hits;
use crate::sample::mix;

/// A table between the caller's ids and labels, for ids that cannot be labels themselves. An index keeps it, also in its
/// file: see [`Index::set_names`](crate::Index::set_names).
///
/// An id's label comes from a hash of it, so indexes that were built apart can be merged.
///
/// ```
/// # use warpline_ann::*;
/// # let res = Resources::new(&Device::auto()?)?;
/// let mut names = Names::of_text();
/// let labels = ["near", "far"].map(|name| names.insert(name));
/// let vectors = Matrix::from_host(&res, &[1.0f32, 9.0], 1)?;
/// let index = Index::build_labelled(&res, &vectors, &labels, &BuildParams::new(Metric::L2))?;
/// index.set_names(&res, names)?;
/// let hits = index.search_one(&res, &[0.0], &SearchParams::new(1))?;
/// assert_eq!(index.names().name(hits[0].id), Some("near"));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    is_text: bool,
    labels: HashMap<Arc<str>, u64>,
    names: HashMap<u64, Arc<str>>,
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
            let mut label = name.bytes().fold(mix(!(name.len() as u64)), |hash, byte| mix(hash ^ u64::from(byte)));
            while label == Hits::MISSING || !self.bind(name, label) {
                label = label.wrapping_add(1);
            }
            label
        })
    }

    /// The label of `name`.
    pub fn label(&self, name: &str) -> Option<u64> {
        self.labels.get(name).copied()
    }

    /// The id that has this label.
    pub fn name(&self, label: u64) -> Option<&str> {
        self.names.get(&label).map(|name| &**name)
    }

    /// Adds the pair, unless either half is taken.
    pub(crate) fn bind(&mut self, name: &str, label: u64) -> bool {
        let is_free = !self.names.contains_key(&label) && !self.labels.contains_key(name);
        if is_free {
            let name = Arc::<str>::from(name);
            self.labels.insert(name.clone(), label);
            self.names.insert(label, name);
        }
        is_free
    }
}
