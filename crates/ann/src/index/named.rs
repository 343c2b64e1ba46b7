//! Rows whose ids are names, which change together with the rows.

use std::collections::HashMap;
use std::sync::Arc;

use warpline_device::{Error, Matrix, Resources, Result};

use crate::segment::Snapshot;
use crate::{Added, BuildParams, Element, Index, Names};

impl Index {
    /// As [`build`](Self::build), with a text id for each row. They must differ. [`names`](Self::names) leads between
    /// them and the labels that hits, filters and deletions use.
    pub fn build_named<T: Element>(
        res: &Resources,
        vectors: &Matrix<T>,
        ids: &[impl AsRef<str>],
        params: &BuildParams,
    ) -> Result<Self> {
        let mut names = Names::of_text();
        let index = Self::build_labelled(res, vectors, &labels_of(&mut names, ids, vectors.rows())?, params)?;
        index.set_names(res, names).map(|()| index)
    }

    /// As [`add_labelled`](Self::add_labelled), for rows with these ids: text or, in an index of integers, their digits.
    /// The rows and their names are one change, whose time does not depend on the names that are there already.
    ///
    /// ```
    /// # use warpline_ann::*;
    /// # let res = Resources::new(&Device::auto()?)?;
    /// let row = |value: f32| Matrix::from_host(&res, &[value], 1);
    /// let index = Index::build_named(&res, &row(1.0)?, &["a.txt"], &BuildParams::new(Metric::L2))?;
    /// index.add_named(&res, &row(5.0)?, &["b.txt"])?;
    /// let hits = index.search_one(&res, &[4.0], &SearchParams::new(1))?;
    /// assert_eq!(index.names().name(hits[0].id), Some("b.txt"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn add_named<T: Element>(
        &self,
        res: &Resources,
        vectors: &Matrix<T>,
        ids: &[impl AsRef<str>],
    ) -> Result<Added> {
        self.change(res, |snapshot| {
            let labels = labels_of(snapshot.names_mut()?, ids, vectors.rows())?;
            snapshot.add(res, T::erase(vectors), Some(&labels), None)
        })
    }

    /// The ids for which labels stand. In an index that was given none, it is an empty table of integers.
    ///
    /// A deleted row's name may be gone at any time, so a hit that another thread has just deleted may have none.
    pub fn names(&self) -> Arc<Names> {
        self.snapshot().names.clone()
    }

    /// Takes in a table of names, beside those that the index has. It must have labels. A save or a merge keeps the names
    /// of the live rows.
    ///
    /// This names the rows of an [`IndexBuilder`](crate::IndexBuilder). To add rows, use [`add_named`](Self::add_named).
    pub fn set_names(&self, res: &Resources, mut names: Names) -> Result<()> {
        self.change(res, |snapshot| {
            snapshot.check_labelled()?;
            if names.is_text() != snapshot.names.is_text() && !snapshot.names.is_empty() {
                return Err(Error::invalid("names", "and the index's must both be text or both integers"));
            }
            for (label, name) in snapshot.names.iter() {
                if names.name(label) != Some(name) && !names.bind(name, label) {
                    let problem =
                        format!("give {name:?} another label, or its label to another; start from the index's");
                    return Err(Error::invalid("names", problem));
                }
            }
            snapshot.names = Arc::new(names);
            Ok(())
        })
    }
}

/// A different label for each of `rows` ids.
#[doc(hidden)]
pub fn labels_of(names: &mut Names, ids: &[impl AsRef<str>], rows: usize) -> Result<Vec<u64>> {
    if ids.len() != rows {
        return Err(Error::invalid("ids", format!("number {}, and the vectors {rows}; give each row one", ids.len())));
    }
    let mut seen = HashMap::with_capacity(rows);
    let label_of = |(row, id): (usize, &str)| {
        let fault = |problem| Err(Error::invalid_data("ids", row, problem));
        let label = match (names.is_text(), id.parse::<i128>()) {
            (true, _) => names.insert(id),
            (false, Ok(integer)) => names.insert_integer(integer),
            (false, Err(_)) => {
                return fault(format!("{id:?} is no integer, as the index's ids are; build it with text"));
            }
        };
        seen.insert(label, row).map_or(Ok(label), |earlier| fault(format!("{id:?} is also at position {earlier}")))
    };
    ids.iter().map(AsRef::as_ref).enumerate().map(label_of).collect()
}

impl Snapshot {
    pub(super) fn names_mut(&mut self) -> Result<&mut Names> {
        self.check_labelled().map(|()| Arc::make_mut(&mut self.names))
    }

    fn check_labelled(&self) -> Result<()> {
        let refusal = || Error::invalid("names", "stand for labels, and the index has none; build it with labels");
        self.settings.labelled.then_some(()).ok_or_else(refusal)
    }

    /// Forgets the names of the deleted rows in those segments of `before` that are gone.
    pub(super) fn forget_names_dropped_since(&mut self, before: &Self) {
        let is_kept = |serial| self.segments.iter().any(|segment| segment.core.serial == serial);
        let gone = before.segments.iter().filter(|segment| !before.names.is_empty() && !is_kept(segment.core.serial));
        for &label in gone.flat_map(|segment| segment.core.ids.labels().unwrap_or_default()) {
            if self.segments.iter().all(|segment| segment.find(label).is_none()) {
                Arc::make_mut(&mut self.names).remove(label);
            }
        }
    }
}
