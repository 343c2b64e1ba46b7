//! The ids that a table gives its rows.

use std::borrow::Cow;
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
    Texts(Vec<String>),
}

impl RowIds {
    /// Each id as it is written.
    pub fn texts(&self) -> Cow<'_, [String]> {
        match self {
            Self::Integers(ids) => ids.iter().map(i128::to_string).collect(),
            Self::Texts(ids) => ids.into(),
        }
    }

    /// The integers' bits, and whether they are signed: they are, unless one is too large for i64.
    pub(crate) fn words(ids: &[i128]) -> (Vec<u64>, bool) {
        (ids.iter().map(|&id| id as u64).collect(), ids.iter().all(|&id| id <= i64::MAX.into()))
    }

    /// Whether no one type of 64 bits holds them all.
    pub(crate) fn need_text(ids: &[i128]) -> bool {
        ids.iter().any(|&id| i64::try_from(id).is_err()) && ids.iter().any(|&id| u64::try_from(id).is_err())
    }

    /// Fails if one holds integers and the other strings.
    pub(crate) fn append(all: &mut Option<Self>, more: Self) -> Result<(), &'static str> {
        match (all.as_mut(), more) {
            (None, more) => *all = Some(more),
            (Some(Self::Integers(all)), Self::Integers(more)) => all.extend(more),
            (Some(Self::Texts(all)), Self::Texts(more)) => all.extend(more),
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
            Self::Texts(ids) => find(ids),
        }
    }
}
