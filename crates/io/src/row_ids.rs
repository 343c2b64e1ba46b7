//! The ids that a table gives its rows.

use std::collections::HashMap;
use std::fmt::Debug;
use std::hash::Hash;

/// A different id for each row.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RowIds {
    /// From integers of any type, signed or not.
    Integers(Vec<i128>),
    /// From strings.
    Strings(Vec<String>),
}

impl RowIds {
    /// Fails if one holds integers and the other strings.
    pub(crate) fn append(all: &mut Option<Self>, more: Self) -> Result<(), &'static str> {
        match (all.as_mut(), more) {
            (None, more) => *all = Some(more),
            (Some(Self::Integers(all)), Self::Integers(more)) => all.extend(more),
            (Some(Self::Strings(all)), Self::Strings(more)) => all.extend(more),
            _ => return Err("the ids are integers in some shards and strings in others; give them one type"),
        }
        Ok(())
    }

    /// The first row that repeats an id, the row that it repeats, and the id.
    pub(crate) fn first_repeat(&self) -> Option<(usize, usize, String)> {
        fn find<T: Hash + Eq + Debug>(ids: &[T]) -> Option<(usize, usize, String)> {
            let mut rows = HashMap::with_capacity(ids.len());
            ids.iter().enumerate().find_map(|(row, id)| Some((row, rows.insert(id, row)?, format!("{id:?}"))))
        }
        match self {
            Self::Integers(ids) => find(ids),
            Self::Strings(ids) => find(ids),
        }
    }
}
